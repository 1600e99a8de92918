"""How a launch is described, so that it can be both timed on a GPU and estimated without one."""

import statistics
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import gpuadd
from gpuadd._device_model.device import Device
from gpuadd._device_model.memory import Memory
from gpuadd._estimates.estimate import estimate
from gpuadd._kernels import Deferred, Recording, on_gpu
from gpuadd._kernels.simulation import prepare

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

    def defer(self, gpu: gpuadd.GPUInfo) -> Deferred:
        """Returns the launch with new arrays, and does not run it."""
        recording = Recording(gpu, defers=True)
        arguments = [x.make() if isinstance(x, Array) else x for x in self.arguments]
        recording.call(self.compile()[self.grid, self.block, self.shared_bytes], *arguments)
        return recording.deferred[0]

    def estimate(self, gpu: gpuadd.GPUInfo) -> gpuadd.Estimate:
        """Returns what Run.estimate would, without first simulating the whole launch."""
        return estimate(prepare(Device(gpu, Memory()), *self.defer(gpu)), gpu)

    def measure(self, gpu: gpuadd.GPUInfo) -> float:
        """Returns the median of several times, each of which is taken as Run.seconds is."""
        function, configuration, (_, values, arrays) = self.defer(gpu)
        pointed = tuple(x if isinstance(x, bytes) else on_gpu.Pointer(x, 0) for x in values)
        launch = on_gpu.Launch(function.cubin(gpu), configuration, pointed)
        queue = on_gpu._prepare(gpu, [launch], [gpuadd.to_device(x) for x in arrays])
        return statistics.median(on_gpu._timer(gpu)(queue) for _ in range(9))


@cache
def _compile(file: str, kernel: str) -> gpuadd.Kernel:
    return gpuadd.Kernel(FOLDER / f"{file}.cu", kernel)


def ceil_div(size: int, part: int) -> int:
    return -(-size // part)
