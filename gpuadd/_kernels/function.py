"""Compiles one kernel of a source with NVRTC: to PTX at once, and for a GPU when that is needed."""

import re
import uuid
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gpuadd._device_model.module import Function, Module
from gpuadd._errors import CompileError
from gpuadd._hardware.measuring import Array
from gpuadd._hardware.query import GPUInfo, is_too_old_for_cuda_13
from gpuadd._toolchain.nvrtc import (
    SIMULATED_ARCH,
    Compiled,
    compile_source,
    require_nvrtc_for,
)
from gpuadd._toolchain.parameters import demangle, split_signature
from gpuadd._toolchain.source import Source

# What ptxas refuses for one GPU, and may allow for another. A launch is checked against its own.
_DEPENDS_ON_GPU = re.compile(r"too much shared data|requires \.target")


class Cubin(NamedTuple):
    key: str  # unique, so that each Kernel is loaded with its own __device__ variables
    image: bytes
    symbol: str
    report: str  # from ptxas


def kernel_names(compiled: Compiled) -> list[str]:
    return sorted(split_signature(demangle(x))[0] if x[:2] == "_Z" else x for x in compiled.kernels)


def _how_to_name(source: Source, compiled: Compiled) -> str:
    names = kernel_names(compiled)
    templates = source.templates
    advice = []
    if len(set(names)) < len(names):
        advice.append("Overloaded kernels cannot be told apart, so give each a name of its own")
    elif names:
        advice.append(f"Pick a kernel with name=, from {', '.join(map(repr, names))}")
    if templates:
        advice.append(f'A template needs all its arguments, as in name="{templates[0]}<float>"')
    return ". ".join(advice) or "A kernel is a function marked __global__"


def _only_kernel(source: Source, compiled: Compiled) -> str:
    if len(compiled.kernels) != 1:
        count = "several kernels" if compiled.kernels else "no kernel to launch"
        raise CompileError(f"the source has {count}. {_how_to_name(source, compiled)}")
    return kernel_names(compiled)[0]


def _compile_and_assemble(source: Source, name: str | None) -> Compiled:
    """Compiles to PTX, and runs ptxas on that too, since only ptxas refuses some sources."""
    try:
        return compile_source(source, SIMULATED_ARCH.replace("compute", "sm"), name)
    except CompileError as error:
        refusals = re.findall(r"^ptxas.*\berror +: (.*)", str(error), re.MULTILINE)
        if not (refusals and all(map(_DEPENDS_ON_GPU.search, refusals))):
            raise
    return compile_source(source, SIMULATED_ARCH, name)


def _compile_named(source: Source, name: str | None) -> Compiled:
    try:
        return _compile_and_assemble(source, name)
    except CompileError as error:
        if not str(error).startswith("__nv_name_map"):  # NVRTC failed to look the name up
            raise
    advice = _how_to_name(source, compile_source(source, SIMULATED_ARCH, None))
    raise CompileError(f"the source has no one kernel named {name!r}. {advice}")


def _symbol_in(compiled: Compiled) -> str:
    return (compiled.mangled or compiled.kernels)[0]


class KernelFunction(Function):
    def __init__(self, source: Source, name: str | None, compiled: Compiled | None = None) -> None:
        compiled = compiled or _compile_named(source, name)
        shown = name or _only_kernel(source, compiled)
        if not name and compiled.kernels == [shown]:  # extern "C" has no types in its symbol
            name = shown
            compiled = compile_source(source, SIMULATED_ARCH, name)
        if (symbol := _symbol_in(compiled)) not in compiled.kernels:
            raise CompileError(f"{name} is not a kernel, which is a function marked __global__")

        # With a name, the types are in the second symbol: gpuadd_types<void (float*, int)>()
        signature = demangle(compiled.mangled[1])[:-3].strip() if name else demangle(symbol)
        source_map = compiled.map_source(source)
        module = Module(compiled.ptx, source_map)
        super().__init__(module, symbol, shown, split_signature(signature)[1])
        self.source, self.warnings = source, compiled.locate_warnings(source_map)
        self._expression = name
        self._cubins: dict[str, Cubin] = {}
        self._first_values = module.data.copy()

    def has_first_values(self, variables: Array) -> bool:
        return np.array_equal(variables, self._first_values)

    @cached_property
    def unoptimised(self) -> "KernelFunction | None":
        """The same kernel, built with -G. Some inline PTX compiles only with the optimiser."""
        if {"-G", "--device-debug"}.intersection(self.source.options):
            return None
        source = replace(self.source, options=(*self.source.options, "-G"))
        try:
            compiled = compile_source(source, SIMULATED_ARCH, self._expression)
        except CompileError:
            return None
        return KernelFunction(source, self._expression, compiled)

    def assemble(self, gpu: GPUInfo) -> str:
        return self.cubin(gpu).report

    def cubin(self, gpu: GPUInfo) -> Cubin:
        """Compiles to machine code, since a driver cannot load PTX from a newer compiler."""
        arch = "sm_{}{}".format(*gpu.compute_capability or ())
        if arch not in self._cubins:
            if is_too_old_for_cuda_13(gpu):  # an old driver does not stop the compilation
                require_nvrtc_for(gpu)
            compiled = compile_source(self.source, arch, self._expression)
            self._cubins[arch] = Cubin(
                uuid.uuid4().hex, compiled.cubin, _symbol_in(compiled), compiled.log
            )
        return self._cubins[arch]
