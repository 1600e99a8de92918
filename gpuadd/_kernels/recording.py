"""Lets `check` and `sweep` see the launches that a user's function makes."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from gpuadd._device_model.launch import Launch
from gpuadd._device_model.replay import Replay
from gpuadd._diagnostics.findings import Finding
from gpuadd._display.canvas import Diagram
from gpuadd._estimates.counters import Counters
from gpuadd._estimates.estimate import Estimate, estimate
from gpuadd._hardware.configuration import Configuration
from gpuadd._hardware.measuring import Array
from gpuadd._hardware.query import GPUInfo
from gpuadd._kernels.arguments import Arguments
from gpuadd._kernels.function import KernelFunction
from gpuadd._kernels.result import Run
from gpuadd._kernels.simulation import Simulation


class Deferred(NamedTuple):
    """A launch that has not run."""

    function: KernelFunction
    configuration: Configuration
    arguments: Arguments


class RecordedArray(NamedTuple):
    """An array that a launch was given, and what the launch did to it."""

    array: Array
    before: Array  # its bytes before the launch
    after: Array  # and after it
    is_used: bool  # whether any thread read or wrote it
    is_written: Array  # for each element, in flat order, whether a thread wrote it


@dataclass(frozen=True, kw_only=True)
class Simulated:
    """All that `check` knows of a launch that has run in the simulator.

    A HostFunction's call ends with one more of these, which has no launch. It has the call's
    findings, and the results that the function has copied into its arrays.
    """

    arrays: list[RecordedArray]
    has_finished: bool  # false if a kernel was stopped, which leaves its result incomplete
    counters: Counters
    draw: Callable[..., Diagram]  # as Run.draw, for one of `arrays`
    replay: Replay | None = None  # its `with_writers` is ready, so a picture runs nothing again
    findings: tuple[Finding, ...] = ()
    is_in_program: bool = False  # whether it comes from a HostFunction, and not from a Kernel
    numbers: list[object] = field(default_factory=list)  # the other arguments
    # The bytes of the __constant__ and __device__ variables, before the launch.
    variables: Array = field(default_factory=lambda: np.zeros(0, np.uint8))
    ptx: str = ""
    configurations: list[Configuration] = field(default_factory=list)
    estimate: Callable[[GPUInfo], Estimate] | None = None
    most_for_a_thread: Callable[[], int] = lambda: 0  # the most elements that one thread wrote

    @classmethod
    def of_launch(cls, launch: Launch, replay: Replay, **fields: Any) -> Self:
        """Makes the record of a launch, which must have run with counts_writers."""
        return cls(
            replay=replay,
            has_finished=launch.has_finished,
            variables=replay.variables,
            ptx=launch.function.module.ptx,
            configurations=[launch.configuration],
            estimate=partial(estimate, replay),
            most_for_a_thread=partial(_most_for_a_thread, launch),
            **fields,
        )

    @classmethod
    def of(cls, run: Run, arguments: Arguments, simulation: Simulation) -> Self:
        launch, arrays = simulation.launch, []
        for i, (array, before) in enumerate(zip(arguments.arrays, simulation.inputs, strict=True)):
            allocation = launch.memory.allocations[i]
            after, is_written = before, np.zeros(array.size, bool)
            if launch.has_written(allocation):
                after, is_written = allocation.data.copy(), launch.writers(allocation).counts > 0
                if allocation.record_bytes:
                    by_record = launch.written_bytes(allocation).reshape(array.size, -1)
                    is_written = np.asarray(by_record.any(axis=1))
            arrays.append(RecordedArray(array, before, after, i in launch.used, is_written.ravel()))
        given = zip(launch.function.parameters, arguments.given, strict=True)
        numbers = [x for parameter, x in given if not parameter.is_pointer]
        return cls.of_launch(
            launch,
            simulation.replay,
            arrays=arrays,
            numbers=numbers,
            findings=run.findings,
            counters=run.counters,
            draw=run.draw,
        )


def _most_for_a_thread(launch: Launch) -> int:
    written = filter(launch.has_written, launch.memory.allocations)
    lasts = (launch.writers(allocation).last for allocation in written)
    return max((int(np.unique(x[x >= 0], return_counts=True)[1].max()) for x in lasts), default=0)


@dataclass
class Recording:
    """Collects the launches that are made during `call`.

    With `defers`, they do not run. They are only noted, to be timed on a GPU afterwards.
    `last_seen` is a copy of the `watched` array as it was after the last launch, if there was one.
    """

    gpu: GPUInfo | None  # the GPU for launches that name no device
    defers: bool = False
    watched: Array | None = None
    last_seen: Array | None = None
    simulated: list[Simulated] = field(default_factory=list)
    deferred: list[Deferred] = field(default_factory=list)

    def add(self, simulated: Simulated) -> None:
        self.simulated.append(simulated)
        if self.watched is not None:
            self.last_seen = self.watched.copy()

    def call(self, function: Callable[..., object], *arguments: object) -> None:
        token = current_recording.set(self)
        try:
            function(*arguments)
        finally:
            current_recording.reset(token)


current_recording: ContextVar[Recording | None] = ContextVar("recording", default=None)
