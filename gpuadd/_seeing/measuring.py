"""What trace, sweep and profile share: a real GPU, test data, the check and the clock."""

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpuadd._devices import GPUInfo, device_query
from gpuadd._errors import GPUError, NoGPUError

T = TypeVar("T")
Array = NDArray[Any]

_COMPARED_BYTES = 2**23  # a thread's share at a time


def real_gpu(device: str | int | None, result: str) -> GPUInfo:
    instead = f"{result}.load opens a saved one without, and gpuadd.plan needs none"
    try:
        gpu = device_query(device)
        if gpu.kind == "cpu" and device is None:
            gpu = device_query("cuda")
    except NoGPUError as error:
        raise NoGPUError(f"{error} A {result.lower()} is made on a GPU. {instead}.") from None
    if gpu.kind == "cpu" or not gpu.present:
        raise ValueError(f"a {result.lower()} is made on a real GPU, not on {device!r}. {instead}")
    return gpu


def random_operands(
    shape: tuple[int, ...], dtype: np.dtype[Any], gpu: GPUInfo
) -> tuple[Array, Array]:
    """Each repeats a random stretch, which is quick. Their lengths are two different primes."""
    needed = 3 * math.prod(shape) * dtype.itemsize
    if gpu.total_memory and needed > gpu.total_memory:
        raise MemoryError(
            f"three such arrays take {needed:,} bytes, and the GPU has {gpu.total_memory:,}"
        )
    generator = np.random.default_rng()

    def make(period: int) -> Array:
        real, imaginary = 100 * generator.random((2, min(period, math.prod(shape))))
        values = {"b": real > 70, "c": real + 1j * imaginary}.get(dtype.kind, real)
        return np.resize(values.astype(dtype), shape)

    return make(262_139), make(262_147)


def bytes_of(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


def require_exact(got: Array, expected: Array, what: str) -> None:
    def is_same(start: int) -> bool:
        ours, theirs = (bytes_of(x)[start : start + _COMPARED_BYTES] for x in (got, expected))
        word = np.uint8 if len(ours) % 8 else np.uint64
        return np.array_equal(ours.view(word), theirs.view(word))

    with ThreadPoolExecutor() as threads:
        if not all(threads.map(is_same, range(0, expected.nbytes, _COMPARED_BYTES))):
            raise GPUError(f"{what} gave a sum that differs from NumPy's")


def repeat(call: Callable[[], T]) -> list[T]:
    """Five times at least, and for a tenth of a second."""
    results: list[T] = []
    deadline = time.perf_counter() + 0.1
    while len(results) < 5 or time.perf_counter() < deadline:
        results.append(call())
    return results


def median_seconds(call: Callable[[], object]) -> float:
    def seconds() -> float:
        start = time.perf_counter()
        call()
        return time.perf_counter() - start

    return float(np.median(repeat(seconds)))
