"""Chooses what to draw: the pictures that explain a finding, or an array's worst request."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, get_args

from gpuadd._device_model.launch import Launch, Request
from gpuadd._device_model.memory import Allocation
from gpuadd._device_model.replay import Replay
from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.findings import Finding
from gpuadd._diagnostics.pictures.banks import draw_banks
from gpuadd._diagnostics.pictures.comparison import Comparison, draw_comparison
from gpuadd._diagnostics.pictures.overrun import draw_overrun
from gpuadd._diagnostics.pictures.race import draw_race
from gpuadd._diagnostics.pictures.sectors import draw_sectors
from gpuadd._diagnostics.pictures.writes import draw_writes
from gpuadd._display.canvas import Diagram

By = Literal["writes", "block", "warp", "sector", "bank"]

# For each kind of finding that has a picture, the simulator's causes that the picture explains.
_CAUSES = {
    "out-of-bounds": ["OUT_OF_BOUNDS"],
    "race": [
        "RACE",
        "SPECULATIVE_RACE",
        "STALE_READ",
        "STORE_BESIDE_ATOMICS",
        "NARROW_SCOPE",
        "SAME_CONSTANT",
    ],
    "uncoalesced": ["UNCOALESCED"],
    "bank-conflict": ["BANK_CONFLICT"],
}


def shows_a_request(by: str) -> bool:
    """Whether `by` asks for one warp's request, as opposed to a whole array's writes."""
    if by not in get_args(By):
        raise ValueError(f'by is "writes", "block", "warp", "sector" or "bank", not {by!r}')
    return by in ("sector", "bank")


def _badness(request: Request) -> tuple[int, int, int]:
    """Of two requests that cost the same, the more scattered is the more telling."""
    offsets = request.offsets.values()
    return request.severity, max(offsets) - min(offsets), not request.site.is_write


def draw_worst_request(
    launches: Sequence[Launch], array: Allocation | str | None, by: str
) -> Diagram:
    """Draws the worst request to that array, or if it is None, to any."""
    space, draw = ("shared", draw_banks) if by == "bank" else ("global", draw_sectors)
    names, found = set[str](), list[tuple[Launch, Request]]()
    for launch in launches:
        for request in launch.worst_requests:
            if (used := launch.array_at(request.site)) and used.space == space:
                names.add(used.name)
                if array is None or array in (used.name, used.allocation):
                    found.append((launch, request))
    if not found:
        others = f"use only these there: {', '.join(sorted(names))}" if names else "use none there"
        what = "that array" if array else "an array"
        raise ValueError(f'by="{by}" needs a request to {what} in {space} memory. Warps {others}')
    return draw(*max(found, key=lambda x: _badness(x[1])))


def _find_cases(finding: Finding, replays: Sequence[Replay]) -> Iterator[Case]:
    """Yields the violations that the finding reports. One that only -G shows is in no launch."""
    place = finding.array, finding.access, finding.line, finding.index
    for launch in (replay.with_writers for replay in replays):
        for x in launch.violations:
            if x.cause in _CAUSES[finding.kind] and (case := Case(launch, x)).array:
                is_there = place == (case.name, case.verb, x.site.location.line or None, x.element)
                thread = launch.configuration.locate(x.thread)
                if is_there and thread == (finding.block, finding.thread):
                    yield case


def _draw_case(case: Case, kind: str) -> list[Diagram]:
    launch, violation, array = case.launch, case.violation, case.array
    assert array
    if kind in ("uncoalesced", "bank-conflict"):
        request = next(x for x in launch.worst_requests if x.site == violation.site)
        return [(draw_sectors if kind == "uncoalesced" else draw_banks)(launch, request)]
    # Writers are counted only for an allocation, and not for a variable.
    written = array.allocation if violation.site.is_write else None
    written = written if written and written.variable < 0 else None
    if kind == "race":
        # If many elements have two writers, their pattern shows what is wrong with the index.
        if written and violation.elements > 1:
            return [draw_race(case), draw_writes(launch, written, "writes")]
        return [draw_race(case)]
    if written:
        return [draw_writes(launch, written, "writes")]
    is_read_only = violation.site.is_write and array.space in ("constant", "parameter")
    return [] if is_read_only else [draw_overrun(case)]


def illustrate(
    findings: Sequence[Finding],
    replays: Sequence[Replay],
    comparisons: Mapping[Finding, Comparison] | None = None,
) -> list[Diagram]:
    """Returns the pictures of the first error that has any. With no errors, advice is drawn."""
    for finding in [x for x in findings if x.error] or findings:
        if comparisons and finding in comparisons:
            return [draw_comparison(comparisons[finding])]
        case = next(_find_cases(finding, replays), None) if finding.kind in _CAUSES else None
        if case and (diagrams := _draw_case(case, finding.kind)):
            return diagrams
    return []
