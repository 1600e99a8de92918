"""Explains an index that makes threads collide, and a grid that does not reach every index."""

from collections import Counter

from gpuadd._device_model.launch import Launch
from gpuadd._device_model.memory import Allocation
from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.findings import Finding, on_line


def _how_to_mend_rows(case: Case, length: int, column: int) -> str:
    """Returns the help for rows that overlap: their length is too short, or a guard is missing."""
    assert case.array
    size = case.array.size // case.violation.bytes
    if case.violation.highest >= size - length:  # rows of this length fill the array
        return f"The column needs a bounds check of its own, to keep it below {length:,}."
    if size % length == 0 and size // length > column:
        return "In the index, multiply the row by the number of columns."
    return "Multiply the row by the number of columns, and keep the column below that number."


def _wrong_row_length(case: Case) -> tuple[str, str] | None:
    """Recognises row * length + column, where two threads of different rows get one index."""
    violation, locate = case.violation, case.configuration.position
    first, other = locate(violation.thread), locate(violation.other_thread)
    for row, column in (1, 0), (0, 1):
        if first[row] == other[row] or first[2] != other[2]:
            continue
        length = (other[column] - first[column]) // (first[row] - other[row])
        indexes = {x[row] * length + x[column] for x in (first, other)}
        if length < 2 or indexes != {violation.element}:
            continue
        parameters, integers = case.launch.function.parameters, case.launch.integers
        names = [parameters[i].name for i, value in integers.items() if value == length]
        step = f"{length:,}, which is {names[0]}," if len(names) == 1 else f"{length:,}"
        widest = max(first[column], other[column])
        note = f"The index goes up by {step} for each row, but it is used for column {widest:,}."
        return note, _how_to_mend_rows(case, length, widest)
    return None


def _block_left_out(case: Case) -> tuple[str, str] | None:
    """Recognises an index that is threadIdx.x, alone or with too small a step for each block."""
    violation, configuration = case.violation, case.configuration
    (block, thread), (other_block, other_thread) = (
        divmod(x, configuration.block_threads) for x in (violation.thread, violation.other_thread)
    )
    if configuration.rank > 1 or block == other_block or violation.elements < 2:
        return None
    # An array with at most one block's elements is meant to be shared, as a histogram's bins are.
    if not case.array or case.array.size <= configuration.block_threads * violation.bytes:
        return None
    step, rest = divmod(other_thread - thread, block - other_block)
    start = violation.element - (block * step + thread)
    if rest or not 0 <= step < configuration.block_threads:
        return None
    if start != 0 and (step, start) != (1, configuration.block_threads):
        return None
    note = (
        f"The index goes up by {step:,} for each block" if step else "The index ignores the block"
    )
    return (
        f"{note}, but a block has {configuration.block_threads:,} threads.",
        "A thread's index in the grid is blockIdx.x * blockDim.x + threadIdx.x.",
    )


def why_indexes_collide(case: Case) -> tuple[str, str] | None:
    """Returns a note and the help, if a usual mistake makes two threads write one element."""
    if not (case.array and case.array.space == "global"):
        return None
    return _wrong_row_length(case) or _block_left_out(case)


def _count_partly_used(launch: Launch, is_write: bool) -> list[tuple[int, int]]:
    """For each array that is written (or read) only in part, counts the elements used, and all."""
    used: Counter[Allocation] = Counter()
    for traffic in launch.traffic:
        array = launch.array_at(traffic.site)
        if traffic.site.is_write == is_write and array and array.allocation:
            used[array.allocation] += traffic.bytes
    each = {x: x.record_bytes or x.itemsize for x in used}
    return [(n // each[x], x.size // each[x]) for x, n in used.items() if n < x.size]


def _how_to_cover(axes: str, highest: int) -> str:
    if highest == 0:
        return f"give the grid or the block a size in {axes[-1]}"
    return "round the grid's size up, or use a grid-stride loop"


def explain_shortfalls(launch: Launch) -> list[Finding]:
    """Advises on a Kernel's grid that stops short of a guard. A later launch may cover the rest.

    A guard counts only if its limit can be the length of an array that is left partly unwritten,
    or is the length of one that is read just as far as the grid reaches, as by a reduction.
    """
    if not launch.shortfalls:
        return []
    sizes = [size for _, size in _count_partly_used(launch, is_write=True)]
    partly_read = _count_partly_used(launch, is_write=False)
    given = {*sizes, *launch.integers.values()}
    return [
        Finding(
            kind="unwritten",
            error=False,
            fact=f"This guard lets the index reach {limit - 1:,}, but along {' and '.join(axes)} "
            f"the grid takes it only to {highest:,}.",
            help=f"Unless another launch does the rest, {_how_to_cover(axes, highest)}.",
            **on_line(launch.source_map, location),
        )
        for location, axes, highest, limit in launch.shortfalls
        if (limit in given and any(size % limit == 0 for size in sizes))
        or (highest + 1, limit) in partly_read
    ]
