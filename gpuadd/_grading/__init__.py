"""Grades a user's own add, for `check` and for `sweep`."""

from gpuadd._grading.blocks import time_blocks
from gpuadd._grading.grader import Report, check

__all__ = ["Report", "check", "time_blocks"]
