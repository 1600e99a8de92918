"""Simulates a program's launch, and explains the mistakes that only a program can make."""

import numpy as np

from gpuadd import _simulator
from gpuadd._device_model.launch import LaunchArray, SimulatedLaunch
from gpuadd._diagnostics.bounds import Diagnosis, out_of_bounds
from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.explain import arrange, explain, explain_case
from gpuadd._diagnostics.findings import Finding
from gpuadd._diagnostics.undefined import unwritten_read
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

    def argument_for(self, index: int, is_write: bool) -> LaunchArray:
        allocation, parameters = self._arrays[index], self._kernel.parameters
        positions = [i for i, x in self._pointers.items() if self._memory.find(x) is allocation]
        if not positions:
            return LaunchArray(allocation.name, "global", allocation.size, None, allocation.data)
        position = choose(parameters, positions, is_write)
        parameter = parameters[position]
        # Indexes count from the allocation's start, which a pointer into its middle does not name.
        name = parameter.name if self._pointers[position] == allocation.address else allocation.name
        holds_structs = not _itemsize(parameter) and parameter.base != "void"
        return LaunchArray(
            name, "global", allocation.size, position, allocation.data, False, holds_structs
        )

    @property
    def fault(self) -> Code | None:
        """A GPU does not notice a small overrun, so only an address in no array faults."""
        for seen in self.violations:
            if seen.cause == "OUT_OF_BOUNDS" and seen.site.allocation < 0:
                return Code.IllegalAddress
            if seen.cause in _FAULTS:
                return _FAULTS[seen.cause]
        return None

    def explain(self) -> tuple[Finding, ...]:
        return arrange(explain(self, self._explain_case))

    def _explain_case(self, case: Case) -> Finding | None:
        seen, index = case.violation, self.index_at(case.violation.site)
        allocation = None if index is None else self._arrays[index]
        if seen.cause == "UNINITIALIZED" and allocation:
            return _uninitialized(case, allocation)
        if seen.cause == "OUT_OF_BOUNDS" and allocation:
            return out_of_bounds(case, _bytes_meant(case, allocation))
        if seen.cause == "HOST_ADDRESS":
            return self._find_owner(case) or explain_case(case)
        # A pointer that is read from the host comes as 0, which is no mistake of its own.
        is_null = seen.cause == "OUT_OF_BOUNDS" and not case.array
        if is_null and any(x.cause == "HOST_ADDRESS" for x in self.violations):
            return None
        return explain_case(case)

    def _find_owner(self, case: Case) -> Finding | None:
        """Freed memory is not given to the simulator, which takes it for the host's."""
        address, parameters = case.violation.element, self._kernel.parameters
        if (freed := self._memory.find(address)) and freed.freed:
            fact = f"{case.threads('use')} {freed.name}, after {freed.freed} freed it."
            return case.error("out-of-bounds", fact, case.the_first())
        if not _is_on_host(address):
            return None
        fields = {}
        if below := [x for x in self._pointers.values() if _is_on_host(x) and x <= address]:
            positions = [i for i, x in self._pointers.items() if x == max(below)]
            position = choose(parameters, positions, case.violation.site.is_write)
            fields = {"argument": position, "array": parameters[position].name}
        if names := [parameters[i].name for i, x in self._pointers.items() if _is_on_host(x)]:
            listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
            given = "a host pointer" if len(names) == 1 else "host pointers"
            note, help = f"The launch gives {given} for {listed}.", "Pass what cudaMalloc gave."
        else:
            note = "The pointer comes from an array or a struct."
            help = (
                "Copying those copies only the address, so what it points to needs its own "
                "cudaMalloc and copy."
            )
        fact = f"{case.threads(case.verb)} host memory, which a kernel cannot reach."
        first = case.the_first(f", at address {address:#x}")
        return case.error("host-pointer", fact, first, note, help=help, **fields)


def pointers_of(kernel: ProgramKernel, values: tuple[bytes, ...]) -> dict[int, int]:
    """The arguments that are addresses, by position."""
    pairs = enumerate(zip(kernel.parameters, values, strict=True))
    return {i: int.from_bytes(value, "little") for i, (x, value) in pairs if x.is_pointer}


def note_itemsizes(kernel: ProgramKernel, values: tuple[bytes, ...], memory: DeviceMemory) -> None:
    """cudaMalloc is told no type, so an allocation takes that of the parameter it is given to."""
    for position, address in pointers_of(kernel, values).items():
        if allocation := memory.find(address):
            allocation.itemsize = _itemsize(kernel.parameters[position])


def _bytes_meant(case: Case, allocation: Allocation) -> Diagnosis | None:
    size, seen = allocation.size, case.violation
    is_count = size == seen.highest + 1 or (
        size <= seen.highest and size in case.launch.integers.values()
    )
    if not is_count or seen.bytes == 1 or allocation.variable or allocation.made.has_sizeof:
        return None
    return Diagnosis(
        f"{allocation.made} took {size:,} for a count of bytes, and the kernel takes it for a "
        "count of elements.",
        COUNT_BYTES,
    )


def _uninitialized(case: Case, allocation: Allocation) -> Finding:
    seen = case.violation
    # Copying a struct reads its padding too, which nothing need have written.
    if case.holds_structs and allocation.written.any():
        return unwritten_read(case, "That is harmless if they are a struct's padding.", error=False)
    if seen.bytes > 1 and seen.lowest * seen.bytes == allocation.size // seen.bytes:
        note = (
            f"The first {seen.lowest * seen.bytes:,} bytes were written, and the array has that "
            "many elements."
        )
        return unwritten_read(case, note, help=COUNT_BYTES)
    if seen.lowest > 0:
        help = "If a copy was to fill the whole array, check its size, which is in bytes."
    else:
        help = (
            f"{allocation.made} does not clear its memory: copy the input in before the launch, "
            "or set it with cudaMemset."
        )
    return unwritten_read(case, help=help)
