"""Explains an access that leaves its array, or that is misaligned."""

import math
from typing import NamedTuple

from gpuadd._device_model.launch import LaunchArray
from gpuadd._device_model.memory import Allocation
from gpuadd._diagnostics import pointers
from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.findings import COUNT_BYTES, Finding
from gpuadd._display.tables import format_count


class Diagnosis(NamedTuple):
    """The likely mistake behind an overrun."""

    note: str = ""
    help: str = ""


def _allocated_too_little(case: Case, allocation: Allocation) -> Diagnosis | None:
    """Recognises cudaMalloc(&a, n) for an array of n elements."""
    made, size, highest = allocation.made, allocation.size, case.violation.highest
    if not made or allocation.is_variable or case.violation.bytes == 1:
        return None
    is_count = size == highest + 1 or (size <= highest and size in case.launch.integers.values())
    if not is_count or made.has_sizeof:
        return None
    return Diagnosis(
        f"{made} took {size:,} for a count of bytes, and the kernel takes it for a count of "
        "elements.",
        COUNT_BYTES,
    )


def _less_or_equal(case: Case, bound: str) -> Diagnosis:
    change = "< in place of <=" if "<=" in case.launch.source_map.code else ">= in place of >"
    return Diagnosis(help=f"The bounds check lets the index equal {bound}: it needs {change}.")


def _wrong_bound(case: Case, array: LaunchArray) -> Diagnosis | None:
    """Recognises a bounds check whose limit is too high, or that has <= in place of <."""
    violation = case.violation
    element_bytes = case.layout.element_bytes if case.layout else violation.bytes
    highest = violation.highest * violation.bytes // element_bytes
    for position, value in case.launch.integers.items():
        if not violation.bounds >> position & 1:
            continue
        name = case.launch.function.parameters[position].name
        is_one_too_far = value == highest == array.size // element_bytes
        if is_one_too_far and violation.inclusive_bounds >> position & 1:
            return _less_or_equal(case, name)
        # A loop with j <= n and c[j] can compile to the same PTX as one with j < n and c[j + 1].
        if is_one_too_far and violation.loop_bounds >> position & 1:
            return Diagnosis(
                f"The index reaches {name}, but the last element is {name} - 1.",
                "Look for a <= that should be <, or for an index such as i + 1.",
            )
        if value == array.size > highest:
            return Diagnosis(
                f"{name} is {value:,}, which is the array's size in bytes, and not in elements."
            )
        if value > highest:
            return Diagnosis(f"{name} is {value:,}, which is more than that.")
    return None


def _outside_matrix(case: Case, array: LaunchArray) -> Diagnosis | None:
    """Recognises two mistakes in a kernel that has a guard for each axis of a matrix.

    They are <= in place of <, and row * rows + column in place of row * columns + column.
    """
    violation, integers = case.violation, case.launch.integers
    x, y, _ = case.configuration.position(violation.thread)
    bounds = {i: value for i, value in integers.items() if violation.bounds >> i & 1}
    if len(bounds) != 2 or math.prod(bounds.values()) * violation.bytes != array.size:
        return None
    parameters = case.launch.function.parameters
    if inclusive := [i for i in bounds if violation.inclusive_bounds >> i & 1]:
        return _less_or_equal(case, parameters[inclusive[0]].name)
    (_, fewer), (position, more) = sorted(bounds.items(), key=lambda bound: bound[1])
    if fewer == more or violation.element not in (y * more + x, x * more + y):
        return None
    return Diagnosis(
        f"The index goes up by {more:,}, which is {parameters[position].name}, for each row, and "
        f"the array holds only {format_count(fewer, 'such row')}.",
        "Multiply the row by the number of columns, and keep it below the number of rows.",
    )


