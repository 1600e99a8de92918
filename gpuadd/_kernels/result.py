"""Run: what a launch of a user's kernel gives."""

import numbers
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gpuadd._diagnostics.access_trace import AccessTrace, trace_thread
from gpuadd._diagnostics.findings import Finding, as_html, as_text, shorten_output, tally
from gpuadd._diagnostics.pictures import draw_writes
from gpuadd._display.canvas import Diagram
from gpuadd._display.html import container, picture, preformatted
from gpuadd._display.tables import Table, format_seconds
from gpuadd._hardware.configuration import read_dims
from gpuadd._hardware.indexing import Dims
from gpuadd._hardware.measuring import Array
from gpuadd._kernels.arguments import is_same_memory
from gpuadd._kernels.simulation import Simulation
from gpuadd._pickling import Record
from gpuadd._tracebacks import hides_own_frames

_MOST_LINES = 40  # of the output, when a run is shown


@dataclass(frozen=True, kw_only=True)
class Requests(Record, module="gpuadd.records"):
    """The warps' requests to global memory, for one line, array and sort of access."""

    line: int
    argument: int | None  # None for a __device__ variable
    array: str
    access: Literal["read", "write"]
    requests: int
    sectors: int
    bytes: int


def count_requests(simulation: Simulation) -> tuple[Requests, ...]:
    return tuple(
        Requests(
            line=traffic.site.location,
            argument=memory.argument,
            array=memory.name,
            access="write" if traffic.site.is_write else "read",
            requests=traffic.requests,
            sectors=traffic.sectors,
            bytes=traffic.bytes,
        )
        for traffic in simulation.traffic
        if (memory := simulation.array_at(traffic.site))
    )


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Run(Table):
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
    _name: str
    _simulation: Simulation | None = None

    _NOT_PICKLED = ("_simulation",)

    @hides_own_frames
    def writes(self, array: Array | str | int) -> Array:
        """For each element of an argument, how many threads wrote it.

        Give the array itself, its parameter's name, or its position.
        """
        return np.asarray(self._simulated().writer_counts(self._find(array)))

    @hides_own_frames
    def thread(self, block: int | tuple[int, ...], thread: int | tuple[int, ...]) -> AccessTrace:
        """That thread's loads and stores, each with its `line`, `array`, `index` and `value`."""
        simulation = self._simulated()
        indexes = read_dims(block, "the block", 0), read_dims(thread, "the thread", 0)
        return trace_thread(simulation, simulation.configuration.number(*indexes))

    @hides_own_frames
    def draw(
        self,
        array: Array | str | int | None = None,
        *,
        by: Literal["writes", "block", "warp"] = "writes",
    ) -> Diagram:
        """A picture of an argument: how often each element was written, or by which block or warp.

        Left out, `array` is the first that was written wrongly, or else the last that was written.
        """
        if array is None:
            array = self._most_telling_array()
        if array is None:
            raise ValueError(f"{self.kernel} takes no array, so there is nothing to draw")
        return draw_writes(self._simulated(), self._find(array), by)

    def __bool__(self) -> bool:
        return self.ok

    def _simulated(self) -> Simulation:
        if not self._simulation:
            raise ValueError(
                "this Run has no simulation to look into: it was unpickled, or its launch is "
                "being timed on the GPU alone"
            )
        return self._simulation

    def _find(self, array: Any) -> int:
        simulation = self._simulated()
        arguments, parameters = simulation.arguments, simulation.function.parameters
        names = []
        for position, (value, given) in enumerate(
            zip(arguments.values, arguments.given, strict=True)
        ):
            if not isinstance(value, int):
                continue
            names.append(parameters[position].name)
            if isinstance(array, np.ndarray) and is_same_memory(array, given):
                return value
            if isinstance(array, str | numbers.Integral) and array in (names[-1], position):
                return value
        raise ValueError(f"that is not one of the launch's arrays, which are: {', '.join(names)}")

    def _most_telling_array(self) -> int | None:
        simulation = self._simulated()
        values = simulation.arguments.values
        arrays = [(i, value) for i, value in enumerate(values) if isinstance(value, int)][::-1]
        wrong = [x.argument for x in self.findings if x.error and x.access == "write"]
        written = [position for position, index in arrays if simulation.is_written(index)]
        candidates = [*wrong, *written, *(position for position, _ in arrays)]
        return next((position for position in candidates if position is not None), None)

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

    def _repr_html_(self) -> str:
        body = as_html(self.findings)
        if self.output:
            body += preformatted("\n".join(self._shown_output()), is_boxed=True)
        if self._simulation and self._simulation.arguments.arrays:
            body += picture(self.draw())
        return container(self._title(), body)
