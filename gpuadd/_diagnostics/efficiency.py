"""Explains accesses that are right but slow. It suggests only changes that fit the pattern."""

import re

from gpuadd._device_model.launch import Traffic
from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.findings import Finding
from gpuadd._display.tables import format_share
from gpuadd._hardware.indexing import SECTOR_BYTES, WARP_THREADS

_BY_DATA = "The index comes from data, so this depends on the input."
_SPLIT_MEMBERS = "Each member is accessed by itself, so an array for each member would be faster."


def _is_wasteful(traffic: Traffic) -> bool:
    """Whether a site needs less than half of all the bytes that it fetches."""
    return 2 * (traffic.bytes + traffic.unavoidable_bytes) < SECTOR_BYTES * traffic.sectors


def _takes_members(case: Case) -> bool:
    """Whether each thread has a struct or a vector, which it accesses a member at a time."""
    violation, layout = case.violation, case.layout
    if layout:
        return violation.bytes < layout.element_bytes == violation.stride
    is_triple = re.search(r"\b(?!dim3)[a-z]+3\s*\*", case.launch.source_map.code)
    return case.holds_structs or bool(is_triple and violation.stride == 3 * violation.bytes)


def _how_to_coalesce(case: Case) -> str | None:
    """Returns the help, or None if neighbouring threads already use neighbouring elements."""
    violation, configuration = case.violation, case.configuration
    width = configuration.block[0]
    is_narrow = width < configuration.block_threads and 2 * width * violation.bytes <= SECTOR_BYTES
    widen = f"A block's x is only {width}, so a warp spans several rows. Make it {WARP_THREADS}."
    if violation.stride <= violation.bytes:
        return widen if is_narrow else None
    if _takes_members(case):
        return _SPLIT_MEMBERS
    if is_narrow and width == 1:
        return widen
    help = "Let neighbouring threads in x use neighbouring addresses"
    if configuration.rank > 1 and any(
        x.requests and not _is_wasteful(x) for x in case.launch.traffic
    ):
        return f"{help}. If one array needs rows and another columns, use a tile in shared memory."
    return f"{help}."


def uncoalesced(case: Case) -> Finding | None:
    violation = case.violation
    traffic = next(x for x in case.launch.traffic if x.site == violation.site)
    help = "" if violation.is_indexed_by_data else _how_to_coalesce(case)
    if help is None or not _is_wasteful(traffic) or not violation.site.location.line:
        return None
    taken, needed = (x / traffic.requests for x in (traffic.sectors, traffic.bytes / SECTOR_BYTES))
    return case.advice(
        "uncoalesced",
        f"A warp's {case.verb} of {case.name} takes {taken:.3g} sectors of 32 bytes, where "
        f"{max(needed, 1):.3g} would do, so only {format_share(needed / taken)} of the bytes are "
        "used.",
        _BY_DATA if violation.is_indexed_by_data else "",
        help=help,
    )


def _how_to_spread(case: Case) -> str:
    violation, layout = case.violation, case.layout
    if violation.stride <= violation.bytes:
        return ""
    if _takes_members(case):
        return _SPLIT_MEMBERS
    apart = violation.stride // (layout.element_bytes if layout else violation.bytes)
    if layout and len(layout.shape) > 1 and apart == layout.shape[-1]:
        return "" if apart % 2 else "The threads go down a column, so pad each row by one."
    if apart < 2:
        return ""
    help = f"The threads are {apart:,} elements apart: let them use neighbouring ones"
    may_be_matrix = case.configuration.rank > 1 and not (layout and len(layout.shape) > 1)
    if may_be_matrix and apart % 2 == 0:
        return f"{help}, or if they go down a column, pad each row by one."
    return f"{help}."


def bank_conflict(case: Case) -> Finding | None:
    violation, ways = case.violation, case.violation.ways
    if not violation.site.location.line:  # it is in a library, which the user cannot change
        return None
    article = "an" if ways in (8, 11, 18) else "a"
    return case.advice(
        "bank-conflict",
        f"A warp's {case.verb} of {case.name} has {article} {ways}-way bank conflict: {ways} of "
        "its threads need different words of one bank, and take turns.",
        _BY_DATA if violation.is_indexed_by_data else "",
        help="" if violation.is_indexed_by_data else _how_to_spread(case),
    )
