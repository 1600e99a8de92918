"""Counters, which says what a launch's warps did, in all and on each source line."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

from gpuadd._device_model.launch import Launch
from gpuadd._display.tables import Table
from gpuadd._pickling import Record
from gpuadd._toolchain.source_map import Location, name_line

# Each counter's name in a table.
_LABELS = {
    "instructions": "Instructions",
    "active_lanes": "Active lanes",
    "requests": "Requests",
    "sectors": "Sectors",
    "shared_wavefronts": "Wavefronts",
    "atomics": "Atomics",
    "barriers": "Barriers",
}
_LONGEST_CODE = 40  # characters of a line that a table shows

_Line = tuple[str | None, int | None, str]  # a line's file, number and code


@dataclass(frozen=True, repr=False, kw_only=True)
class _Counts:
    instructions: int
    active_lanes: float
    requests: int
    sectors: int
    shared_wavefronts: int
    atomics: int
    barriers: int

    def _cells(self, names: list[str]) -> list[str]:
        values = (getattr(self, name) for name in names)
        return [f"{x:.1f}" if isinstance(x, float) else f"{x:,}" for x in values]


@dataclass(frozen=True, kw_only=True)
class LineCounters(_Counts, Record, module="gpuadd.records"):
    """The counters of one source line. `line` is None for code that belongs to no line."""

    line: int | None
    file: str | None = field(repr=False)  # as in Finding
    code: str

    @property
    def _label(self) -> str:
        code = (
            self.code if len(self.code) <= _LONGEST_CODE else self.code[: _LONGEST_CODE - 1] + "…"
        )
        where = name_line(self.line, self.file).removeprefix("line ")
        return f"{where:>3}  {code}" if self.line else "elsewhere"


@dataclass(frozen=True, repr=False, kw_only=True)
class Counters(_Counts, Table):
    """What the warps did. The counts are the same on every machine.

    `instructions` counts PTX instructions once for each warp, and `active_lanes` is the mean number
    of threads that run one. `requests` and `sectors` are for global memory, and `shared_wavefronts`
    for shared memory. `atomics` count once for each thread, and `barriers` once for each warp.
    `lines` has the same counters for each source line.
    """

    lines: tuple[LineCounters, ...]
    _name: str = field(compare=False)

    def _title(self) -> str:
        return f"Counters of {self._name}"

    def _rows(self) -> list[tuple[str, str]]:
        return []

    def _figures(self) -> list[tuple[str, ...]]:
        """Returns the table. A counter that is 0 gets no column, so that it fits in a terminal."""
        names = [name for name in _LABELS if getattr(self, name)]
        lines = [(x._label, *x._cells(names)) for x in self.lines]
        return [("Line", *(_LABELS[x] for x in names)), *lines, ("All", *self._cells(names))]


def _as_fields(counts: Counter[str]) -> dict[str, Any]:
    mean = counts["lanes"] / max(counts["instructions"], 1)
    return {name: counts[name] for name in _LABELS} | {"active_lanes": mean}


def _from_lines(counted: list[tuple[_Line, Counter[str]]], name: str) -> Counters:
    lines = tuple(
        LineCounters(file=file, line=line, code=code, **_as_fields(counts))
        for (file, line, code), counts in counted
    )
    total = sum((counts for _, counts in counted), Counter[str]())
    return Counters(lines=lines, _name=name, **_as_fields(total))


def count(launch: Launch) -> Counters:
    """Returns the counters of a launch that has run."""
    by_location = defaultdict[Location, Counter[str]](Counter)
    for location, instructions, lanes, barriers in launch.tallies:
        by_location[location].update(instructions=instructions, lanes=lanes, barriers=barriers)
    for x in launch.traffic:
        by_location[x.site.location].update(
            requests=x.requests,
            sectors=x.sectors,
            shared_wavefronts=x.wavefronts,
            atomics=x.atomics,
        )
    source = launch.source_map
    counted = [
        ((source.file_name(x), x.line or None, source.text(x)), counts)
        for x, counts in sorted(by_location.items())
    ]
    return _from_lines(counted, launch.title)


def add_up(several: list[Counters], name: str) -> Counters:
    """Returns the counters of several launches together."""
    by_line = defaultdict[_Line, Counter[str]](Counter)
    for x in (line for counters in several for line in counters.lines):
        counts = {name: getattr(x, name) for name in _LABELS}
        lanes = round(counts.pop("active_lanes") * x.instructions)
        by_line[x.file, x.line, x.code].update(counts, lanes=lanes)
    return _from_lines(list(by_line.items()), name)
