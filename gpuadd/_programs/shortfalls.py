"""Finds a grid that stops short of its kernel's own bound, as in add<<<n / 256, 256>>>(..., n).

That alone is no mistake, since a later launch, a copy or the host may do the rest. So the bytes
that the launch missed are remembered, and the error is to read one before it is written.

A reduction misses no element of its result, and gets the result wrong. For that, the error is that
no other launch reads the inputs that it missed.
"""

from collections import Counter
from collections.abc import Iterable

from gpuadd._device_model.launch import Launch
from gpuadd._programs.gaps import Gap, find_gaps
from gpuadd._programs.host import Call, Stack
from gpuadd._programs.larger_grid import LargerGrid
from gpuadd._programs.log import Log
from gpuadd._programs.memory import ProgramAllocation
from gpuadd._programs.regions import Region
from gpuadd._programs.uses import Use, Uses

# A replay costs as much as a launch or two, so a launch in a loop gets only so many.
_MOST_REPLAYS, _MOST_QUICK_REPLAYS, _QUICK_FUEL = 2, 16, 2**20
_USUAL_STRUCT_BYTES = 64  # stands for an element's size where that is not known


class Shortfalls:
    def __init__(self, log: Log, deadline: float) -> None:
        self._log, self._deadline = log, deadline
        self._gaps: dict[ProgramAllocation, Gap] = {}
        self._replays = Counter[Stack]()
        self._last_chunk: Launch | None = None

    def on_launch(self, call: Call, launch: Launch, uses: Uses, earlier: Iterable[Uses]) -> None:
        """Finds what a launch has missed. A later chunk's gap is a part of the first chunk's."""
        if not launch.shortfalls or launch is self._last_chunk:
            return
        self._replays[call.stack] += 1
        most = _MOST_QUICK_REPLAYS if launch.fuel <= _QUICK_FUEL else _MOST_REPLAYS
        if self._replays[call.stack] > most:
            return
        for gap in find_gaps(call, launch, uses, LargerGrid(launch, uses, self._deadline)):
            others = [x[gap.allocation] for x in earlier if gap.allocation in x]
            old = self._gaps.get(gap.allocation)
            is_known = old and old.access == gap.access and not (gap.missed & ~old.missed).any()
            if not (is_known or any(map(gap.was_covered_by, others))):
                self._keep(gap)

    def on_use(self, use: Use, is_undefined: bool) -> bool:
        """Returns whether the launch reads missed bytes. If `is_undefined`, they have no value."""
        if gap := self._find(use.allocation, "read"):
            self._follow_inputs(gap, use)
        if not (gap := self._find(use.allocation, "written")):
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
            finding = gap.report(self._log, f"{reader} then reads")
            gap.finding = None if is_undefined else finding
        written.remove_from(gap.missed)
        self._keep(gap)
        return is_read

    def _follow_inputs(self, gap: Gap, use: Use) -> None:
        """A later chunk may read the missed inputs. So may the launch that a warm-up is for."""
        if gap.is_chunk(use):
            self._last_chunk = use.launch
        elif not (gap.results and use.launch.function is gap.launch.function):
            return
        use.unpack("read").remove_from(gap.missed)
        self._keep(gap)

    def on_read(self, call: Call, region: Region) -> bool:
        """Returns whether a copy reads missed bytes."""
        for other in self._gaps.values():
            if region.allocation in other.results:
                other.results = set()
        gap = self._find(region.allocation, "written")
        if not (gap and region.rows(gap.missed).any()):
            return False
        is_returned = gap.allocation.shape is not None and not call.location.line
        reader = "The function's caller then gets" if is_returned else f"{call} then copies"
        gap.finding = gap.report(self._log, reader)
        return True

    def on_write(self, region: Region) -> None:
        if gap := self._find(region.allocation, "written"):
            region.rows(gap.missed)[:] = False
            self._keep(gap)

    def on_host_access(
        self, call: Call, allocation: ProgramAllocation, used: range, is_write: bool
    ) -> None:
        """Reports the host's read of a missed element, and takes that back if it then writes it.

        A host that updates only those in place, as in y[i] += x[i], is doing the rest itself.
        """
        gap, watchpoints = self._gaps.get(allocation), allocation.watchpoints
        if not (gap and watchpoints and watchpoints.has_missed):
            return
        if not (is_write or gap.host_read) and watchpoints.find_missed(used).any():
            gap.missed &= watchpoints.find_missed()
            line = f", on {call.host.source_map.name(call.location)}," if call.location.line else ""
            gap.finding = gap.report(self._log, f"The host{line} then reads")
            size = allocation.itemsize or _USUAL_STRUCT_BYTES
            gap.host_read = range(used.start, used.start + size)
        if not gap.host_read:
            return
        if used.start not in gap.host_read:
            watchpoints.watch_missed(None)  # the host has gone on, so the error stands
        elif not is_write:
            watchpoints.watch_writes(gap.host_read)
        elif gap.finding and watchpoints.count_changed() <= len(gap.host_read):
            self._log.remove(gap.finding)
            gap.missed[:] = False
            self._keep(gap)

    def finish(self) -> None:
        for gap in self._gaps.values():
            if gap.access == "read":
                gap.report(self._log, "The result leaves out")

    def _keep(self, gap: Gap) -> None:
        """Keeps a gap unless it is closed, and has the program tell of its own reads of it."""
        self._gaps[gap.allocation] = gap
        if not (is_open := gap.missed.any()):
            del self._gaps[gap.allocation]
        if (watchpoints := gap.allocation.watchpoints) and gap.access == "written":
            watchpoints.watch_missed(gap.missed if is_open else None)

    def _find(self, allocation: ProgramAllocation | None, access: str) -> Gap | None:
        """Returns an allocation's gap, less the bytes that the host has written since."""
        gap = self._gaps.get(allocation) if allocation else None
        if not (gap and gap.access == access):
            return None
        if (watchpoints := gap.allocation.watchpoints) and watchpoints.has_missed:
            gap.missed &= watchpoints.find_missed()
        return gap
