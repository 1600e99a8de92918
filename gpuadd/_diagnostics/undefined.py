"""Explains a read of memory that nothing has written."""

from typing import Any

from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.findings import Finding


def unwritten_read(case: Case, *notes: str, **fields: Any) -> Finding:
    fact = f"{case.threads('read')} {case.elements} before anything is written there."
    first = case.the_first(f", at {case.element}")
    return case.error("uninitialized", fact, first, *notes, **fields)


def uninitialized(case: Case) -> Finding:
    return unwritten_read(
        case,
        help="Shared memory does not start at zero: write each element first, and then call "
        "__syncthreads().",
    )
