"""Kernel: a user's own kernel, launched from Python in the simulator or on a GPU."""

from gpuadd._kernels.kernel import Kernel
from gpuadd._kernels.result import Run

__all__ = ["Kernel", "Run"]
