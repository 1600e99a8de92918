"""A program's kernels and variables, and what a kernel asks of the GPU."""

import dataclasses
from functools import cached_property

from gpuadd import _simulator
from gpuadd._device_model.module import Variable
from gpuadd._hardware.configuration import (
    ALWAYS_FITS,
    Configuration,
    KernelAttributes,
    block_registers,
    why_refused,
)
from gpuadd._hardware.occupancy import occupancy
from gpuadd._hardware.query import GPUInfo
from gpuadd._programs.build import Build, Executable
from gpuadd._programs.log import CallError, Code
from gpuadd._programs.memory import DeviceMemory
from gpuadd._toolchain.nvrtc import count_registers
from gpuadd._toolchain.parameters import Parameter, demangle, read_parameters, split_signature


def most_shared_memory(gpu: GPUInfo) -> int:
    """What a block can have, once its kernel has asked for more than the usual limit."""
    return (gpu.shared_memory_per_multiprocessor or 0) - (gpu.reserved_shared_memory_per_block or 0)


class Module:
    """One source file's PTX. Its variables lie in the GPU's memory, where copies can reach them."""

    def __init__(
        self, build: Build, executable: Executable, gpu: GPUInfo, memory: DeviceMemory, ptx: str
    ) -> None:
        self.build, self.executable, self.gpu = build, executable, gpu
        self.listing, self._ptx = executable.host.listing, ptx
        self.parsed = _simulator.parse(self.listing.renumber(ptx).encode(), 0)
        variables, first_values = _simulator.variables(self.parsed)
        self.variables = [Variable(*x) for x in variables]
        self.file_offset = memory.reserve(len(first_values))
        self.data = memory.view(self.file_offset, len(first_values)).data
        self.data[:] = first_values

    @cached_property
    def report(self) -> str:
        return self.build.assemble(self._ptx, self.gpu)


class ProgramKernel:
    def __init__(self, module: Module, symbol: str) -> None:
        self.module, self.symbol = module, symbol
        self.needs = KernelAttributes(*_simulator.needs(module.parsed, symbol))
        self.sizes = [x.size for x in module.variables if x.symbol.startswith(f"{symbol}_param_")]
        self.max_dynamic_bytes = (module.gpu.shared_memory_per_block or 0) - self.needs.shared_bytes

        self.name, types = split_signature(demangle(module.executable.mangle(symbol)))
        self.name = self.name.replace("(anonymous namespace)::", "")
        if len(types) != len(self.sizes):
            types = ["unknown"] * len(self.sizes)
        self.parameters: tuple[Parameter, ...] = read_parameters(
            module.listing.code, self.name, types
        )

    @property
    def registers(self) -> int:
        return count_registers(self.module.report, self.symbol)

    @property
    def max_threads(self) -> int:
        gpu, registers = self.module.gpu, self.registers
        most = min(filter(None, [self.needs.max_threads, gpu.max_threads_per_block]))
        limit = gpu.registers_per_block or 0
        return next(x for x in range(most, 0, -1) if block_registers(registers, x) <= limit)

    def require_launchable(self, configuration: Configuration, counts_registers: bool) -> None:
        limit = self.needs.shared_bytes + self.max_dynamic_bytes
        gpu = dataclasses.replace(self.module.gpu, shared_memory_per_block=limit)
        if cause := why_refused(
            configuration._replace(shared_bytes=0), KernelAttributes(0, 0, 0), gpu
        ):
            is_old = self.module.build.toolkit.version < 13
            raise CallError(Code.InvalidConfiguration if is_old else Code.InvalidValue, cause)
        if cause := why_refused(configuration, self.needs, gpu):
            raise CallError(Code.InvalidValue, cause)
        if counts_registers and configuration.block_threads > ALWAYS_FITS:
            needs = self.needs._replace(registers=self.registers)
            if cause := why_refused(configuration, needs, gpu):
                raise CallError(Code.LaunchOutOfResources, cause)

    def allow_shared_memory(self, size: int) -> None:
        most = most_shared_memory(self.module.gpu) - self.needs.shared_bytes
        if not 0 <= size <= most:
            raise CallError(Code.InvalidValue, f"it asks for {size:,} bytes of {most:,}")
        self.max_dynamic_bytes = size

    def count_active_blocks(self, threads: int, dynamic_bytes: int) -> int:
        gpu = self.module.gpu
        if threads < 1:
            raise CallError(Code.InvalidValue, "a block needs at least one thread")
        if threads > (gpu.max_threads_per_block or 0) or dynamic_bytes > self.max_dynamic_bytes:
            return 0
        held = occupancy(gpu, threads, self.registers, self.needs.shared_bytes + dynamic_bytes)
        return held.blocks if held else 0

    def count_spare_shared_memory(self, blocks: int) -> int:
        if blocks < 1:
            raise CallError(Code.InvalidValue, "an SM needs at least one block")
        each = (self.module.gpu.shared_memory_per_multiprocessor or 0) // blocks
        return max(0, min(each // 128 * 128 - self.needs.shared_bytes, self.max_dynamic_bytes))
