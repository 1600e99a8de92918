"""Launches users' kernels through CUDA's driver API. These functions run in the child."""

import ctypes
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any, NamedTuple

from gpuadd import _core
from gpuadd._device_array import DeviceArray, to_device
from gpuadd._errors import GPUError
from gpuadd._hardware.configuration import Configuration
from gpuadd._hardware.measuring import (
    Array,
    Workload,
    cold_timer,
    is_exact,
    poisoned_sum,
    time_in_turns,
)
from gpuadd._hardware.query import GPUInfo
from gpuadd._kernels import child
from gpuadd._kernels.function import Cubin

TIME_LIMIT = 10.0  # seconds for one launch


class Pointer(NamedTuple):
    array: int
    offset: int


class Launch(NamedTuple):
    cubin: Cubin
    configuration: Configuration
    values: tuple[bytes | Pointer, ...]


def _driver(function: str, *arguments: object) -> Any:
    driver = import_module("cuda.bindings.driver")
    status, *results = getattr(driver, function)(*arguments)
    if status:
        cause = driver.cuGetErrorString(status)[1].decode()
        raise GPUError(f"{function} gave {status.name} ({cause})", status.name, function)
    return results[0] if results else None


@cache
def _context(index: int) -> Any:
    """Returns the GPU's primary context, which gpuadd's own arrays and events use too."""
    _driver("cuInit", 0)
    return _driver("cuDevicePrimaryCtxRetain", _driver("cuDeviceGet", index))


@cache
def _function(index: int, cubin: Cubin) -> Any:
    module = _driver("cuModuleLoadData", cubin.image)
    return _driver("cuModuleGetFunction", module, cubin.symbol.encode())


_timer = cache(cold_timer)


def _prepare(gpu: GPUInfo, launches: list[Launch], arrays: list[DeviceArray]) -> Callable[[], None]:
    """Returns a function that queues the launches.

    Kernels are loaded and arguments are packed beforehand, so that this work is not timed.
    """
    _driver("cuCtxSetCurrent", _context(gpu.index))

    def pack(value: bytes | Pointer) -> Any:
        if isinstance(value, bytes):
            return ctypes.create_string_buffer(value)
        return ctypes.c_uint64(arrays[value.array]._describe()["address"] + value.offset)

    prepared = []
    for cubin, (grid, block, shared_bytes), values in launches:
        packed = list(map(pack, values))
        pointers = (ctypes.c_void_p * len(packed))(*map(ctypes.addressof, packed))
        head = _function(gpu.index, cubin), *grid, *block, shared_bytes, 0
        # `packed` and `arrays` are kept only so that the memory behind `pointers` stays alive.
        prepared.append((head, pointers, packed, arrays))

    def queue() -> None:
        for head, pointers, *_ in prepared:
            _driver("cuLaunchKernel", *head, ctypes.addressof(pointers), 0)

    return queue


def _time(gpu: GPUInfo, limit: float, queue: Callable[[], object]) -> float:
    timer = _timer(gpu)
    with child.time_limit(limit):
        seconds = timer(queue)
        _driver("cuCtxSynchronize")
    return seconds


def run(
    gpu: GPUInfo, launch: Launch, inputs: list[Array], limit: float
) -> tuple[list[Array], str, float]:
    """Returns the arrays after the launch, what it printed, and its seconds."""
    arrays = [to_device(array, gpu.index) for array in inputs]
    seconds = _time(gpu, limit, _prepare(gpu, [launch], arrays))
    ctypes.CDLL(None).fflush(None)
    return [array.to_host() for array in arrays], child.take_output(), seconds


def time_adds(
    gpu: GPUInfo, workload: Workload, adds: list[list[Launch]], extras: list[Array]
) -> list[list[float]] | int:
    """Times each add, and then gpuadd's own. If one makes a wrong sum, returns its index.

    In the launches, Pointer.array is an index into [a, b, c, *extras].
    """
    (a, b, poison), expected = poisoned_sum(workload, gpu)
    others = [to_device(array, gpu.index) for array in extras]
    for i, launches in enumerate(adds):
        c = to_device(poison)
        _time(gpu, TIME_LIMIT, _prepare(gpu, launches, [a, b, c, *others]))
        if not is_exact(c.to_host(), expected):
            return i
    calls = [_prepare(gpu, launches, [a, b, poison, *others]) for launches in adds]
    own = partial(_core.add, a, b.T if workload.transpose_b else b, poison)
    samples = time_in_turns([*calls, own], partial(_time, gpu, TIME_LIMIT), shows_progress=False)
    child.take_output()
    return samples
