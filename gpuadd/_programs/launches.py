"""Simulates a program's launch, and explains the mistakes that only a program can make."""

import numpy as np

from gpuadd import _simulator
from gpuadd._device_model.launch import Memory, SimulatedLaunch
from gpuadd._diagnostics.findings import Finding
from gpuadd._diagnostics.messages import (
    CAUSES,
    Case,
    Cause,
    arrange,
    explain,
    out_of_bounds,
    uninitialized,
)
from gpuadd._hardware.configuration import Configuration
from gpuadd._programs.copies import COUNT_BYTES
from gpuadd._programs.kernels import ProgramKernel
from gpuadd._programs.log import Code
from gpuadd._programs.memory import ADDRESSES, Allocation, DeviceMemory
from gpuadd._toolchain.parameters import Parameter, choose

# What stops a kernel on a GPU, and makes the program's later calls fail.
_FAULTS = {
    "HOST_ADDRESS": Code.IllegalAddress,
    "MISALIGNED": Code.MisalignedAddress,
    "ASSERT": Code.Assert,
    "TRAP": Code.LaunchFailure,
    "WILD_CALL": Code.IllegalAddress,
    "RECURSION": Code.IllegalAddress,
    "ENDLESS": Code.LaunchTimeout,
    "PRINTF_FLOOD": Code.LaunchTimeout,
}


def _is_on_host(address: int) -> bool:
    return 2**32 <= address < 2**48 and address not in ADDRESSES


def _itemsize(parameter: Parameter) -> int:
    if parameter.base.endswith("*"):
        return 8
    dtype = "uint16" if parameter.dtype == "bfloat16" else parameter.dtype
    return np.dtype(dtype).itemsize if dtype else 0


class ProgramLaunch(SimulatedLaunch):
    def __init__(
        self,
        kernel: ProgramKernel,
        configuration: Configuration,
        values: tuple[bytes, ...],
        memory: DeviceMemory,
    ) -> None:
        super().__init__(kernel.name, configuration, kernel.module.listing, kernel.module.variables)
        self._kernel, self._values, self._memory = kernel, values, memory
        self._arrays = list(memory.live.values())
        self._pointers = pointers_of(kernel, values)

    def simulate(self, deadline: float) -> None:
        """It changes the program's memory in place, so it cannot start again, and tracks reads."""
        module = self._kernel.module
        arrays = tuple(
            (x.data, x.itemsize, True, x.address, x.margin, x.written) for x in self._arrays
        )
        self._take(
            _simulator.simulate(
                *(module.parsed, self._kernel.symbol, *self.configuration),
                *(self._values, arrays, module.data, -1, deadline),
            )
        )

    @property
    def integers(self) -> dict[str, int]:
        pairs = zip(self._kernel.parameters, self._values, strict=True)
        return {x.name: np.frombuffer(value, x.dtype).item() for x, value in pairs if x.is_integer}

    def argument_for(self, index: int, is_write: bool) -> Memory:
        allocation, parameters = self._arrays[index], self._kernel.parameters
        positions = [i for i, x in self._pointers.items() if self._memory.find(x) is allocation]
        if not positions:
            return Memory(allocation.name, "global", allocation.size, None, allocation.data)
        position = choose(parameters, positions, is_write)
        parameter = parameters[position]
        # Indexes count from the allocation's start, which a pointer into its middle does not name.
        name = parameter.name if self._pointers[position] == allocation.address else allocation.name
        holds_structs = not _itemsize(parameter) and parameter.base != "void"
        return Memory(
            name, "global", allocation.size, position, allocation.data, False, holds_structs
        )

    @property
    def fault(self) -> Code | None:
        """A GPU does not notice a small overrun, so only an address in no array faults."""
        for seen in self.evidence:
            if seen.cause == "OUT_OF_BOUNDS" and seen.site.allocation < 0:
                return Code.IllegalAddress
            if seen.cause in _FAULTS:
                return _FAULTS[seen.cause]
        return None

    def explain(self) -> tuple[Finding, ...]:
        return arrange(explain(self, self._find_cause))

    def _find_cause(self, case: Case) -> Cause:
        seen, index = case.seen, self.array_at(case.seen.site)
        usual, allocation = CAUSES[seen.cause], None if index is None else self._arrays[index]
        if seen.cause == "UNINITIALIZED" and allocation:
            # Copying a struct reads its padding too, which nothing need have written.
            may_be_padding = bool(case.holds_structs and allocation.written.any())
            message = _uninitialized(case, allocation, may_be_padding)
            return Cause(usual.kind, not may_be_padding, lambda _: message)
        if seen.cause == "OUT_OF_BOUNDS" and allocation:
            return usual._replace(explain=lambda x: out_of_bounds(x, _bytes_meant(x, allocation)))
        if seen.cause == "HOST_ADDRESS":
            return self._find_owner(case) or usual
        # A pointer that is read from the host comes as 0, which is no mistake of its own.
        is_null = seen.cause == "OUT_OF_BOUNDS" and not case.memory
        if is_null and any(x.cause == "HOST_ADDRESS" for x in self.evidence):
            return usual._replace(explain=lambda _: "")
        return usual

    def _find_owner(self, case: Case) -> Cause | None:
        """Freed memory is not given to the simulator, which takes it for the host's."""
        address = case.seen.element
        if (freed := self._memory.find(address)) and freed.freed:
            return Cause("out-of-bounds", True, lambda x: _after_free(x, freed))
        if not _is_on_host(address):
            return None
        if below := [x for x in self._pointers.values() if _is_on_host(x) and x <= address]:
            positions = [i for i, x in self._pointers.items() if x == max(below)]
            case.argument = choose(self._kernel.parameters, positions, case.seen.site.is_write)
            case.name = self._kernel.parameters[case.argument].name
        return Cause("host-pointer", True, self._host_pointer)

    def _host_pointer(self, case: Case) -> str:
        parameters = self._kernel.parameters
        names = [parameters[i].name for i, x in self._pointers.items() if _is_on_host(x)]
        what = f"{case.threads(case.verb)} host memory, which a kernel cannot reach."
        first = case.the_first(f", at address {case.seen.element:#x}")
        if not names:
            return (
                f"{what} {first} The pointer comes from an array or a struct. Copying those "
                "copies only the address, so what it points to needs its own cudaMalloc and copy."
            )
        listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
        given = "a host pointer" if len(names) == 1 else "host pointers"
        return f"{what} {first} The launch gives {given} for {listed}. Pass what cudaMalloc gave."


