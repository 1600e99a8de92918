"""Finds a grid that stops short of its kernel's own bound, as in add<<<n / 256, 256>>>(..., n).

That alone is no mistake, since a later launch, a copy or the host may do the rest. So the bytes
that the launch missed are remembered, and the error is to read one before it is written.

A reduction misses no element of its result, and gets the result wrong. For that, the error is that
no other launch reads the inputs that it missed.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gpuadd._device_model.launch import Launch, Shortfall
from gpuadd._diagnostics.findings import Finding
from gpuadd._display.tables import format_count
from gpuadd._hardware.measuring import Array
from gpuadd._programs.host import Call
from gpuadd._programs.larger_grid import LargerGrid
from gpuadd._programs.log import Log
from gpuadd._programs.memory import ProgramAllocation
from gpuadd._programs.regions import Region
from gpuadd._programs.uses import Use, Uses

# A replay costs as much as a launch or two, so a launch in a loop gets only this many.
_MOST_REPLAYS, _MOST_QUICK_REPLAYS, _QUICK_FUEL = 2, 16, 2**20


@dataclass
class _Gap:
    """The bytes of one allocation that a launch should have read or written, and did not."""

    call: Call
    launch: Launch
    allocation: ProgramAllocation
    access: str  # "read" or "written"
    done: Array  # a bool for each byte that the launch did read or write
    missed: Array
    note: str
    help: str
    results: set[ProgramAllocation]  # what the launch changed, until any of that is copied
    finding: Finding | None = None  # an error that a later chunk may yet take back

    def is_repeat(self, use: Use) -> bool:
        """Whether a launch differs only in its grid, as when one of the two is to warm up."""
        ours, other = self.launch, use.launch
        return other.function is ours.function and other.arguments == ours.arguments

    def is_chunk(self, use: Use) -> bool:
        """Whether a launch does some of the rest, and does not start again."""
        accessed = use.unpack(self.access)
        is_next_turn = (
            use.call.stack == self.call.stack and use.launch.arguments != self.launch.arguments
        )
        return accessed.meets(self.missed) and (is_next_turn or not accessed.meets(self.done))

    def is_read_by(self, use: Use) -> bool:
        reads = any(use.unpack(x).meets(self.missed) for x in ("read", "atomic"))
        return reads and not self.is_repeat(use)


class Shortfalls:
    def __init__(self, log: Log, deadline: float) -> None:
        self._log, self._deadline = log, deadline
        self._gaps: dict[ProgramAllocation, _Gap] = {}
        self._replays = Counter[tuple[int, ...]]()  # by the host's stack
        self._short_series: dict[ProgramAllocation, Finding] = {}  # by the total
        self._last_chunk: Launch | None = None

    # Finding gaps

    def on_launch(self, call: Call, launch: Launch, uses: Uses, earlier: Iterable[Uses]) -> None:
        """Finds what a launch has missed. A later chunk's gap is a part of the first chunk's."""
        if not launch.shortfalls or launch is self._last_chunk:
            return
        self._replays[call.stack] += 1
        most = _MOST_QUICK_REPLAYS if launch.fuel <= _QUICK_FUEL else _MOST_REPLAYS
        if self._replays[call.stack] > most:
            return
        larger = LargerGrid(launch, uses, self._deadline)
        is_first = not any(x in other and other[x].changes for other in earlier for x in uses)
        if not larger.mended and is_first:
            self._note_short_series(call, launch, uses, larger)
        for gap in self._find_gaps(call, launch, uses, larger) if larger.mended else []:
            others = [x[gap.allocation] for x in earlier if gap.allocation in x]
            old = self._gaps.get(gap.allocation)
            is_known = old and old.access == gap.access and not (gap.missed & ~old.missed).any()
            if not (is_known or any(_covers(x, gap) for x in others)):
                self._keep(gap)

    def _find_gaps(self, call: Call, launch: Launch, uses: Uses, larger: LargerGrid) -> list[_Gap]:
        words = _explain(launch, *larger.mended[0])
        is_reduction = larger.partial or any(x.footprint.atomic is not None for x in uses.values())
        gaps, results = [], {x for x, use in uses.items() if use.changes}
        for access in ("written", "read") if is_reduction else ("written",):
            for x in larger.allocations:
                missed = larger.find_bytes(x, access)
                done = uses[x].unpack(access).spread(x.size) if x in uses else np.zeros_like(missed)
                missed &= ~done
                if access == "read" and x.written is not None:
                    missed &= x.written  # the rest of a partly filled array is no input
                if missed.any() and x not in larger.partial:
                    gaps.append(_Gap(call, launch, x, access, done, missed, *words, results))
            if gaps:
                break
        return gaps

    def _note_short_series(self, call: Call, launch: Launch, uses: Uses, grid: LargerGrid) -> None:
        """A sum of computed terms misses no input, so only a grid that was rounded down counts."""
        totals = [x for x, use in uses.items() if use.footprint.atomic is not None]
        for shortfall in launch.shortfalls if totals and len(totals) == len(uses) else []:
            if _lacks_one_block(launch, shortfall) and grid.depends_on_block_index(0, shortfall):
                note, help = _explain(launch, shortfall, "grid")
                name = totals[0].name
                fact = f"{launch.title} has too few threads, and leaves terms out of {name}."
                finding = self._log.error(call, "unwritten", fact, note, help=help, array=name)
                self._short_series[totals[0]] = finding

    # Following gaps

    def _keep(self, gap: _Gap) -> None:
        """Keeps a gap unless it is closed, and has the program tell of its own reads of it."""
        self._gaps[gap.allocation] = gap
        if not gap.missed.any():
            del self._gaps[gap.allocation]
        if (watchpoints := gap.allocation.watchpoints) and gap.access == "written":
            watchpoints.watch_missed(gap.missed if gap.missed.any() else None)

    def _find(self, allocation: ProgramAllocation | None, access: str = "written") -> _Gap | None:
        gap = self._gaps.get(allocation) if allocation else None
        if not (gap and gap.access == access):
            return None
        if (watchpoints := gap.allocation.watchpoints) and watchpoints.has_missed:
            gap.missed &= watchpoints.find_missed()
        return gap

    def on_use(self, use: Use, is_undefined: bool) -> bool:
        """Returns whether the launch reads missed bytes. If `is_undefined`, they have no value."""
        allocation = use.allocation
        if use.changes and allocation in self._short_series:  # it may add the rest
            self._log.remove(self._short_series.pop(allocation))
        gap = self._find(allocation, "read")
        # A launch whose result was never fetched may be only to warm up.
        is_redone = gap and gap.results and use.launch.function is gap.launch.function
        if gap and ((is_chunk := gap.is_chunk(use)) or is_redone):
            self._last_chunk = use.launch if is_chunk else self._last_chunk
            use.unpack("read").remove_from(gap.missed)
            self._keep(gap)
        if not (gap := self._find(allocation)):
            return False
        written, is_read = use.unpack("written"), False
        if gap.is_chunk(use):
            self._last_chunk = use.launch
            if gap.finding and not written.meets(gap.done):
                self._log.remove(gap.finding)
            if not use.launch.shortfalls:  # it has reached the bound
                gap.missed[written.end :] = False
        elif is_read := gap.is_read_by(use):
            reader = f"{use.launch.title} on {use.launch.source_map.name(use.call.location)}"
            self._report(gap, f"{reader} then reads", is_final=is_undefined)
        written.remove_from(gap.missed)
        self._keep(gap)
        return is_read

    def on_read(self, call: Call, region: Region) -> bool:
        """Returns whether a copy reads missed bytes."""
        if region.allocation:
            self._short_series.pop(region.allocation, None)  # so that its error stands
        for other in self._gaps.values():
            if region.allocation in other.results:
                other.results = set()
        gap = self._find(region.allocation)
        if not (gap and region.rows(gap.missed).any()):
            return False
        self._report(gap, f"{call} then copies")
        return True

    def on_write(self, region: Region) -> None:
        if gap := self._find(region.allocation):
            region.rows(gap.missed)[:] = False
            self._keep(gap)

    def on_host_read(self, call: Call, allocation: ProgramAllocation) -> None:
        """Takes the first read of missed bytes by the host code itself."""
        if not (gap := self._find(allocation)):
            return
        # A host that updates the elements in place, as in y[i] += x[i], is doing the rest itself.
        name, line = re.escape(allocation.name), call.host.source_map.text(call.location)
        if re.search(rf"\b{name}\[[^]]*\]\s*([-+*/]=|=[^=].*\b{name}\[)", line):
            del self._gaps[allocation]
        else:
            place = f", on {call.host.source_map.name(call.location)}," if line else ""
            self._report(gap, f"The host{place} then reads")

    def finish(self) -> None:
        for gap in self._gaps.values():
            if gap.access == "read":
                self._report(gap, "The result leaves out", is_final=True)

    def _report(self, gap: _Gap, use: str, is_final: bool = False) -> None:
        allocation = gap.allocation
        unit, name = allocation.itemsize or 1, allocation.name
        noun = "element" if allocation.itemsize else "byte"
        count, index = int(np.count_nonzero(gap.missed)) // unit, int(gap.missed.argmax()) // unit
        fact = (
            f"{gap.launch.title} has too few threads, and misses {format_count(count, noun)} of "
            f"{name}, from {noun} {index:,}."
        )
        counts = {"elements": count, "index": index} if allocation.itemsize else {}
        notes = gap.note, f"{use} what it missed."
        finding = self._log.error(
            gap.call, "unwritten", fact, *notes, help=gap.help, array=name, **counts
        )
        gap.finding = None if is_final else finding


def _covers(use: Use, gap: _Gap) -> bool:
    """Whether an earlier launch has done the rest. One that only set the whole array up has not."""
    accessed, is_same_kernel = use.unpack(gap.access), use.launch.function is gap.launch.function
    if gap.access == "read" and use.changes and not use.unpack("written").meets(gap.missed):
        return True  # it left fewer inputs than the bound allows, as a reduction's first pass does
    is_earlier_pass = (is_same_kernel and use.reads) or gap.is_repeat(use)
    return accessed.meets(gap.missed) and (is_earlier_pass or not accessed.meets(gap.done))


def _lacks_one_block(launch: Launch, shortfall: Shortfall) -> bool:
    block = launch.configuration.block["xyz".index(shortfall.axes[-1])]
    return shortfall.limit - 1 - shortfall.highest < block


def _explain(launch: Launch, shortfall: Shortfall, part: str) -> tuple[str, str]:
    """Returns a note and the help."""
    configuration, axes = launch.configuration, shortfall.axes
    along = f" along {axes}" if len(axes) == 1 and (configuration.rank > 1 or axes != "x") else ""
    note = (
        f"Its index{along} stops at {shortfall.highest:,}, but the guard on "
        f"{launch.source_map.name(shortfall.location)} lets it reach {shortfall.limit - 1:,}."
    )
    if part == "block":
        return note, (
            "That index comes from threadIdx alone. Use blockIdx in it too, or loop in steps of "
            "blockDim."
        )
    axis = "xyz".index(axes[-1])
    if _lacks_one_block(launch, shortfall):
        help = "Round the number of blocks up: divide n + block - 1 by block."
        if axis < 2 and configuration.grid[1 - axis] == configuration.grid[axis] + 1:
            help = (
                f"It needs one more block{along}. Round up, and check that x and y are not swapped."
            )
        return note, help
    return note, f"Launch more blocks{along}, or give the kernel a grid-stride loop."
