"""The simulated GPU. It refuses the launches that a real one would, and prepares the rest."""

import dataclasses
from contextlib import suppress
from functools import cache, partial
from typing import Any

from gpuadd._device_model.errors import CallError, Code
from gpuadd._device_model.launch import Launch, Limits
from gpuadd._device_model.memory import Memory
from gpuadd._device_model.module import Function
from gpuadd._errors import CompileError
from gpuadd._hardware.configuration import (
    ALWAYS_FITS,
    MAX_REGISTERS,
    Configuration,
    KernelAttributes,
    why_refused,
)
from gpuadd._hardware.query import GPUInfo, default_gpu


class Device:
    """A simulated GPU, with the limits of `gpu`, or of the default GPU if that is None.

    A program has one Device for its whole run. A Kernel has a new one for each launch.
    """

    def __init__(self, gpu: GPUInfo | None, memory: Memory[Any]) -> None:
        self.named_gpu, self.gpu, self.memory = gpu, gpu or default_gpu(), memory
        # The limits that cudaDeviceSetLimit changes: a thread's stack, and the buffer of printf.
        self.stack_bytes, self.printf_bytes = 1024, _default_printf_bytes(self.gpu)

    def require_launchable(self, function: Function, configuration: Configuration) -> None:
        """Raises CallError if CUDA refuses the launch."""
        gpu, attributes = self.gpu, function.attributes
        if cause := why_refused(configuration._replace(shared_bytes=0), KernelAttributes(), gpu):
            raise CallError(Code.InvalidConfiguration, cause)
        if function.shared_memory_limit is not None:
            limit = min(function.shared_memory_limit, gpu.shared_memory_per_multiprocessor or 0)
            gpu = dataclasses.replace(gpu, shared_memory_per_block=limit)
        if cause := why_refused(configuration, attributes, gpu):
            raise CallError(Code.InvalidValue, cause)
        # Counting registers takes a compilation, so it is done only if the block may be too large.
        if configuration.block_threads > ALWAYS_FITS:
            attributes = attributes._replace(registers=function.registers(self.gpu))
            if cause := why_refused(configuration, attributes, gpu):
                raise CallError(Code.LaunchOutOfResources, cause)

    def prepare(
        self, function: Function, configuration: Configuration, arguments: tuple[bytes, ...]
    ) -> Launch:
        """Returns the launch, ready to run. Each argument is the bytes of its parameter."""
        count = cache(partial(_count_resident_blocks, self.gpu, function, configuration))
        frames = partial(function.frame_bytes, self.gpu)
        limits = Limits(self.named_gpu, self.stack_bytes, self.printf_bytes, count, frames)
        return Launch(function, configuration, arguments, self.memory, limits)


def _default_printf_bytes(gpu: GPUInfo) -> int:
    """CUDA documents 1 MiB, but gives 32 bytes for each resident thread if that is more."""
    return max(2**20, 32 * (gpu.multiprocessors or 0) * (gpu.max_threads_per_multiprocessor or 0))


def count_blocks_per_sm(gpu: GPUInfo, function: Function, configuration: Configuration) -> int:
    """Returns how many of a launch's blocks an SM holds at once.

    The count may be too high if the whole grid fits on the GPU whatever its registers.
    """

    def count(registers: int | None) -> int:
        held = function.occupancy(configuration, gpu, registers)
        return max(held.blocks if held else 0, 1)

    # Counting registers takes a compilation, so it is done only if it can change the outcome.
    if configuration.blocks > count(MAX_REGISTERS) * (gpu.multiprocessors or 1):
        with suppress(CompileError):  # the simulator runs some PTX that ptxas rejects
            return count(None)
    return count(1)


def _count_resident_blocks(gpu: GPUInfo, function: Function, configuration: Configuration) -> int:
    return count_blocks_per_sm(gpu, function, configuration) * (gpu.multiprocessors or 1)
