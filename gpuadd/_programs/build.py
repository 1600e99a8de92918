"""Builds a program with nvcc in a temporary folder: for the simulator, or for a real GPU."""

import os
import re
import shutil
import time
from pathlib import Path
from typing import NamedTuple

from gpuadd._errors import CompileError
from gpuadd._hardware.query import GPUInfo
from gpuadd._programs.host import HostCode
from gpuadd._programs.process import Output, supervise
from gpuadd._toolchain.nvrtc import SIMULATED_ARCH
from gpuadd._toolchain.source import Source
from gpuadd._toolchain.source_map import list_files
from gpuadd._toolchain.toolkit import find_toolkit

_COMPILE_SECONDS = 300
_CUDART = Path(__file__).with_name("cudart")
_STEM = "gpuadd_main"  # of the file that nvcc is given, and so of those that it makes
_OURS_TO_CHOOSE = r"o|output-file|c|code|gencode|generate-code|rdc|dc|default-stream|l?cudart\w*"
_FLAGS = [
    "-Wno-deprecated-gpu-targets",
    "--no-device-link",
    "--cudadevrt=none",
    # Line tables, and every caller on the stack, let a finding name the host's line.
    "-Xcompiler=-g1,-fno-optimize-sibling-calls",
    # This keeps the host's addresses far from those of a null pointer's elements.
    "-Xcompiler=-fPIE,-pie",
    # A function that nothing calls is dropped, so the CUDA calls in it are not refused.
    "-Xcompiler=-ffunction-sections",
    "-Xlinker=--gc-sections",
    "-lpthread",
]


class Executable(NamedTuple):
    name: str  # for argv[0]
    path: Path
    host: HostCode
    log: str

    @property
    def warnings(self) -> list[tuple[int, str]]:
        """NVIDIA's compiler writes file(line), and the host's file:line:column."""
        warning = r"^(.+?)(?:\((\d+)\)|:(\d+):\d+): warning[^:]*: (.*)"
        found = re.findall(warning, self.log, re.MULTILINE)
        number = self.host.listing.number
        numbered = [(number(file, int(a or b)), text) for file, a, b, text in found]
        return [(line, text) for line, text in numbered if line]


def _why_not_linked(names: list[str]) -> str:
    if "main" in names:
        return "the source has no main(). A kernel by itself is for gpuadd.Kernel"
    if calls := [x for x in names if re.match(r"(__)?cu(da|blas|fft|rand|sparse|dnn)?[A-Z]", x)]:
        return (
            f"the program uses {', '.join(calls)}, which gpuadd does not simulate. "
            "For that, build it with nvcc, and run it on a GPU"
        )
    return f"the program uses {', '.join(names)}, which it never defines"


class Build:
    def __init__(self, source: Source, folder: Path, gpu: GPUInfo | None) -> None:
        for option in source.options:
            if re.fullmatch(rf"--?({_OURS_TO_CHOOSE})(=.*)?|.*\.cu", option):
                raise ValueError(
                    f"{option} cannot be an option: gpuadd builds one source, and chooses its "
                    "target and runtime. The source may #include other .cu files"
                )
        self.source, self.folder, self.toolkit = source, folder, find_toolkit(gpu)
        if not shutil.which("addr2line"):
            raise OSError("a whole program needs g++ and binutils, and addr2line was not found")
        self._main = source.path or Path("program.cu")
        self.name = self._main.name
        # A library that is preloaded for Python, such as an allocator, is not meant for these.
        self.environment = {k: v for k, v in os.environ.items() if k != "LD_PRELOAD"}

        # nvcc passes its file's name through a shell, so the user's is only included.
        text = _include(source.path) if source.path else f'#line 1 "{self.name}"\n{source.text}\n'
        self._file(".cu").write_text(text, "utf-8", "surrogateescape")

    def for_simulator(self) -> Executable:
        target = f"-gencode=arch={SIMULATED_ARCH},code={SIMULATED_ARCH}"
        return self._link(sorted(_CUDART.glob("*.c")), target, "-lineinfo", "--cudart=none")

    def for_gpu(self, gpu: GPUInfo) -> Executable:
        """Machine code, since a driver cannot load PTX from a compiler newer than itself."""
        target = "-gencode=arch=compute_{0}{1},code=sm_{0}{1}".format(*gpu.compute_capability or ())
        # In the extra, an nvcc of CUDA 13.0 looks for cudart in lib64, though it is in lib.
        libraries = self.toolkit.nvcc.resolve().parents[1] / "lib"
        return self._link([_CUDART / "process.c"], target, f"-L{libraries}")

    def read(self, suffix: str) -> str:
        """One of the files that nvcc has made on its way."""
        return self._file(suffix).read_text("utf-8", "surrogateescape")

    def assemble(self, gpu: GPUInfo) -> str:
        """Gives the assembler's report on each kernel."""
        arch = "-arch=sm_{}{}".format(*gpu.compute_capability or ())
        return self._nvcc(
            arch, "-cubin", "-Xptxas=-v", self._file(".ptx"), "-o", self._file(".cubin")
        )

    def _file(self, suffix: str) -> Path:
        return self.folder / f"{_STEM}{suffix}"

    def _link(self, runtime: list[Path], *flags: str) -> Executable:
        # The runtime is compiled apart, so that the user's options do not reach it.
        gathered, compiled = self.folder / "cudart.c", self.folder / "cudart.o"
        gathered.write_text("".join(map(_include, runtime)), "utf-8", "surrogateescape")
        self._nvcc("-c", "-D_GNU_SOURCE", "-Xcompiler=-std=c11,-fPIE", gathered, "-o", compiled)

        headers = [] if self.source.path else ["-Xcompiler=-iquote."]
        ours = [*_FLAGS, *flags, *headers, "--keep", f"--keep-dir={self.folder}"]
        log = self._nvcc(
            *ours, self._file(".cu"), compiled, *self.source.options, "-o", self._file("")
        )
        listing = list_files(self.source, self._main, self._file(".cpp4.ii").read_bytes())
        return Executable(self._main.stem, self._file(""), HostCode(self._file(""), listing), log)

    def _nvcc(self, *arguments: str | Path) -> str:
        output = Output()
        environment = self.environment | {"TMPDIR": str(self.folder), "LC_ALL": "C"}
        deadline = time.monotonic() + _COMPILE_SECONDS
        ending = supervise([self.toolkit.nvcc, *arguments], output, deadline, env=environment)
        if ending.is_late:
            raise CompileError(f"nvcc had not built {self.name} after {_COMPILE_SECONDS} s")
        if ending.status and not shutil.which("g++"):
            raise OSError(f"nvcc needs g++, which was not found: {str(output).strip()}")
        if ending.status:
            raise CompileError(self._tidy(str(output)))
        return str(output)

    def _tidy(self, log: str) -> str:
        """Leaves the user's own names in the message, and none of the temporary folder's."""
        if undefined := re.findall(r"undefined reference to [`'](.*)'", log):
            return _why_not_linked(list(dict.fromkeys(undefined)))
        ours = str(self._file(".cu"))
        log = re.sub(rf"(,\n +|In file included )from {re.escape(ours)}:1:\n", "\n", log)
        log = log.replace(ours, self.name)
        return (log.replace(f"{self._main.parent}/", "") if self.source.path else log).strip()


def _include(path: Path) -> str:
    if re.search(r'["\r\n]', str(path)):
        raise ValueError(f"the compiler cannot take a path with a quote or a line break: {path}")
    return f'#include "{path}"\n'
