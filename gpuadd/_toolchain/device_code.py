"""Compiles a source's device code with nvcc, which unlike NVRTC can read the host code beside it.

No host code is built or run. So a header that is not found counts as empty, and host code that has
an error is left out. If the device code needs either, it then fails to compile. But a missing
header could change an #if with no error, so -D or -U must then settle each macro that one tests.
"""

import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from gpuadd._errors import CompileError
from gpuadd._toolchain.cuda_12 import choose_cuda_12_flags
from gpuadd._toolchain.log import Remark
from gpuadd._toolchain.nvrtc import (
    NAME_FILE,
    SOURCE_FILE,
    Compiled,
    explain_errors,
    is_unknown_name,
)
from gpuadd._toolchain.preprocessed import Place, Preprocessed
from gpuadd._toolchain.source import Source, read_file
from gpuadd._toolchain.toolkit import Toolkit
from gpuadd._toolchain.tools import Tools

_MOST_ROUNDS = 8  # of leaving out host code. Each may break more host code, which used it.

# Code that looks a kernel up by name, as NVRTC's name expressions do. In the PTX, gpuadd_kernel's
# value is the kernel's symbol, and the symbol of gpuadd_types has the kernel's parameter types.
_LOOK_UP = """
#line 1 "{file}"
template <typename Function> __global__ void gpuadd_types() {{}}
template __global__ void gpuadd_types<decltype({name})>();
__device__ decltype({name}) *gpuadd_kernel = {name};
"""
_KERNEL_VARIABLE = re.compile(r"^.*\.u64 gpuadd_kernel = ([\w$]+);$", re.MULTILINE)

_ERROR = re.compile(r"^(.+)\((\d+)\): error[^:]*: (.*)((?:\n .*)*)", re.MULTILINE)
_MISSING = re.compile(r"^(.+):(\d+):\d+: fatal error: (.+): No such file.*", re.MULTILINE)
_INCLUDE_GUARD = re.compile(r"#\s*ifndef\s+(\w+)\s*#\s*define\s+\1[ \t]*$", re.MULTILINE)
_CPP_20 = re.compile(r'"(concept|requires|consteval)" is undefined|"std" has no member "span"')


class _FailureError(Exception):
    """nvcc has failed. The message is its log."""


def may_have_host_code(source: Source) -> bool:
    """Whether the source launches a kernel, or includes a header."""
    return bool(re.search(r"<<<|#\s*include", source.code))


def _find_errors(log: str) -> set[Place]:
    """Returns the place of each error, and of each use of a template that led to one."""
    places = set()
    for file, line, _, details in _ERROR.findall(log):
        uses = re.findall(r"at line (\d+) of (.+)", details)
        places |= {(Path(x.strip()).name, int(n)) for n, x in [(line, file), *uses]}
    return places


