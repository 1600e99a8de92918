"""Explains accesses that are right but slow."""

from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.findings import Finding
from gpuadd._display.tables import format_share

_SECTOR_BYTES = 32


def uncoalesced(case: Case) -> Finding | None:
    """Advises on coalescing, unless the site needs at least half of all the bytes it fetches."""
    traffic = next(x for x in case.launch.traffic if x.site == case.violation.site)
    fetched = _SECTOR_BYTES * traffic.sectors
    if 2 * (traffic.bytes + traffic.unavoidable_bytes) >= fetched:
        return None
    taken, needed = (x / traffic.requests for x in (traffic.sectors, traffic.bytes / _SECTOR_BYTES))
    return case.advice(
        "uncoalesced",
        f"A warp's {case.verb} of {case.name} takes {taken:.3g} sectors of 32 bytes, where "
        f"{max(needed, 1):.3g} would do, so only {format_share(traffic.bytes / fetched)} of the "
        "bytes are used.",
        help="Let neighbouring threads in x use neighbouring addresses.",
    )


def bank_conflict(case: Case) -> Finding:
    ways = case.violation.ways
    return case.advice(
        "bank-conflict",
        f"A warp's {case.verb} of {case.name} has a {ways}-way bank conflict: {ways} of its "
        "threads need different words of one bank, and take turns.",
        help="Let neighbouring threads use neighbouring elements, or if they go down a column, pad "
        "each row by one.",
    )
