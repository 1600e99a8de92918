"""How a launch is described, so that it can be both timed on a GPU and estimated without one."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import gpuadd

FOLDER = Path(__file__).parent


class Array(NamedTuple):
    """An argument that is an array. `fill` makes its values, and without one they are zeros."""

    dtype: str
    size: int
    fill: Callable[[np.random.Generator, int], NDArray[Any]] | None = None

    def make(self) -> NDArray[Any]:
        if not self.fill:
            return np.zeros(self.size, self.dtype)
        return self.fill(np.random.default_rng(self.size), self.size).astype(self.dtype, copy=False)


def floats(size: int, dtype: str = "float32") -> Array:
    """Random numbers from 0 to 1."""
    return Array(dtype, size, lambda rng, n: rng.random(n, np.float32))


def integers(size: int, limit: int, dtype: str = "int32") -> Array:
    """Random integers from 0 up to `limit`, which is left out."""
    return Array(dtype, size, lambda rng, n: rng.integers(limit, size=n, dtype=dtype))


def zeros(size: int, dtype: str = "float32") -> Array:
    return Array(dtype, size)


class Launch(NamedTuple):
    """One launch. Those with the same kernel and problem differ only in their block size."""

    file: str  # within this folder, and without its .cu, as in "fitted/adds"
    kernel: str
    problem: str  # the sizes, in words
    grid: int | tuple[int, ...]
    block: int | tuple[int, ...]
    arguments: tuple[Array | int | float, ...]
    shared_bytes: int = 0

    @property
    def family(self) -> str:
        return Path(self.file).name

    def __str__(self) -> str:
        return f"{self.file}: {self.kernel}<<<{self.grid}, {self.block}>>>, {self.problem}"

    def compile(self) -> gpuadd.Kernel:
        return _compile(self.file, self.kernel)

    def make_arguments(self) -> list[Any]:
        return [x.make() if isinstance(x, Array) else x for x in self.arguments]

    def run(self, **keywords: Any) -> gpuadd.Run:
        launch = self.compile()[self.grid, self.block, self.shared_bytes]
        return launch(*self.make_arguments(), **keywords)


@cache
def _compile(file: str, kernel: str) -> gpuadd.Kernel:
    return gpuadd.Kernel(FOLDER / f"{file}.cu", kernel)


def ceil_div(size: int, part: int) -> int:
    return -(-size // part)
