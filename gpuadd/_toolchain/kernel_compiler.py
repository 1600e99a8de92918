"""Chooses the compiler for a Kernel's source: NVRTC, which is quick, or else nvcc."""

import re
import shutil
from collections.abc import Callable
from functools import partial

from gpuadd._errors import CompileError
from gpuadd._hardware.query import GPUInfo, is_too_old_for_cuda_13
from gpuadd._toolchain.device_code import compile_device_code, may_have_host_code
from gpuadd._toolchain.nvcc import find_toolkit_for
from gpuadd._toolchain.nvrtc import (
    SIMULATED_ARCH,
    SIMULATED_SM,
    Compiled,
    compile_source,
    is_unknown_name,
    name_architecture,
    require_nvrtc_for,
)
from gpuadd._toolchain.source import Source
from gpuadd._toolchain.toolkit import find_toolkit

# The errors that ptxas gives only for some GPUs. Each launch is checked against its own GPU later.
_DEPENDS_ON_GPU = re.compile(r"too much shared data|requires \.target")
# NVRTC's errors for host code, and for a header that it lacks.
_NEEDS_NVCC = re.compile(r"JIT mode|open source file|launch from __device__|namespace \"std\"")
_PYTORCH = re.compile(r'^\s*#\s*include\s*[<"]((?:torch|ATen|c10)/[\w/.]+)', re.MULTILINE)
_UNMARKED = "Mark a kernel __global__, and a function that it calls __device__."


def _and_assemble(compile: Callable[[str, str | None], Compiled], name: str | None) -> Compiled:
    """Compiles to PTX, and runs ptxas on that too, since only ptxas refuses some sources."""
    try:
        return compile(SIMULATED_SM, name)
    except CompileError as error:
        refusals = re.findall(r"^ptxas.*\berror +: (.*)", str(error), re.MULTILINE)
        if not (refusals and all(map(_DEPENDS_ON_GPU.search, refusals))):
            raise
    return compile(SIMULATED_ARCH, name)


def _may_suit_nvcc(source: Source, error: CompileError) -> bool:
    """Whether NVRTC may have refused host code or a header, and not a mistake."""
    if is_unknown_name(str(error)) or re.search("^ptxas", str(error), re.MULTILINE):
        return False
    return may_have_host_code(source) or bool(_NEEDS_NVCC.search(str(error)))


def _lacking_nvcc(error: CompileError) -> CompileError:
    """Returns NVRTC's error, with what to install if nvcc might take the source."""
    if not _NEEDS_NVCC.search(str(error)):
        return error
    unmarked = f"{_UNMARKED}\n" if "without execution space annotations" in str(error) else ""
    return CompileError(
        f"{error}\n{unmarked}Host code and C++'s headers need g++, and nvcc from a toolkit or the "
        "extra: pip install 'gpuadd[programs]'"
    )


def compile_for_simulator(source: Source, name: str | None) -> Compiled:
    """Compiles with NVRTC, or with nvcc if NVRTC refuses what may be host code or a header."""
    try:
        return _and_assemble(partial(compile_source, source), name)
    except CompileError as error:
        if not _may_suit_nvcc(source, error):
            raise
        refusal = error
    if header := _PYTORCH.search(source.text):
        raise CompileError(
            f"the source includes {header[1]}, and gpuadd does not take PyTorch extensions. Give "
            "Kernel a file that has only the kernel, with pointers in place of tensors"
        )
    try:
        toolkit = find_toolkit()
    except ImportError:
        toolkit = None
    if not (toolkit and shutil.which("g++")):
        raise _lacking_nvcc(refusal)
    return _and_assemble(partial(compile_device_code, toolkit, source), name)


def compile_again(first: Compiled, source: Source, name: str | None) -> Compiled:
    """Compiles to PTX, with the compiler that made `first`."""
    if first.toolkit:
        return compile_device_code(first.toolkit, source, SIMULATED_ARCH, name)
    return compile_source(source.with_options(*first.added_options), SIMULATED_ARCH, name)


def compile_for_gpu(first: Compiled, source: Source, name: str | None, gpu: GPUInfo) -> Compiled:
    """Compiles to machine code, since a driver cannot load PTX from a newer compiler."""
    arch = name_architecture(gpu)
    if first.toolkit:
        return compile_device_code(find_toolkit_for(gpu), source, arch, name)
    if is_too_old_for_cuda_13(gpu):  # an old driver is no obstacle to compiling
        require_nvrtc_for(gpu)
    return compile_source(source.with_options(*first.added_options), arch, name)
