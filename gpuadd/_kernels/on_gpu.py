"""Launches users' kernels through CUDA's driver API. These functions run in the child."""

import ctypes
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from typing import Any, NamedTuple, Self

import numpy as np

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
from gpuadd._kernels.arguments import Arguments, Value
from gpuadd._kernels.function import Cubin, KernelFunction

TIME_LIMIT = 10.0  # seconds for one launch


class Pointer(NamedTuple):
    array: int
    offset: int


class Launch(NamedTuple):
    cubin: Cubin
    configuration: Configuration
    values: tuple[Value, ...]
    pointers: list[Pointer]  # to each array that the values point to
    variables: dict[str, bytes]  # by name

    @classmethod
    def of(
        cls,
        function: KernelFunction,
        configuration: Configuration,
        arguments: Arguments,
        pointers: list[Pointer],
        gpu: GPUInfo,
    ) -> Self:
        """Makes the launch to send to the child process. It compiles, so call it in the parent."""
        cubin, data = function.cubin(gpu), arguments.variables
        places = function.portable_variables
        variables = {x: data[places[x]].tobytes() for x, _ in cubin.variables if x in places}
        return cls(cubin, configuration, arguments.values, pointers, variables)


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
def _module(index: int, cubin: Cubin) -> Any:
    return _driver("cuModuleLoadData", cubin.image)


def _address_of(gpu: GPUInfo, cubin: Cubin, variable: str) -> Any:
    symbol = dict(cubin.variables)[variable].encode()
    return _driver("cuModuleGetGlobal", _module(gpu.index, cubin), symbol)


def _set_variables(gpu: GPUInfo, cubin: Cubin, variables: dict[str, bytes]) -> None:
    for name, data in variables.items():
        source = np.frombuffer(data, np.uint8)
        _driver("cuMemcpyHtoD", _address_of(gpu, cubin, name), source.ctypes.data, source.size)


def _get_variables(gpu: GPUInfo, launch: Launch) -> dict[str, Array]:
    variables = {name: np.empty(len(data), np.uint8) for name, data in launch.variables.items()}
    for name, data in variables.items():
        _driver("cuMemcpyDtoH", data.ctypes.data, _address_of(gpu, launch.cubin, name), data.size)
    return variables


_timer = cache(cold_timer)


def _prepare(gpu: GPUInfo, launches: list[Launch], arrays: list[DeviceArray]) -> Callable[[], None]:
    """Returns a function that queues the launches.

    Kernels are loaded, and arguments and variables are put in place beforehand, so that this work
    is not timed. Only a variable that was set anew between two launches is copied between them.
    """
    _driver("cuCtxSetCurrent", _context(gpu.index))
    prepared, latest = [], dict[str, dict[str, bytes]]()
    for cubin, (grid, block, shared_bytes), values, pointers, variables in launches:
        if cubin.key not in latest:
            _set_variables(gpu, cubin, variables)
        before, latest[cubin.key] = latest.get(cubin.key, variables), variables
        changed = dict(variables.items() - before.items())
        addresses = [arrays[x.array]._describe()["address"] + x.offset for x in pointers]
        packed = [ctypes.create_string_buffer(x.with_addresses(addresses)) for x in values]
        parameters = (ctypes.c_void_p * len(packed))(*map(ctypes.addressof, packed))
        function = _driver("cuModuleGetFunction", _module(gpu.index, cubin), cubin.symbol.encode())
        head = function, *grid, *block, shared_bytes, 0
        # `packed` and `arrays` are kept only so that the memory behind `parameters` stays alive.
        prepared.append((cubin, changed, head, parameters, packed, arrays))

    def queue() -> None:
        for cubin, changed, head, parameters, *_ in prepared:
            _set_variables(gpu, cubin, changed)
            _driver("cuLaunchKernel", *head, ctypes.addressof(parameters), 0)

    return queue


def _time(gpu: GPUInfo, limit: float, queue: Callable[[], object]) -> float:
    timer = _timer(gpu)
    with child.time_limit(limit):
        seconds = timer(queue)
        _driver("cuCtxSynchronize")
    return seconds


def run(
    gpu: GPUInfo, launch: Launch, inputs: list[Array], limit: float
) -> tuple[list[Array], dict[str, Array], str, float]:
    """Returns the arrays and the variables after the launch, what it printed, and its seconds."""
    arrays = [to_device(array, gpu.index) for array in inputs]
    seconds = _time(gpu, limit, _prepare(gpu, [launch], arrays))
    ctypes.CDLL(None).fflush(None)
    return (
        [array.to_host() for array in arrays],
        _get_variables(gpu, launch),
        child.take_output(),
        seconds,
    )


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
