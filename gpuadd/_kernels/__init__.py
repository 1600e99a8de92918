"""Kernel: a user's own kernel, launched from Python in the simulator or on a GPU.

The other names here are what `check`, `sweep`, HostFunction and %%cuda need of it.
"""

from gpuadd._kernels.arguments import bind_plain
from gpuadd._kernels.estimating import estimate_add, estimate_sequence
from gpuadd._kernels.function import kernel_names
from gpuadd._kernels.kernel import Kernel
from gpuadd._kernels.recording import (
    Deferred,
    RecordedArray,
    Recording,
    Simulated,
    current_recording,
)
from gpuadd._kernels.result import Run
from gpuadd._kernels.timing import Add, WrongSumError, defer_add, offset_within, time_adds

__all__ = [
    "Add",
    "Deferred",
    "Kernel",
    "RecordedArray",
    "Recording",
    "Run",
    "Simulated",
    "WrongSumError",
    "bind_plain",
    "current_recording",
    "defer_add",
    "estimate_add",
    "estimate_sequence",
    "kernel_names",
    "offset_within",
    "time_adds",
]
