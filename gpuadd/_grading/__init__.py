"""Grades a user's own add, for `check` and for `sweep`."""

from gpuadd._grading.grader import check
from gpuadd._grading.report import Report
from gpuadd._grading.sweep import time_blocks

__all__ = ["Report", "check", "time_blocks"]
