"""A program's modules and kernels, and the answers to the runtime's questions about a kernel."""

from functools import cached_property

import numpy as np

from gpuadd._device_model.errors import CallError, Code
from gpuadd._device_model.module import Function, Module
from gpuadd._hardware.configuration import Configuration, block_registers
from gpuadd._hardware.query import GPUInfo, default_gpu
from gpuadd._programs.executable import Executable
from gpuadd._programs.memory import ProgramMemory
from gpuadd._toolchain.parameters import demangle, split_signature


def read_entry(kernel: Function) -> str:
    """Returns a kernel's own part of the PTX."""
    return kernel.module.ptx.partition(f".entry {kernel.symbol}(")[2].partition("\n}")[0]


def most_shared_memory(gpu: GPUInfo) -> int:
    """The bytes that a block can have, once its kernel has asked for more than the usual limit."""
    return (gpu.shared_memory_per_multiprocessor or 0) - (gpu.reserved_shared_memory_per_block or 0)


class ProgramModule(Module):
    """One source file's PTX."""

    def __init__(self, executable: Executable, gpu: GPUInfo, ptx: str) -> None:
        super().__init__(ptx, executable.host.source_map)
        self.executable, self.gpu = executable, gpu
        self.compilation = executable.find_compilation(ptx)

    def load(self, memory: ProgramMemory) -> None:
        """Moves the variables into the memory file, where copies can reach them."""
        first_values = self.data
        self.file_offset = memory.reserve(first_values.size)
        self.data = memory.view(self.file_offset, first_values.size)
        self.data[:] = first_values

    def unload(self) -> None:
        """Lets go of the memory file, since a replay keeps the module after the program's end."""
        self.data = np.zeros(0, np.uint8)

    def assemble(self, gpu: GPUInfo) -> str:
        """Returns what ptxas says of each kernel, for that GPU."""
        if self.compilation and gpu.compute_capability == default_gpu().compute_capability:
            return self.compilation.log
        return self.executable.assemble(self.ptx, gpu)

    @cached_property
    def unoptimised(self) -> "ProgramModule | None":
        """The same source, built with -G."""
        ptx = self.executable.compile_unoptimised(self.ptx)
        return ProgramModule(self.executable, self.gpu, ptx) if ptx else None


class ProgramKernel(Function):
    module: ProgramModule

    def __init__(self, module: ProgramModule, symbol: str) -> None:
        self.sizes = [x.size for x in module.variables if x.symbol.startswith(f"{symbol}_param_")]
        name, types = split_signature(demangle(module.executable.mangle(symbol)))
        if len(types) != len(self.sizes):
            types = ["unknown"] * len(self.sizes)
        super().__init__(module, symbol, name.replace("(anonymous namespace)::", ""), types)

    @cached_property
    def unoptimised(self) -> "ProgramKernel | None":
        module = self.module.unoptimised
        if module and f".entry {self.symbol}(" in module.ptx:
            return ProgramKernel(module, self.symbol)
        return None

    def assemble(self, gpu: GPUInfo) -> str:
        return self.module.assemble(gpu)

    @property
    def max_threads(self) -> int:
        """The largest block that can be launched."""
        gpu, registers = self.module.gpu, self.registers(self.module.gpu)
        most = min(filter(None, [self.attributes.max_threads, gpu.max_threads_per_block]))
        limit = gpu.registers_per_block or 0
        return next(x for x in range(most, 0, -1) if block_registers(registers, x) <= limit)

    @property
    def max_dynamic_bytes(self) -> int:
        usual, limit = self.module.gpu.shared_memory_per_block or 0, self.shared_memory_limit
        return (usual if limit is None else limit) - self.attributes.shared_bytes

    def allow_shared_memory(self, dynamic_bytes: int) -> None:
        most = most_shared_memory(self.module.gpu) - self.attributes.shared_bytes
        if not 0 <= dynamic_bytes <= most:
            raise CallError(Code.InvalidValue, f"it asks for {dynamic_bytes:,} bytes of {most:,}")
        self.shared_memory_limit = self.attributes.shared_bytes + dynamic_bytes

    def count_active_blocks(self, threads: int, dynamic_bytes: int) -> int:
        """Returns how many such blocks an SM holds at once."""
        gpu = self.module.gpu
        if threads < 1:
            raise CallError(Code.InvalidValue, "a block needs at least one thread")
        if threads > (gpu.max_threads_per_block or 0) or dynamic_bytes > self.max_dynamic_bytes:
            return 0
        held = self.occupancy(Configuration((1, 1, 1), (threads, 1, 1), dynamic_bytes), gpu)
        return held.blocks if held else 0

    def count_spare_shared_memory(self, blocks: int) -> int:
        """Returns the dynamic bytes that a block can have, if an SM is to hold that many."""
        if blocks < 1:
            raise CallError(Code.InvalidValue, "an SM needs at least one block")
        each = (self.module.gpu.shared_memory_per_multiprocessor or 0) // blocks // 128 * 128
        return max(0, min(each - self.attributes.shared_bytes, self.max_dynamic_bytes))
