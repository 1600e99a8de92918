"""Kernel: a user's own kernel, launched from Python in the simulator or on a GPU.

The other names here are what `check`, `sweep`, %%cuda and the course need of it.
"""

from gpuadd._kernels.estimating import defer_add, estimate_add, estimate_sequence
from gpuadd._kernels.function import kernel_names
from gpuadd._kernels.kernel import Kernel
from gpuadd._kernels.recording import Deferred, Recording, Simulated
from gpuadd._kernels.result import Run
from gpuadd._kernels.timing import (
    Add,
    Timed,
    WrongSumError,
    offset_within,
    time_adds,
    untouched_operands,
)

__all__ = [
    "Add",
    "Deferred",
    "Kernel",
    "Recording",
    "Run",
    "Simulated",
    "Timed",
    "WrongSumError",
    "defer_add",
    "estimate_add",
    "estimate_sequence",
    "kernel_names",
    "offset_within",
    "time_adds",
    "untouched_operands",
]
