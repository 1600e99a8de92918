"""The base class of gpuadd's results, which decides what their pickles hold."""

from typing import Any, ClassVar, Self

from gpuadd import _migrations


class Record:
    """An immutable result. Its pickle holds its fields, and the version of their format.

    A pickle names the class by its public module, so that private modules are free to move.
    """

    # Fields that hold a simulated launch. In a record that was unpickled, they have their defaults.
    _NOT_PICKLED: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, module: str = "gpuadd") -> None:
        if cls.__module__.startswith("gpuadd."):
            cls.__module__ = module

    def __getstate__(self) -> Any:
        fields = {name: x for name, x in vars(self).items() if name not in self._NOT_PICKLED}
        return {"version": _migrations.current_version(type(self).__name__), **fields}

    def __setstate__(self, state: Any) -> None:
        vars(self).update(_migrations.migrate(type(self).__name__, state))

    def __copy__(self) -> Self:
        return self
