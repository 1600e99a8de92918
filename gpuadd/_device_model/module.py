"""A module of PTX that is loaded on the simulated GPU, and its kernels."""

import re
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from gpuadd import _simulator
from gpuadd._device_model.memory import Allocation
from gpuadd._hardware.configuration import Configuration, KernelAttributes
from gpuadd._hardware.measuring import Array
from gpuadd._hardware.occupancy import Occupancy, occupancy
from gpuadd._hardware.query import GPUInfo
from gpuadd._toolchain.parameters import Parameter, demangle, read_parameters
from gpuadd._toolchain.ptxas import count_registers, read_frame_bytes
from gpuadd._toolchain.source_map import SourceMap


class Variable(NamedTuple):
    symbol: str
    space: str
    size: int
    is_dynamic: bool
    offset: int  # in the module's data, for a variable in global or constant memory

    @property
    def name(self) -> str:
        if re.search(r"param_?\d+$", self.symbol):
            return "a parameter"
        if not self.symbol or self.symbol.startswith("__local"):  # the PTX keeps no name for it
            return "a local array"
        return demangle(self.symbol.partition("_$_")[0]).split("::")[-1]

    @property
    def part(self) -> tuple[int, ...]:
        """Its indexes in an array or a struct that the optimiser has split, as in tile_$_1_$_0."""
        return tuple(map(int, re.findall(r"_\$_(\d+)", self.symbol)))

    @property
    def outlasts_a_launch(self) -> bool:
        """Whether a launch can leave a value in it. The compiler's strings and tables are fixed."""
        return self.space == "global" and not re.match(r"\$str|__(unnamed|cudart)_", self.symbol)


class Module:
    """Decoded PTX. `data` holds its __device__ and __constant__ variables between launches."""

    def __init__(self, ptx: str, source_map: SourceMap) -> None:
        self.ptx, self.source_map = ptx, source_map
        self.decoded = _simulator.parse(ptx.encode(errors="replace"), source_map.numbers_in(ptx))
        variables, first_values = _simulator.variables(self.decoded)
        self.variables = [Variable(*x) for x in variables]
        self.data: Array = np.frombuffer(first_values, np.uint8)
        # The allocations of the variables that a program has registered.
        self.allocations: list[Allocation] = []

    def view_variable(self, allocation: Allocation, data: Array) -> Array:
        """Returns the bytes of a variable's allocation in `data`, a copy of the module's own."""
        return data[self.variables[allocation.variable].offset :][: allocation.size]


class Function(ABC):
    """One kernel of a module. Each subclass assembles it with its own compiler."""

    def __init__(self, module: Module, symbol: str, name: str, types: list[str]) -> None:
        self.module, self.symbol, self.name = module, symbol, name
        self.attributes = KernelAttributes(*_simulator.attributes(module.decoded, symbol))
        code = module.source_map.code
        self.parameters: tuple[Parameter, ...] = read_parameters(code, name, types)
        self.shared_memory_limit: int | None = None  # if cudaFuncSetAttribute has set one

    @abstractmethod
    def assemble(self, gpu: GPUInfo) -> str:
        """Returns what ptxas reports for that GPU. Only the first call for a GPU compiles."""

    def registers(self, gpu: GPUInfo) -> int:
        """The registers that a thread takes on that GPU."""
        return count_registers(self.assemble(gpu), self.symbol)

    def frame_bytes(self, gpu: GPUInfo) -> dict[str, int]:
        """The stack frame's size on that GPU, for the kernel and each device function by symbol."""
        return read_frame_bytes(self.assemble(gpu), self.symbol)

    def occupancy(
        self, configuration: Configuration, gpu: GPUInfo, registers: int | None = None
    ) -> Occupancy | None:
        """Returns the occupancy for that configuration. `registers` overrides the kernel's own."""
        shared_bytes = self.attributes.shared_bytes + configuration.shared_bytes
        registers = registers or self.registers(gpu)
        return occupancy(gpu, configuration.block_threads, registers, shared_bytes)
