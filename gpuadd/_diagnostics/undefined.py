"""Explains an undefined value that a kernel uses. The finding is on the line that it comes from."""

import re

from gpuadd._device_model.memory import Allocation
from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.control import where_returned
from gpuadd._diagnostics.findings import COUNT_BYTES, Finding, on_line
from gpuadd._display.tables import format_count
from gpuadd._hardware.indexing import WARP_THREADS
from gpuadd._toolchain.source_map import Location, SourceMap

_SET_IT = "A variable does not start at zero: set it where it is declared, as in float sum = 0."
_STORE_NEUTRAL = "A thread with no data must store a neutral value, such as 0 for a sum"


def where_used(case: Case) -> str:
    """A note that names the line that uses the value, unless that is the finding's own."""
    use = case.violation.use
    if not use or not use.line or use == case.violation.site.location:
        return ""
    return f"The value is used on {case.launch.source_map.name(use)}."


def _how_to_fill(case: Case, allocation: Allocation) -> tuple[str, str]:
    """Returns a note, which may be empty, and the help."""
    size, lowest = case.violation.bytes, case.violation.lowest
    if size > 1 and lowest * size == allocation.size // size:
        note = (
            f"The first {lowest * size:,} bytes were written, and the array has that many elements."
        )
        return note, COUNT_BYTES
    check_size = "If a copy or cudaMemset was to fill it all, check its size, which is in bytes."
    if allocation.written is not None:
        flags = allocation.written[case.violation.element * size :][:size]
        if flags.any() and not flags.all():
            return f"It has only {flags.sum()} of its {size} bytes written.", check_size
    if lowest > 0 and allocation.written is not None and allocation.written.any():
        return "", "" if case.holds_structs else check_size
    return "", (
        f"{allocation.made} does not clear its memory: copy the input in before the launch, or set "
        "it with cudaMemset."
    )


def _how_to_fill_shared(case: Case) -> tuple[str, str]:
    assert case.array
    launch, here, name = case.launch, case.violation.site, case.launch.source_map.name
    for x in launch.violations:
        if x.cause == "SKIPPED_BARRIER" and x.site.location < here.location:
            where = where_returned(Case(launch, x))
            ended = f"returned{where}, before" if where else "skipped"
            return (
                f"{format_count(x.threads, 'thread')} {ended} the barrier on "
                f"{name(x.site.location)}.",
                f"{_STORE_NEUTRAL}, and reach the barrier too.",
            )
    if case.array.size == case.configuration.block_threads * case.violation.bytes:
        for site in (x.site for x in launch.traffic):
            if site.is_write and site.array == here.array and site.location < here.location:
                return (
                    f"Shared memory does not start at zero, and {name(site.location)} writes only "
                    "part of this array.",
                    f"{_STORE_NEUTRAL}.",
                )
    return "", (
        "Shared memory does not start at zero: write each element first, and then call "
        "__syncthreads()."
    )


def uninitialized(case: Case) -> Finding:
    assert case.array
    if case.array.allocation:
        note, help = _how_to_fill(case, case.array.allocation)
    elif case.array.space == "shared":
        note, help = _how_to_fill_shared(case)
    else:
        note, help = "", "A local variable does not start at zero: give it a value, as with = {0}."
    return case.error(
        "uninitialized",
        f"{case.threads('read')} {case.elements} before anything is written there.",
        case.the_first(f", at {case.element}"),
        where_used(case),
        note,
        help=help,
    )


def unset_variable(case: Case) -> Finding | None:
    """The violation's `element` is 1 if the evidence is a NaN that the compiler may have folded.

    That proves nothing in a source which has NaNs of its own.
    """
    has_nans = re.search(r"(?i)(\b|_)nanf?\b|0x7f(c|f8)0", case.launch.source_map.code)
    if case.violation.element and has_nans:
        return None
    return case.error(
        "uninitialized",
        f"{case.threads('use')} a local variable that has not been given a value.",
        case.the_first(),
        where_used(case),
        help=_SET_IT,
    )


def from_warnings(warnings: list[str], source_map: SourceMap, location: Location) -> Finding | None:
    """Makes an error of the compiler's warning that a line computes with an unset variable.

    The compiler then drops or folds that code, so the simulator would see nothing of it. A variable
    that the line only copies, passes to a function or uses on a condition may never be used.
    """
    code = re.sub(r"//.*|/\*.*?\*/", "", source_map.text(location))
    if re.search(r"\?|&&|\|\||\basm\b", code):
        return None
    for name in re.findall(r'variable "(\w+)" is used before its value is set', "".join(warnings)):
        copies = rf"[(,]\s*{name}\s*(?=[,)])|(?<![-+*/%&|^<>=!])=\s*{name}\s*;"
        if re.search(rf"(?<![.>\w]){name}\b", re.sub(copies, "", code)):
            fact = f"This line uses {name}, which has not been given a value."
            where = on_line(source_map, location)
            return Finding(kind="uninitialized", error=True, fact=fact, help=_SET_IT, **where)
    return None


def missing_lane(case: Case) -> Finding:
    violation, threads = case.violation, case.configuration.block_threads
    source = violation.thread % threads + violation.other_thread - violation.thread
    help = "Keep every lane in the shuffle, with a neutral value if it has no data."
    if source >= threads:
        why = f"does not exist in a block of {threads:,} threads"
    elif not violation.element >> source % WARP_THREADS & 1:
        why = f"is not in the mask {violation.element:#010x}"
    elif where := where_returned(case):
        why = f"has returned{where}"
    else:
        why = "skips this call, and ends"
    return case.error(
        "uninitialized",
        f"{case.threads('shuffle')} from a lane that takes no part, so the value is undefined.",
        case.the_first(f", which reads lane {source % WARP_THREADS}"),
        f"That lane {why}.",
        where_used(case),
        help=help,
    )


def division_by_zero(case: Case) -> Finding:
    return case.error(
        "division",
        f"{case.threads('divide')} an integer by zero.",
        case.the_first(),
        where_used(case),
        "A GPU does not stop for that, and the quotient and the remainder are undefined.",
        help="Test the divisor first.",
    )