class _Compilation:
    """One compilation, which has a temporary folder for its files."""

    def __init__(self, toolkit: Toolkit, source: Source, folder: Path) -> None:
        self._toolkit, self._source, self._folder = toolkit, source, folder
        self._options, self._tools = list(source.options), Tools(folder, _FailureError)
        self._missing: list[re.Match[str]] = []  # the error for each header that was not found
        self._host_error: re.Match[str] | None = None  # the first one
        # The folders of the source and of the empty headers. They lie deep, so that a header's
        # name that starts with "../" does not lead out of the temporary folder.
        self._files, self._empty = folder / "files/1/2/3/4", folder / "empty/1/2/3/4"
        self._files.mkdir(parents=True)
        self._empty.mkdir(parents=True)

    def compile(self, arch: str, name: str | None) -> Compiled:
        text = f'#line 1 "{SOURCE_FILE}"\n{self._source.text}\n'
        text += _LOOK_UP.format(file=NAME_FILE, name=name) if name else ""
        self._file(".cu").write_text(text, "utf-8", "replace")
        headers, log = self._compile_to_ptx(f"-arch={arch.replace('sm', 'compute')}")
        if self._missing:
            self._refuse_conditions(headers)
        ptx = self._file(".ptx").read_text("utf-8", "replace")
        mangled = _KERNEL_VARIABLE.findall(ptx) + re.findall(r"\.entry (_Z12gpuadd_types\w+)", ptx)
        ptx = _KERNEL_VARIABLE.sub("", ptx)
        compiled = Compiled(ptx, b"", log, mangled, headers, self._omissions(), self._toolkit)
        kernels = [x for x in compiled.kernels if not name or x in mangled[:1]]
        if arch.startswith("compute") or not kernels:
            return compiled
        self._file(".ptx").write_text(ptx, "utf-8")
        # Only the kernels that may be launched are assembled, since Thrust's take many seconds.
        entries = (f"-Xptxas=--entry={x}" for x in kernels)
        log += self._run(".ptx", ".cubin", f"-arch={arch}", "-cubin", "-Xptxas=-v", *entries)
        return compiled._replace(cubin=self._file(".cubin").read_bytes(), log=log)

    def explain(self, log: str) -> CompileError:
        if not is_unknown_name(log):
            log = "\n".join([*(x[0] for x in self._missing), log])
        log = log.replace(str(self._file(".cup")), SOURCE_FILE).replace(f"{self._files}/", "")
        return CompileError(explain_errors(log, self._source))

    def _refuse_conditions(self, headers: list[Path]) -> None:
        """Refuses a source that tests a macro which a missing header may have been meant to set."""
        files = self._source, *map(read_file, headers)
        code = _INCLUDE_GUARD.sub("", "\n".join(x.code for x in files))
        conditions = " ".join(re.findall(r"^\s*#\s*(?:el)?if(?:n?def)?\b(.*)", code, re.MULTILINE))
        # A name that starts with an underscore is the compiler's own.
        for macro in re.findall(r"\b(?!defined\b)[A-Za-z]\w*", conditions):
            if not any(re.match(rf"-[DU]{macro}\b", x) for x in self._options):
                raise _FailureError(
                    f"That header may set {macro}, which the source tests. Name its folder with "
                    f"-I, or pass -D{macro}=VALUE or -U{macro}."
                )

    def _omissions(self) -> tuple[Remark, ...]:
        remarks = [
            Remark(x[1], int(x[2]), f"{x[3]} was not found, so the kernel is compiled without it")
            for x in self._missing
        ]
        if error := self._host_error:
            text = f"host code is left out, since it has errors. The first is: {error[3]}"
            remarks.append(Remark(error[1], int(error[2]), text))
        return tuple(remarks)

    def _file(self, suffix: str) -> Path:
        return (self._files / SOURCE_FILE).with_suffix(suffix)

    def _preprocess(self, target: str) -> Preprocessed:
        # nvcc passes its options through a shell, so g++ reads these folders' names from a file.
        beside = self._source.path.parent if self._source.path else Path()
        folders = (re.sub(r"\W", r"\\\g<0>", str(x)) for x in (beside, self._empty))
        self._file(".txt").write_bytes(os.fsencode("-iquote {} -idirafter {}".format(*folders)))
        flags = *choose_cuda_12_flags(self._toolkit), f'-Xcompiler="@{self._file(".txt")}"'
        while True:
            try:
                self._run(".cu", ".cup", target, "-E", *flags)
                return Preprocessed(self._file(".cup").read_text("utf-8", "replace"))
            except _FailureError as failure:
                if not ((missing := _MISSING.search(str(failure))) and self._supply(missing[3])):
                    raise
                self._missing.append(missing)

    def _supply(self, header: str) -> bool:
        """Makes an empty header of that name, and returns whether that was possible."""
        path = (self._empty / header).resolve()
        if path.exists() or not path.is_relative_to(self._folder / "empty"):
            return False
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        return True

    def _compile_to_ptx(self, target: str) -> tuple[list[Path], str]:
        """Returns the user's headers, and the log."""
        code: Preprocessed | None = self._preprocess(target)
        logs: list[str] = []
        while code and len(logs) < _MOST_ROUNDS:
            self._file(".cup").write_text(code.text, "utf-8")
            try:
                log = self._run(".cup", ".ptx", target, "-ptx", "-lineinfo")
            except _FailureError as failure:
                logs.append(str(failure))
            else:
                self._host_error = _ERROR.search("".join(logs))
                return [x for x in code.headers if not x.is_relative_to(self._folder)], log
            if _CPP_20.search(logs[-1]) and not any("-std" in x for x in self._options):
                self._options.append("-std=c++20")
                return self._compile_to_ptx(target)
            if not may_have_host_code(self._source):  # so the error is the user's to mend
                break
            code = code.without_host_code_at(_find_errors(logs[-1]))
        # The later errors may come only from what was left out.
        raise _FailureError(logs[-1] if is_unknown_name(logs[-1]) else logs[0])

    def _run(self, source: str, output: str, *flags: str) -> str:
        """Runs nvcc from the file with one suffix to that with another, and returns its log."""
        files = self._file(source), "-o", self._file(output)
        flags = "-Wno-deprecated-gpu-targets", *flags, *self._options
        return self._tools.run(self._toolkit.nvcc, *flags, *files)


def compile_device_code(toolkit: Toolkit, source: Source, arch: str, name: str | None) -> Compiled:
    """Compiles a source for that architecture. The result is as from NVRTC's `compile_source`."""
    with TemporaryDirectory(prefix="gpuadd-") as folder:
        compilation = _Compilation(toolkit, source, Path(folder).resolve())
        try:
            return compilation.compile(arch, name)
        except _FailureError as failure:
            raise compilation.explain(str(failure)) from None
