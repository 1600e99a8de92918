"""Lets `check` and `sweep` see the launches that a user's function makes."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from gpuadd._device_model.launch import Launch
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


class Simulated(NamedTuple):
    """A launch that has run in the simulator.

    For each array, `inputs` has its bytes from before the launch, or None if no thread used it.
    `outputs` has those from after the launch, or None if no thread wrote it.
    """

    run: Run
    arguments: Arguments
    launch: Launch
    inputs: list[Array | None]
    outputs: list[Array | None]

    @classmethod
    def of(cls, run: Run, arguments: Arguments, simulation: Simulation) -> Self:
        launch = simulation.launch
        inputs = [x if i in launch.used else None for i, x in enumerate(simulation.inputs)]
        allocations = launch.memory.allocations
        outputs = [x.data.copy() if launch.has_written(x) else None for x in allocations]
        return cls(run, arguments, launch, inputs, outputs)


@dataclass
class Recording:
    """Collects the launches that are made during `call`.

    With `defers`, they do not run. They are only noted, to be timed on a GPU afterwards.
    """

    gpu: GPUInfo | None  # the GPU for launches that name no device
    defers: bool = False
    simulated: list[Simulated] = field(default_factory=list)
    deferred: list[Deferred] = field(default_factory=list)

    def call(self, function: Callable[..., object], *arguments: object) -> None:
        token = current.set(self)
        try:
            function(*arguments)
        finally:
            current.reset(token)


current: ContextVar[Recording | None] = ContextVar("recording", default=None)
