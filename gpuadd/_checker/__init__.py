"""A user's own kernels: compiling, simulating, explaining, grading and timing them."""

from gpuadd._checker.findings import Finding
from gpuadd._checker.grader import Report, check
from gpuadd._checker.kernel import Kernel
from gpuadd._checker.runs import Run

__all__ = ["Finding", "Kernel", "Report", "Run", "check"]
