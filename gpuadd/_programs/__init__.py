"""Whole CUDA programs: built by nvcc, and run with the simulator for their GPU."""

from gpuadd._programs.function_program import Called, FunctionProgram, UnknownFunctionError
from gpuadd._programs.result import ProgramRun
from gpuadd._programs.runner import run

__all__ = ["Called", "FunctionProgram", "ProgramRun", "UnknownFunctionError", "run"]
