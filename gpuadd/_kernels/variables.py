"""A Kernel's __constant__ and __device__ variables, as NumPy arrays."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike

from gpuadd._hardware.measuring import Array
from gpuadd._kernels.function import KernelFunction
from gpuadd._toolchain.data_types import NoDtypeError
from gpuadd._tracebacks import hides_own_frames


class Variables(Mapping[str, Array]):
    """The variables by name. Each array is a view, so a launch sees what is written to it."""

    def __init__(self, function: KernelFunction) -> None:
        self._function = function

    @hides_own_frames
    def __getitem__(self, name: str) -> Array:
        if name not in self:
            others = f"It has {', '.join(map(repr, self))}" if self else "It has none"
            raise KeyError(
                f"the source has no __constant__ or __device__ variable named {name!r}. {others}"
            )
        place, declared = self._function.variables[name]
        try:
            dtype = declared.dtype
        except NoDtypeError as part:
            raise TypeError(f"{name} cannot be an array: NumPy has no dtype for {part}") from None
        if dtype.hasobject:
            raise TypeError(f"{name} holds a pointer, which only a kernel can set")
        view = np.ndarray(dtype.shape, dtype.base, self._function.module.data[place].data)
        view.flags.writeable = not declared.element.is_const  # a const may be compiled into code
        return view

    @hides_own_frames
    def __setitem__(self, name: str, value: ArrayLike) -> None:
        self[name][...] = value

    def __contains__(self, name: object) -> bool:
        return name in self._function.variables

    def __iter__(self) -> Iterator[str]:
        return iter(self._function.variables)

    def __len__(self) -> int:
        return len(self._function.variables)

    def __repr__(self) -> str:
        return f"<Variables of {self._function.name}: {', '.join(self) or 'none'}>"
