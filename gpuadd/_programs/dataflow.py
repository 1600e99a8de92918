"""Follows a program's data through its copies and launches, for mistakes that no one call shows."""

import dataclasses
from collections import deque

from gpuadd._device_model.launch import Launch
from gpuadd._diagnostics.findings import COUNT_BYTES, Finding
from gpuadd._programs.copies_back import CopiesBack
from gpuadd._programs.host import Call
from gpuadd._programs.log import Log
from gpuadd._programs.memory import ProgramAllocation
from gpuadd._programs.memsets import Memsets
from gpuadd._programs.pitches import Pitches, explain_overrun
from gpuadd._programs.regions import Region
from gpuadd._programs.short_sums import ShortSums
from gpuadd._programs.shortfalls import Shortfalls
from gpuadd._programs.uses import Use, Uses, find_uses

_LAUNCHES_KEPT = 16


class Dataflow:
    """Tells each check of the calls that concern it.

    A check that finds the cause of unwritten elements says so, and they are not reported again.
    """

    def __init__(self, log: Log, deadline: float) -> None:
        self._log = log
        self._shortfalls, self._pitches = Shortfalls(log, deadline), Pitches(log)
        self._copies_back, self._memsets = CopiesBack(log), Memsets(log)
        self._short_sums = ShortSums(log)
        self._last_writes: dict[ProgramAllocation, Call] = {}  # the last copy or memset into each
        self._recent: deque[Uses] = deque(maxlen=_LAUNCHES_KEPT)

    def on_launch(self, call: Call, launch: Launch, findings: list[Finding]) -> list[Finding]:
        """Returns those of the launch's findings that have no cause in the host's calls."""
        uses = find_uses(call, launch)
        undefined = {x.array for x in findings if x.kind == "uninitialized"}
        for use in uses.values():
            name = launch.array_of(use.allocation, is_write=False).name
            is_explained = self._pitches.on_use(use)
            is_explained |= self._shortfalls.on_use(use, name in undefined)
            if is_explained:
                findings = [x for x in findings if (x.kind, x.array) != ("uninitialized", name)]
            findings = [self._refine(x, use) if x.array == name else x for x in findings]
        if not any(x.error and x.kind != "uninitialized" for x in findings):
            self._shortfalls.on_launch(call, launch, uses, self._recent)
        self._short_sums.on_launch(launch, uses)
        self._copies_back.on_launch(uses)
        self._recent.append(uses)
        return findings

    def on_copy(self, call: Call, to: Region, source: Region) -> None:
        if source.allocation:
            writer = self._find_writer(source.allocation)
            is_explained = self._pitches.on_read(call, source, writer)
            is_explained |= self._shortfalls.on_read(call, source)
            self._copies_back.on_copy(call, to, source, writer, is_explained)
        if to.allocation:
            self._on_write(call, to)

    def on_fill(self, call: Call, region: Region, value: int) -> None:
        self._memsets.on_fill(call, region, value)
        self._on_write(call, region)

    def on_host_access(
        self, call: Call, allocation: ProgramAllocation, used: range, is_write: bool
    ) -> None:
        self._shortfalls.on_host_access(call, allocation, used, is_write)

    def finish(self, status: int) -> None:
        """Logs what had to wait, because a later call might have put it right."""
        self._memsets.finish()
        # A program may fail because its sum is wrong. After any other failure, it had more to do.
        has_other_errors = any(x.error and x.kind != "unwritten" for x in self._log.findings)
        if status == 0 or not has_other_errors:
            self._shortfalls.finish()
            self._short_sums.finish()
        self._copies_back.finish(status == 0)

    def _refine(self, finding: Finding, use: Use) -> Finding:
        """Corrects a kernel's finding about an array, from what the host's calls show."""
        if finding.kind == "out-of-bounds":
            return explain_overrun(finding, use)
        # A size that sizeof made is no count of elements, even if it equals one. That happens when
        # the copy is the first quarter of an array of floats.
        copy = self._last_writes.get(use.allocation)
        if (
            finding.kind == "uninitialized"
            and finding.help == COUNT_BYTES
            and copy
            and copy.has_sizeof
        ):
            return dataclasses.replace(finding, notes=finding.notes[:1], help="")
        return finding

    def _on_write(self, call: Call, region: Region) -> None:
        assert region.allocation
        self._last_writes[region.allocation] = call
        self._pitches.on_write(call, region)
        self._shortfalls.on_write(region)
        if region.width * region.height == region.allocation.size:
            for uses in self._recent:
                uses.pop(region.allocation, None)

    def _find_writer(self, allocation: ProgramAllocation) -> Use | None:
        """Returns the last launch to change an allocation, if that was recent."""
        uses = (x[allocation] for x in reversed(self._recent) if allocation in x)
        return next((x for x in uses if x.changes), None)
