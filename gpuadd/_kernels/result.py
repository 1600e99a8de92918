"""Run, which is the result of a Kernel's launch."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from gpuadd._device_model.launch import Launch
from gpuadd._device_model.memory import Allocation
from gpuadd._device_model.replay import Replay
from gpuadd._diagnostics.findings import Finding, as_html, as_text, shorten_output, tally
from gpuadd._diagnostics.pictures.choice import illustrate
from gpuadd._diagnostics.replayable import Replayable
from gpuadd._display.canvas import Diagram
from gpuadd._display.html import picture, preformatted, verdict
from gpuadd._display.tables import Table, format_seconds
from gpuadd._estimates.counters import Counters
from gpuadd._estimates.estimate import Estimate
from gpuadd._hardware.indexing import Dims
from gpuadd._kernels.arguments import Arguments, is_same_memory
from gpuadd._pickling import Record
from gpuadd._tracebacks import hides_own_frames

_MOST_LINES = 40  # lines of output that a run shows


@dataclass(frozen=True, kw_only=True)
class Requests(Record, module="gpuadd.records"):
    """The warps' requests to global memory, for one line, array and sort of access."""

    line: int
    file: str | None = field(repr=False)  # as in Finding
    argument: int | None  # None for a __device__ variable
    array: str
    access: Literal["read", "write"]
    requests: int
    sectors: int
    bytes: int


def count_requests(launch: Launch) -> tuple[Requests, ...]:
    return tuple(
        Requests(
            line=traffic.site.location.line,
            file=launch.source_map.file_name(traffic.site.location),
            argument=array.argument,
            array=array.name,
            access="write" if traffic.site.is_write else "read",
            requests=traffic.requests,
            sectors=traffic.sectors,
            bytes=traffic.bytes,
        )
        for traffic in launch.traffic
        if traffic.requests and (array := launch.array_at(traffic.site))
    )


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Run(Table, Replayable):
    """What a launch did. It is `ok` if no finding is an error.

    `simulated` says whether the arrays and `output` hold the simulator's results. If they hold a
    GPU's, `seconds` is its time. Everything else always comes from the simulator.
    """

    kernel: str
    grid: Dims
    block: Dims
    device: str | None
    simulated: bool
    seconds: float | None = None
    ok: bool = True
    findings: tuple[Finding, ...] = ()
    output: str = ""
    memory: tuple[Requests, ...] = ()
    counters: Counters | None = None
    _name: str
    _replay: Replay | None = None
    _arguments: Arguments | None = None

    _NOT_PICKLED = "_replay", "_arguments"

    def __bool__(self) -> bool:
        return self.ok

    def _require_replay(self) -> Replay:
        if not self._replay:
            raise ValueError(
                "this Run has no simulation to look into: it was unpickled, or its launch is "
                "being timed on the GPU alone"
            )
        return self._replay

    @hides_own_frames
    def estimate(self, device: str | int | None = None) -> Estimate:
        """An estimate of the kernel's time on a GPU of the catalogue, unless it has errors."""
        if not self.ok:
            raise ValueError(f"{self._name} has errors, so its time would mean nothing")
        return super().estimate(device)

    def _find(self, launch: Launch, array: object) -> Allocation:
        if isinstance(array, np.ndarray) and self._arguments:
            for given, allocation in zip(
                self._arguments.arrays, launch.memory.allocations, strict=True
            ):
                if is_same_memory(array, given):
                    return allocation
        return super()._find(launch, array)

    def _title(self) -> str:
        if self.simulated:
            how = f"simulated with the limits of the {self.device}" if self.device else "simulated"
        else:
            how = f"on the {self.device}"
            how += f" in {format_seconds(self.seconds)}" if self.seconds is not None else ""
        return f"{self._name}, {how}: {tally(self.findings)}"

    def _shown_output(self) -> list[str]:
        return shorten_output(self.output, _MOST_LINES)

    def __repr__(self) -> str:
        lines = [self._title(), *as_text(self.findings)]
        if self.output:
            lines += ["Output:", *(f"  {line}" for line in self._shown_output())]
        return "\n".join(lines)

    def _illustrate(self) -> list[Diagram]:
        """The pictures that a notebook shows: those of a finding, or else what was written."""
        if not (self._replay and self._arguments):
            return []
        if diagrams := illustrate(self.findings, [self._replay]):
            return diagrams
        is_about_writes = not self.findings or any(x.kind == "unwritten" for x in self.findings)
        return [self.draw()] if self.ok and is_about_writes and self._arguments.arrays else []

    def _repr_html_(self) -> str:
        body = as_html(self.findings)
        if self.output:
            body += preformatted("\n".join(self._shown_output()), is_boxed=True)
        return verdict(self.ok, self._title(), body + "".join(map(picture, self._illustrate())))
