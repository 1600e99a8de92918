"""Explains an access that leaves its array, or that is misaligned."""

import re
from typing import NamedTuple

from gpuadd._device_model.launch import LaunchArray
from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.findings import Finding
from gpuadd._display.tables import format_count


class Diagnosis(NamedTuple):
    """The likely mistake behind an overrun."""

    note: str = ""
    help: str = ""


def _bounds(case: Case) -> dict[str, int]:
    """The integer parameters that the source compares something with, as in i < n."""
    code, integers = case.launch.source.code, case.launch.integers
    return {x: value for x, value in integers.items() if re.search(rf"[<>]=?\s*{x}\b", code)}


def _wrong_bound(case: Case, array: LaunchArray) -> Diagnosis | None:
    highest, size = case.violation.highest, array.size // case.violation.bytes
    for name, value in _bounds(case).items():
        if value == size == highest and re.search(rf"(<=|>)\s*{name}\b", case.launch.source.code):
            return Diagnosis(
                help=f"The bounds check lets the index equal {name}: it needs < in place of <=."
            )
        if value == array.size > highest:
            return Diagnosis(
                f"{name} is {value:,}, which is the array's size in bytes, and not in elements."
            )
        if value > highest:
            return Diagnosis(f"{name} is {value:,}, which is more than that.")
    return None


def _position_in_grid(case: Case) -> tuple[int, int]:
    """The first thread's blockIdx * blockDim + threadIdx, in x and y."""
    block, thread = case.configuration.locate(case.violation.thread)
    x, y, _ = (b * n + t for b, n, t in zip(block, case.configuration.block, thread, strict=True))
    return x, y


def _missing_guard(case: Case, shape: tuple[int, ...]) -> Diagnosis | None:
    """Recognises a thread that indexes by its position in a grid that is larger than the array."""
    configuration, violation = case.configuration, case.violation
    (x, y), threads = _position_in_grid(case), configuration.threads
    if configuration.rank == 1 and x == violation.element and violation.highest == threads - 1:
        what = "this access" if _bounds(case) else "the kernel"
        return Diagnosis(help=f"The grid has {threads:,} threads, so {what} needs a bounds check.")
    if configuration.rank == len(shape) == 2 and violation.element == y * shape[1] + x:
        grid, block = configuration.grid, configuration.block
        return Diagnosis(
            help=f"The grid is {grid[0] * block[0]:,} threads wide and {grid[1] * block[1]:,} "
            f"high, so a bounds check must keep the column below {shape[1]:,} and the row below "
            f"{shape[0]:,}."
        )
    return None


def _past_shared_memory(case: Case, array: LaunchArray) -> Diagnosis | None:
    if array.is_dynamic:
        size = format_count(array.size, "byte")
        return Diagnosis(f"The launch gives it {size}, as the number after its grid and block.")
    x, _ = _position_in_grid(case)
    if x == case.violation.element and x >= case.configuration.block[0]:
        return Diagnosis("That is its index in the grid, but each block has its own array.")
    return None


def _why_past_the_end(case: Case, array: LaunchArray) -> Diagnosis | None:
    if array.space == "shared":
        return _past_shared_memory(case, array)
    if array.array is None:
        return None
    return _wrong_bound(case, array) or _missing_guard(case, array.array.shape)


def _no_array(case: Case) -> Finding:
    address = case.violation.element
    null = ", as from a null pointer" if 0 <= address < 2**30 else ""
    return case.error(
        "out-of-bounds",
        f"{case.threads(case.verb)} through a pointer to no array.",
        case.the_first(f", at address {address % 2**64:#x}{null}"),
    )


def out_of_bounds(case: Case, known: Diagnosis | None = None) -> Finding:
    array, violation = case.array, case.violation
    if array is None:
        return _no_array(case)
    first = case.the_first(f", at {case.element}")
    if violation.site.is_write and array.space in ("constant", "parameter"):
        fact = f"{case.threads('write')} to {case.name}, which a kernel can only read."
        return case.error("out-of-bounds", fact, first)
    if violation.lowest < 0 <= violation.highest:
        side = "beyond both ends"
        diagnosis = Diagnosis(f"The indexes run from {violation.lowest} to {violation.highest}.")
    elif violation.element < 0:
        side, diagnosis = "before the start", Diagnosis()
    else:
        side, diagnosis = "past the end", known or _why_past_the_end(case, array) or Diagnosis()
    size = format_count(array.size // violation.bytes, case.noun)
    fact = f"{case.threads(case.verb)} {side} of {case.name}, which has {size}."
    return case.error("out-of-bounds", fact, first, diagnosis.note, help=diagnosis.help)


def misaligned(case: Case) -> Finding:
    size = case.violation.bytes
    return case.error(
        "misaligned",
        f"{case.threads(case.verb)} {size} bytes of {case.name} at once, at an address that is not "
        f"a multiple of {size}.",
        case.the_first(f", at {case.element}"),
        "A GPU stops the kernel for that.",
        help="Start at an aligned element, or move the elements one by one.",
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


def wild_call(case: Case) -> Finding:
    fact = f"{case.threads('jump')} to an address with no code."
    return case.error("out-of-bounds", fact, case.the_first())
