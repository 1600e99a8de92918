"""Opens the pickles of earlier releases, which name private modules that have since moved."""

from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVED = {
    "_checker": "_kernels",
    "_checker.runs": "_kernels.result",
    "_checker.stories": "_diagnostics.access_trace",
    "_inspect.canvas": "_display.canvas",
    "_inspect.earlier_geometry": "_inspect.transposed_geometry",
    "_inspect.occupancy": "_hardware.occupancy",
    "_inspect.sweep_rows": "_inspect.medians",
    "_seeing": "_inspect",
    **{f"_seeing.{x}": f"_inspect.{x}" for x in ("diagram", "geometry", "plans", "sweeps")},
}


class RetiredModules:
    """A finder for sys.meta_path, which Python asks only when no real module has the name."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not name.startswith("gpuadd.") or name.removeprefix("gpuadd.") not in _MOVED:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python makes its usual empty module."""

    def exec_module(self, module: ModuleType) -> None:
        moved = import_module(f"gpuadd.{_MOVED[module.__name__.removeprefix('gpuadd.')]}")
        vars(module).update({name: x for name, x in vars(moved).items() if isinstance(x, type)})
