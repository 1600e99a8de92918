"""Lets `check` and `sweep` see the launches that a user's function makes."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

from gpuadd._hardware.configuration import Configuration
from gpuadd._hardware.query import GPUInfo
from gpuadd._kernels.arguments import Arguments
from gpuadd._kernels.function import KernelFunction
from gpuadd._kernels.result import Run


class Deferred(NamedTuple):
    function: KernelFunction
    configuration: Configuration
    arguments: Arguments


@dataclass
class Recording:
    """While `defers`, a launch is only noted, to be timed afterwards on the GPU alone."""

    gpu: GPUInfo | None  # for launches that name no device
    defers: bool = False
    runs: list[Run] = field(default_factory=list)
    deferred: list[Deferred] = field(default_factory=list)

    def call(self, function: Callable[..., object], *arguments: object) -> None:
        token = current.set(self)
        try:
            function(*arguments)
        finally:
            current.reset(token)


current: ContextVar[Recording | None] = ContextVar("recording", default=None)
