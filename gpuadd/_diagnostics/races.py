"""Explains accesses of two threads that nothing puts in order."""

import re

from gpuadd._device_model.launch import Site
from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.findings import Finding
from gpuadd._diagnostics.indexes import why_indexes_collide
from gpuadd._diagnostics.undefined import where_used
from gpuadd._hardware.indexing import WARP_THREADS
from gpuadd._toolchain.source_map import NOWHERE

# The note and the help for a race that has a flag or a lock between its two accesses.
_MISSING_FENCE = (
    "A flag or a lock lies between them, but that orders other accesses only with a fence.",
    "Call __threadfence() before a flag is set. A lock must be taken with an atomic, and "
    "needs a fence after that and before it is given back. __threadfence_block() serves "
    "only within a block.",
)


def is_lost_update(case: Case) -> bool:
    """Whether this is either half of a read-modify-write that races, as in *sum += x."""
    array, written = case.violation.site.array, case.violation.other_location
    racing = [
        x.site
        for x in case.launch.violations
        if x.cause in ("RACE", "SPECULATIVE_RACE", "STALE_READ")
        if (x.site.array, x.other_location) == (array, written)
        if x.element == case.violation.element or x.site.location == written
    ]
    reads = [x for x in racing if not x.is_write and x.location <= written]
    write = Site(written, array, is_write=True)
    return bool(reads) and write in racing and case.violation.site in (*reads, write)


def _how_to_order(case: Case) -> tuple[str, str]:
    """Returns a note, which may be empty, and the help."""
    violation, configuration = case.violation, case.configuration
    if violation.lacks_a_fence:
        return _MISSING_FENCE
    if violation.site.is_write and violation.other_location == violation.site.location:
        if not case.launch.has_fence and (wrong_index := why_indexes_collide(case)):
            return wrong_index
        if is_lost_update(case):
            help = "Use an atomic, such as atomicAdd, or give each thread its own index."
            if case.array and case.array.space == "shared" and violation.elements > 1:
                help += " If this is a tree, put a __syncthreads() between its steps instead."
            return "Each reads it first, so updates can be lost.", help
        return "", (
            "Even if the values are equal, an element should have one writer. Give each thread its "
            "own index, or let only one of them write."
        )

    block, thread = divmod(violation.thread, configuration.block_threads)
    other_block, other_thread = divmod(violation.other_thread, configuration.block_threads)
    if block != other_block:
        note = "No barrier joins two blocks."
        if case.launch.has_fence:
            return note, "A flag or a lock orders only what comes before its fence."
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
        where_used(case),
        note,
        help=help,
    )


def _is_within_blocks(case: Case) -> bool:
    """Whether a __syncthreads() could order all of the array's accesses."""
    return case.configuration.blocks == 1 or bool(case.array and case.array.space == "shared")


def _is_stored_by_own_block(case: Case) -> bool:
    """Whether the read races with a volatile store of its own block, as in a warp's reduction."""
    violation, threads = case.violation, case.configuration.block_threads
    has_atomics = any(x.atomics for x in case.launch.traffic)
    return not has_atomics and violation.thread // threads == violation.other_thread // threads


def stale_read(case: Case) -> Finding:
    """Explains a read that races with atomics, or a volatile read with a volatile store.

    It is advice if the value is only compared or starts an atomicCAS loop, and else an error.
    """
    fact = (
        f"Threads read {case.elements} that other threads write on {case.other_line}, so "
        "the value read may be out of date."
    )
    first = f"The first is {case.first}, at {case.element}."
    if not case.violation.use:
        harmless = "That is harmless if it only spares an atomic, or starts an atomicCAS loop."
        help = "If it must be final, read it after a barrier, or in a later launch."
        return case.advice("race", fact, first, harmless, help=help)
    if case.violation.lacks_a_fence:
        note, help = _MISSING_FENCE
    elif _is_within_blocks(case) or _is_stored_by_own_block(case):
        note, help = "", "If it must be final, call __syncthreads() before the read."
    else:
        note = "No barrier joins two blocks."
        help = "If it must be final, read it in a later launch."
    if not case.violation.lacks_a_fence and case.violation.elements == 1:
        help += " To give each thread a number of its own, use the one that the atomic returns."
    return case.error("race", fact, first, where_used(case), note, help=help)


def store_beside_atomics(case: Case) -> Finding:
    """Explains a plain store to what other threads change atomically, as when bins are cleared."""
    if case.violation.lacks_a_fence:
        note, help = _MISSING_FENCE
    elif _is_within_blocks(case):
        note, help = "", "If the store sets it up, call __syncthreads() before the atomics."
    else:
        note = "No barrier joins two blocks."
        help = "If the store sets it up, do that before the launch, as with cudaMemset."
    return case.error(
        "race",
        f"A plain store and other threads' atomics both change {case.elements}, with no barrier "
        "between them.",
        f"The first is {case.first}, at {case.element}, which {case.other} changes on "
        f"{case.other_line}.",
        note,
        help=help,
    )


def narrow_scope(case: Case) -> Finding:
    return case.error(
        "race",
        f"Threads of different blocks use {case.elements} with an atomic that is atomic only "
        "within a block.",
        f"The first is {case.first}, at {case.element}, which {case.other} also uses.",
        help="Use the atomic without _block, or one whose scope is the device.",
    )


def read_only_load(case: Case) -> Finding:
    return case.error(
        "race",
        f"{case.threads('read')} {case.elements} through the read-only cache, after this launch "
        f"has written there on {case.other_line}.",
        case.the_first(f", at {case.element}"),
        "That cache does not see writes, so a GPU can give the old value, even after a barrier.",
        help="Read it without __ldg, and through a pointer that is not const __restrict__.",
    )


def same_constant(case: Case) -> Finding:
    """Explains threads that store one constant to the same element, as they do to set a flag.

    That is advice, unless the kernel seems to fill an array and its index misses part of it.
    """
    violation, wrong_index = case.violation, why_indexes_collide(case)
    is_solid = violation.elements == violation.highest - violation.lowest + 1
    is_regular = violation.elements > 1 and (is_solid or case.configuration.rank > 1)
    if (
        wrong_index
        and is_regular
        and case.array
        and case.array.size > (violation.highest + 1) * violation.bytes
    ):
        return race(case)
    return case.advice(
        "race",
        f"Several threads store the same constant to {case.elements}.",
        f"The first is {case.first}, at {case.element}, which {case.other} also writes.",
        "That is harmless for a flag. If each thread should have its own element, check the index.",
    )


def is_a_librarys_own(case: Case) -> bool:
    """Whether this is one of two harmless races that NVIDIA's libraries have.

    In the block_tile_memory of cooperative groups, each lane writes the same flag. And Thrust's
    algorithms that work in place, such as unique, wait for other blocks' reads with no fence.
    """
    violation = case.violation
    if violation.site.location == violation.other_location == NOWHERE and case.launch.has_fence:
        return not violation.site.is_write
    declared = rf"block_tile_memory\s*<[^;]*>\s*{re.escape(case.name)}\s*;"
    return bool(re.search(declared, case.launch.source_map.code))
