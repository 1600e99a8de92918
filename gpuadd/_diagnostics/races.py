"""Explains accesses of two threads that nothing puts in order."""

import re

from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.findings import Finding
from gpuadd._hardware.indexing import WARP_THREADS
from gpuadd._toolchain.source_map import NOWHERE


def _how_to_order(case: Case) -> tuple[str, str]:
    """Returns a note, which may be empty, and the help."""
    violation, configuration = case.violation, case.configuration
    here = violation.site.location
    if violation.site.is_write and violation.other_location == here:
        reads = case.beside("RACE", is_write=False)
        if reads and reads.other_location == here:
            return (
                "Each reads it first, so updates can be lost.",
                "Use an atomic, such as atomicAdd, or give each element to one thread.",
            )
        return "", "Even if the values are equal, each element should have one writer."

    block, thread = divmod(violation.thread, configuration.block_threads)
    other_block, other_thread = divmod(violation.other_thread, configuration.block_threads)
    if block != other_block:
        note = "No barrier joins two blocks."
        if violation.site.is_write:
            return note, "If one must come first, use two launches."
        return note, "Write to another array, or use two launches."

    help = "If one must come first, both must pass a __syncthreads() in between."
    if thread // WARP_THREADS == other_thread // WARP_THREADS:
        help += " The threads of one warp need it too, or a __syncwarp()."
    if case.array and case.array.space == "global" and configuration.blocks > 1:
        help += " It cannot join two blocks, so for those use another array or launch."
    return "", help


def race(case: Case) -> Finding:
    violation = case.violation
    is_elsewhere = violation.other_location not in (NOWHERE, violation.site.location)
    there = f" on {case.other_line}" if is_elsewhere else ""
    if violation.site.is_write:
        are = "is" if violation.elements == 1 else "are each"
        what = f"{case.elements} {are} written by more than one thread"
        other = f"which {case.other} also writes{there}"
    else:
        what = f"Threads read {case.elements} that other threads write{there}"
        other = f"which {case.other} writes"
    note, help = _how_to_order(case)
    return case.error(
        "race",
        f"{what}, with no barrier between them.",
        f"The first is {case.first}, at {case.element}, {other}.",
        note,
        help=help,
    )


def read_beside_atomics(case: Case) -> Finding:
    return case.advice(
        "race",
        f"Threads read {case.elements} that others change atomically, so the value read may be "
        "out of date.",
        f"The first is {case.first}, at {case.element}.",
        help="If it must be final, read it after a barrier, or in a later launch.",
    )


def fenced(case: Case) -> Finding:
    return case.advice(
        "race",
        f"Threads {case.verb} {case.elements} that others used before a __threadfence(), with no "
        "barrier between them.",
        f"The first is {case.first}, at {case.element}.",
        "That is safe only if it waits for the other's flag, which the simulator does not verify.",
    )


def is_tile_scratch(case: Case) -> bool:
    """Whether the array is the block_tile_memory of cooperative groups.

    For a tile of several warps, that library has each lane write the same flag there. The race is
    harmless, and is not the user's.
    """
    declared = rf"block_tile_memory\s*<[^;]*>\s*{re.escape(case.name)}\s*;"
    return bool(re.search(declared, case.launch.source_map.code))
