"""Explains a read of memory that nothing has written."""

from gpuadd._device_model.memory import Allocation
from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.findings import COUNT_BYTES, Finding


def _how_to_fill(case: Case, allocation: Allocation) -> tuple[str, str]:
    """Returns a note, which may be empty, and the help."""
    size, lowest = case.violation.bytes, case.violation.lowest
    if size > 1 and lowest * size == allocation.size // size:
        note = (
            f"The first {lowest * size:,} bytes were written, and the array has that many elements."
        )
        return note, COUNT_BYTES
    if lowest > 0:
        return "", "If a copy was to fill the whole array, check its size, which is in bytes."
    return "", (
        f"{allocation.made} does not clear its memory: copy the input in before the launch, or set "
        "it with cudaMemset."
    )


def uninitialized(case: Case) -> Finding:
    fact = f"{case.threads('read')} {case.elements} before anything is written there."
    first = case.the_first(f", at {case.element}")
    allocation = case.array.allocation if case.array else None
    if not allocation:
        help = (
            "Shared memory does not start at zero: write each element first, and then call "
            "__syncthreads()."
        )
        return case.error("uninitialized", fact, first, help=help)
    # Copying a struct reads its padding too, which nothing need have written.
    if case.holds_structs and allocation.written is not None and allocation.written.any():
        note = "That is harmless if they are a struct's padding."
        return case.advice("uninitialized", fact, first, note)
    note, help = _how_to_fill(case, allocation)
    return case.error("uninitialized", fact, first, note, help=help)
