"""Explains threads that wait in vain, that stop the kernel, or that never end."""

import re

from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.findings import Finding
from gpuadd._simulator import MAX_OUTPUT_BYTES, MAX_PRINTFS


def where_returned(case: Case) -> str:
    """Returns a phrase such as " on line 9" if the threads that ended ran a return, and else "".

    The simulator knows only the last branch that they took. For a thread that has no return, and
    just skips the rest of the kernel, that may be any later `if`.
    """
    branch = case.violation.other_location
    lines = branch, branch._replace(line=branch.line + 1)
    code = "\n".join(map(case.launch.source_map.text, lines))
    return f" on {case.other_line}" if branch.line and re.search(r"\breturn\s*;", code) else ""


def barrier(case: Case) -> Finding:
    return case.error(
        "barrier",
        f"{case.threads('wait')} at this barrier, while others of the same block wait at another, "
        f"on {case.other_line}.",
        case.the_first(f", and {case.other} is at the other"),
        help="Every thread of a block must reach the same __syncthreads(), so move it out of any "
        "branch or loop that only some of them take.",
    )


def skipped_barrier(case: Case) -> Finding:
    where = where_returned(case)
    move = "Move it out of any branch or loop that only some of them take."
    return case.advice(
        "barrier",
        f"{case.threads('end')} without reaching this barrier, which others of the block pass.",
        case.the_first(f", which returns{where}" if where else ""),
        "Today's GPUs do not wait for a thread that has ended. But CUDA asks that all of a block's "
        "threads reach a barrier, or that none do.",
        help="Return only after the last barrier." if where else move,
    )


def warp_barrier(case: Case) -> Finding:
    is_elsewhere = case.violation.other_location != case.violation.site.location
    return case.error(
        "barrier",
        f"{case.threads('wait')} here for lanes that the mask names, but that wait at another call"
        f"{f', on {case.other_line}' if is_elsewhere else ''}.",
        case.the_first(f", which waits for {case.other}"),
        "A GPU may hang.",
        help="The lanes that a mask names must all make the same kind of call, with that mask. "
        "Check whether either call is in a branch or a loop that only some of them take.",
    )


def mixed_masks(case: Case) -> Finding:
    return case.error(
        "barrier",
        f"{case.threads('make')} this call with a mask that names lanes which pass another mask.",
        case.the_first(f", whose mask {case.violation.element:#010x} names {case.other}"),
        help="Every lane that a mask names must pass that same mask.",
    )


def not_in_mask(case: Case) -> Finding:
    return case.error(
        "barrier",
        f"{case.threads('make')} this call without being named in its mask.",
        case.the_first(f", with the mask {case.violation.element:#010x}"),
        help="A mask needs a bit for each lane that takes part: 0xffffffff for a whole warp.",
    )


def failed_assert(case: Case) -> Finding:
    fact = f"{case.threads('fail')} assert({case.violation.text})."
    return case.error("assert", fact, case.the_first())


def trap(case: Case) -> Finding:
    return case.error(
        "assert",
        f"{case.threads('hit')} a trap, which stops the kernel on a GPU.",
        case.the_first(),
        "If the line has no __trap(), the compiler found that what it does is undefined.",
    )


def endless(case: Case) -> Finding:
    help = "Check that each loop's condition becomes false"
    if case.launch.was_full:
        resident = case.launch.limits.count_resident_blocks()
        help += (
            ", and that it does not wait for another block that cannot start: the GPU holds only "
            f"{resident:,} of the {case.configuration.blocks:,} at once"
        )
    return case.error(
        "endless",
        f"The simulator stopped the launch, because {case.first} was still running here when its "
        "block passed the limit on work.",
        help=f"{help}. If it is only long, try it with less work.",
    )


def recursion(case: Case) -> Finding:
    return case.error(
        "endless",
        f"The calls of {case.first} nest {case.violation.element:,} deep, which overflows its "
        f"stack of {case.launch.limits.stack_bytes:,} bytes.",
        "Local arrays count towards that, and a GPU stops the kernel.",
        help="Check that the recursion reaches its base case. If it is only deep, use a loop, or "
        "in a program call cudaDeviceSetLimit with cudaLimitStackSize.",
    )


def printf_length(case: Case) -> Finding:
    return case.advice(
        "output",
        f"A GPU's printf does not know the {case.violation.text} after a %, and prints that value "
        "or the later ones wrongly.",
        help="It knows only h, l and ll. Print a size_t with %llu, cast to unsigned long long.",
    )


def printf_count(case: Case) -> Finding:
    return case.advice(
        "output",
        "A GPU's printf takes 32 arguments after the format, and prints any more wrongly.",
        help="Split the call in two.",
    )


def printf_buffer(case: Case) -> Finding:
    return case.advice(
        "output",
        f"The GPU's buffer holds {case.violation.element:,} calls of printf, and this launch makes "
        "more. A GPU would lose some of the output.",
        help="Print from fewer threads, or in a program call cudaDeviceSetLimit with "
        "cudaLimitPrintfFifoSize.",
    )


def printf_flood(case: Case) -> Finding:
    return case.error(
        "endless",
        f"The simulator stopped the launch in {case.first}, after {MAX_PRINTFS:,} calls of printf.",
        help="Check that the loop ends, and print from fewer threads.",
    )


def output_cut(case: Case) -> Finding:
    return case.advice(
        "output",
        f"The output was cut off at {MAX_OUTPUT_BYTES >> 20} MiB.",
        help="Print from fewer threads, as with if (i < 10).",
    )


def clock(case: Case) -> Finding:
    return case.advice(
        "simulator",
        "In the simulator, clock() and clock64() count its own work, and not a GPU's cycles.",
        "Their values rise, but measure nothing, and an estimate leaves out any wait for them.",
    )