def _missing_guard(case: Case, shape: tuple[int, ...]) -> Diagnosis | None:
    """Recognises a thread that indexes by its position in a grid that is larger than the array."""
    configuration, violation = case.configuration, case.violation
    (x, y, _), threads = configuration.position(violation.thread), configuration.threads
    if configuration.rank == 1 and x == violation.element and violation.highest == threads - 1:
        what = "this access" if violation.kernel_bounds else "the kernel"
        help = f"The grid has {threads:,} threads, so {what} needs a bounds check"
        # Rounding the grid up leaves less than a block of spare threads.
        is_rounding = violation.elements < configuration.block_threads
        return Diagnosis(help=f"{help}." if is_rounding else f"{help}, or the array is too small.")
    if configuration.rank != 2:
        return None
    last_x, last_y, _ = configuration.position(threads - 1)
    grid = f"The grid is {last_x + 1:,} threads wide and {last_y + 1:,} high"
    if len(shape) == 2 and violation.element == y * shape[1] + x:
        return Diagnosis(
            help=f"{grid}, so a bounds check must keep the column below {shape[1]:,} and the row "
            f"below {shape[0]:,}."
        )
    # The shape is not known, but the grid's last thread shows the length of a row.
    for row, column, last_row, last_column in (y, x, last_y, last_x), (x, y, last_x, last_y):
        length, rest = divmod(violation.highest - last_column, last_row or 1)
        if last_row and not rest and violation.element == row * length + column:
            return Diagnosis(help=f"{grid}, so the row and the column each need a bounds check.")
    return None


def _past_shared_memory(case: Case, array: LaunchArray) -> Diagnosis | None:
    if array.is_dynamic:
        size = format_count(array.size, "byte")
        is_count = array.size == case.violation.highest + 1 and case.violation.bytes > 1
        return Diagnosis(
            f"The launch gives it {size}, as the number after its grid and block.",
            COUNT_BYTES if is_count else "",
        )
    x, _, _ = case.configuration.position(case.violation.thread)
    if x == case.violation.element and x >= case.configuration.block[0]:
        return Diagnosis("That is its index in the grid, but each block has its own array.")
    return None


def _why_past_the_end(case: Case, array: LaunchArray) -> Diagnosis | None:
    if array.space == "shared":
        return _past_shared_memory(case, array)
    if not array.allocation:
        return None
    return (
        _allocated_too_little(case, array.allocation)
        or _wrong_bound(case, array)
        or _outside_matrix(case, array)
        or _missing_guard(case, array.allocation.shape or ())
    )


def out_of_bounds(case: Case) -> Finding | None:
    array, violation = case.array, case.violation
    if array is None:
        return pointers.wild_pointer(case)
    first = case.the_first(f", at {case.element}")
    if violation.site.is_write and array.space in ("constant", "parameter"):
        fact = f"{case.threads('write')} to {case.name}, which a kernel can only read."
        return case.error("out-of-bounds", fact, first)
    if violation.lowest < 0 <= violation.highest:
        side = "beyond both ends"
        lowest, highest = case.spell(violation.lowest), case.spell(violation.highest)
        diagnosis = Diagnosis(f"The accesses run from {lowest} to {highest}.")
    elif violation.element < 0:
        side, diagnosis = "before the start", Diagnosis()
    else:
        side, diagnosis = "past the end", _why_past_the_end(case, array) or Diagnosis()
    size = format_count(array.size // violation.bytes, case.noun)
    size = case.layout.size if case.layout else size
    fact = f"{case.threads(case.verb)} {side} of {case.name}, which has {size}."
    return case.error("out-of-bounds", fact, first, diagnosis.note, help=diagnosis.help)


def misaligned(case: Case) -> Finding:
    size, note = case.violation.bytes, ""
    help = "Start at an aligned element, or move the elements one by one."
    if offset := case.violation.misalignment:
        note = f"{case.name} itself starts {offset} bytes past such an address."
        help = f"Declare it with __align__({size})."
    return case.error(
        "misaligned",
        f"{case.threads(case.verb)} {size} bytes of {case.name} at once, at an address that is not "
        f"a multiple of {size}.",
        case.the_first(f", at {case.element}"),
        "A GPU stops the kernel for that.",
        note,
        help=help,
    )


def printf_argument(case: Case) -> Finding:
    threads = format_count(case.violation.threads, "thread")
    return case.error(
        "out-of-bounds",
        f"In {threads}, printf reads more than it was given.",
        case.the_first(),
        help="Each % needs an argument of its own type: %d an int, %lld a 64-bit int, %f a float "
        "and %s a string.",
    )
