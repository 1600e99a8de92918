"""Grades a user's own kernel, for `check` and for `sweep`."""

from gpuadd._grading.grader import check
from gpuadd._grading.report import Report
from gpuadd._grading.sweep import estimate_blocks, time_blocks
from gpuadd._grading.textbook import estimate_textbook

__all__ = ["Report", "check", "estimate_blocks", "estimate_textbook", "time_blocks"]