def pointers_of(kernel: ProgramKernel, values: tuple[bytes, ...]) -> dict[int, int]:
    """The arguments that are addresses, by position."""
    pairs = enumerate(zip(kernel.parameters, values, strict=True))
    return {i: int.from_bytes(value, "little") for i, (x, value) in pairs if x.is_pointer}


def note_itemsizes(kernel: ProgramKernel, values: tuple[bytes, ...], memory: DeviceMemory) -> None:
    """cudaMalloc is told no type, so an allocation takes that of the parameter it is given to."""
    for position, address in pointers_of(kernel, values).items():
        if allocation := memory.find(address):
            allocation.itemsize = _itemsize(kernel.parameters[position])


def _after_free(case: Case, allocation: Allocation) -> str:
    return (
        f"{case.threads('use')} {allocation.name}, after {allocation.freed} freed it. "
        f"{case.the_first()}"
    )


def _bytes_meant(case: Case, allocation: Allocation) -> str:
    size = allocation.size
    is_count = size == case.seen.highest + 1 or (
        size <= case.seen.highest and size in case.simulation.integers.values()
    )
    if not is_count or case.seen.bytes == 1 or allocation.variable or allocation.made.has_sizeof:
        return ""
    return (
        f"{allocation.made} took {size:,} for a count of bytes, and the kernel takes it for a "
        f"count of elements. {COUNT_BYTES}"
    )


def _uninitialized(case: Case, allocation: Allocation, may_be_padding: bool) -> str:
    seen = case.seen
    if may_be_padding:
        cure = "That is harmless if they are a struct's padding."
    elif seen.bytes > 1 and seen.lowest * seen.bytes == allocation.size // seen.bytes:
        cure = (
            f"The first {seen.lowest * seen.bytes:,} bytes were written, and the array has that "
            f"many elements. {COUNT_BYTES}"
        )
    elif seen.lowest > 0:
        cure = "If a copy was to fill the whole array, check its size, which is in bytes."
    else:
        cure = (
            f"{allocation.made} does not clear its memory: copy the input in before the launch, "
            "or set it with cudaMemset."
        )
    return uninitialized(case, cure)
