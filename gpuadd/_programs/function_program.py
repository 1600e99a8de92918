"""A program that calls one function of the user's, with arrays and numbers from Python.

Each call is a new process, whose main is in cudart/host_function.c.
"""

import dataclasses
import os
import re
import shutil
import struct
import weakref
from collections.abc import Collection, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple

import numpy as np

from gpuadd._diagnostics.findings import Finding
from gpuadd._errors import CompileError
from gpuadd._hardware.measuring import Array, bytes_of
from gpuadd._hardware.query import GPUInfo, why_cuda_12
from gpuadd._programs.build import Build
from gpuadd._programs.result import ProgramRun
from gpuadd._programs.runner import Runner
from gpuadd._toolchain.nvrtc import NAME_FILE, is_unknown_name
from gpuadd._toolchain.parameters import demangle, split_at_commas
from gpuadd._toolchain.source import Source

# The C++ that is appended to the user's source, to call its function. The mangled name of
# gpuadd_call's instance then gives the types of the function's parameters.
_CALLER = """
#line 1 "FILE"
#include <utility>
template <typename Result, typename... Types, size_t... i>
void gpuadd_unpack(Result (*function)(Types...), void *const *values, std::index_sequence<i...>)
{
    (void)function(*(std::decay_t<Types> *)values[i]...);
}
template <typename Result, typename... Types>
__attribute__((noipa)) void gpuadd_call(Result (*function)(Types...), void *const *values)
{
    gpuadd_unpack(function, values, std::index_sequence_for<Types...>());
}
extern "C" void gpuadd_call_function(void *const *values) { gpuadd_call(NAME, values); }
"""


class UnknownFunctionError(Exception):
    """The source compiles, but the name is not that of one host function."""


class Called(NamedTuple):
    run: ProgramRun
    has_results: bool  # whether the function returned, so that the arrays have its results
    copies: set[bytes]  # the bytes of each copy that it made from the device


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked child must leave it to its parent
        shutil.rmtree(folder, ignore_errors=True)


def _pack(
    arrays: Collection[Array], values: Sequence[bytes | int], is_on_device: bool
) -> list[bytes]:
    """Returns the parts of the file that cudart/host_function.c reads."""
    number = struct.Struct("q").pack
    parts = [number(is_on_device), number(len(arrays))]
    for array in arrays:
        parts += [number(array.nbytes), array.tobytes()]
    parts.append(number(len(values)))
    for x in values:
        parts += [number(x)] if isinstance(x, int) else [number(-1), number(len(x)), x]
    return parts


class FunctionProgram:
    """The compiled program for one function.

    `types` has the types of the function's parameters, and `code` the text of its files.
    """

    def __init__(self, source: Source, name: str, is_on_device: bool) -> None:
        self._source, self._name = source.with_options("-Xlinker=--wrap=main"), name
        self._is_on_device = is_on_device
        self._folder = Path(mkdtemp(prefix="gpuadd-"))
        weakref.finalize(self, _remove, self._folder, os.getpid())
        self._builds: dict[bool, Build] = {}  # by whether the GPU needs CUDA 12

        try:
            executable = self._find_build(None).for_simulator
        except CompileError as error:
            if is_unknown_name(str(error)):
                raise UnknownFunctionError from None
            raise
        (symbol,) = set(re.findall(rb"\0(_Z11gpuadd_callI\w+)\0", executable.path.read_bytes()))
        _, *types = split_at_commas(demangle(symbol.decode()).partition("<")[2], "([<", ")]>")
        self.types = list(filter(None, types))
        self.code = executable.host.source_map.code

    def _find_build(self, gpu: GPUInfo | None) -> Build:
        is_old = bool(gpu and gpu.present and why_cuda_12(gpu))
        if is_old not in self._builds:
            caller = _CALLER.replace("FILE", NAME_FILE).replace("NAME", self._name)
            folder = Path(mkdtemp(dir=self._folder))
            self._builds[is_old] = Build([self._source], folder, gpu, caller, ["host_function"])
        return self._builds[is_old]

    def call(
        self,
        arrays: dict[str, Array],
        values: Sequence[bytes | int],
        gpu: GPUInfo | None,
        timeout: float,
        profile: bool,
    ) -> Called:
        """Calls the function, and if it returns, gives the arrays their new contents.

        `arrays` are by name. Each of `values` is a parameter's bytes, or the number of its array.
        """
        with TemporaryDirectory(dir=self._folder) as folder:
            given, results = Path(folder, "arguments"), Path(folder, "results")
            with given.open("wb") as file:
                file.writelines(_pack(arrays.values(), values, self._is_on_device))
            runner = Runner([given, results], gpu, timeout, profiles=profile, arrays=arrays)
            run = runner.run_build(self._find_build(gpu))
            data = np.fromfile(results, np.uint8) if results.exists() else np.zeros(0)
        findings = self._reword(run.findings)
        copies = tuple(x for x in run.copies if x.line)  # the others are gpuadd's own
        run = dataclasses.replace(run, findings=findings, copies=copies, _name=self._name)
        if data.size != sum(x.nbytes for x in arrays.values()) + 1:
            return Called(self._as_cut_short(run), False, runner.copied)
        for array in arrays.values():
            contents, data = data[: array.nbytes], data[array.nbytes :]
            if array.flags.writeable:
                np.copyto(bytes_of(array), contents, where=bytes_of(array) != contents)
        return Called(run, True, runner.copied)

    def _reword(self, findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
        """Drops findings about gpuadd's own copies, and suggests pointers="host" where it fits."""
        kept = tuple(x for x in findings if x.line or x.kind != "copy")
        if self._is_on_device and any(
            x.kind == "device-pointer" or (x.kind == "copy" and "device memory" in x.message)
            for x in kept
        ):
            fact = f"{self._name} was given pointers to device memory."
            help = 'If it expects the host\'s, pass pointers="host", or in a cell --pointers host.'
            return *kept, Finding(kind="device-pointer", error=False, fact=fact, help=help)
        return kept

    def _as_cut_short(self, run: ProgramRun) -> ProgramRun:
        """Gives an error to a run whose function never returned, and drops its advice on leaks."""
        findings = [x for x in run.findings if x.kind not in ("leak", "unused")]
        if not any(x.error for x in findings):
            fact = f"The process ends before {self._name} gives its results, so no array changes."
            note = "The output may say why."
            findings.insert(0, Finding(kind="crash", error=True, fact=fact, notes=(note,)))
        return dataclasses.replace(run, findings=tuple(findings))
