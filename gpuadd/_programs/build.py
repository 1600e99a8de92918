"""Builds a program with nvcc in a temporary folder: for the simulator, or for a real GPU.

For the simulator, it is an ordinary executable that holds its PTX and needs libcudart.so. It gets
gpuadd's stand-in for that library, which is built here from the C in cudart/.
"""

import os
import re
import shutil
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from gpuadd._errors import CompileError
from gpuadd._hardware.query import GPUInfo, default_gpu
from gpuadd._programs.build_errors import explain_failure, refuse_library_calls
from gpuadd._programs.hooks import choose_hook_flags, list_imports
from gpuadd._programs.host import HostCode
from gpuadd._programs.process import Output, supervise
from gpuadd._toolchain.cuda_12 import choose_cuda_12_flags
from gpuadd._toolchain.nvcc import find_toolkit_for
from gpuadd._toolchain.nvrtc import SIMULATED_ARCH
from gpuadd._toolchain.source import Source
from gpuadd._toolchain.source_map import Location, SourceMap
from gpuadd._toolchain.toolkit import Toolkit


def _architecture(gpu: GPUInfo) -> str:
    return "sm_{}{}".format(*gpu.compute_capability or ())


_COMPILE_SECONDS = 300
_CUDART = Path(__file__).with_name("cudart")
_STEM = "gpuadd_main"  # the name of the executable, and of the source that nvcc is given
_OURS_TO_CHOOSE = r"o|output-file|c|code|gencode|generate-code|rdc|dc|l?cudart\w*"
_LINKED_FILE = re.compile(r"[^-].*\.(a|c|cc|cpp|o|so)")
_PROGRAM_FLAGS = [
    "-Wno-deprecated-gpu-targets",
    "--no-device-link",
    "--cudadevrt=none",
    # Line tables, and every caller on the stack, let a finding name the host's line. The rest of
    # the debugging information has the sizes of the host's arrays.
    "-Xcompiler=-gdwarf-4,-fno-optimize-sibling-calls",
    # A position-independent executable lies far above the elements of a null pointer.
    "-Xcompiler=-fPIE,-pie",
    # A function that nothing calls is dropped, so the CUDA calls in it are not refused.
    "-Xcompiler=-ffunction-sections",
    "-Xlinker=--gc-sections",
]
_SIMULATOR_FLAGS = [
    f"-gencode=arch={SIMULATED_ARCH},code={SIMULATED_ARCH}",
    # The machine code is never run. But the assembler refuses some programs that the compiler
    # accepts, and its report has each kernel's registers.
    f"-gencode=arch={SIMULATED_ARCH},code={_architecture(default_gpu())}",
    "-Xptxas=-v",
    "-lineinfo",
    "--no-compress",
    "--cudart=shared",
    "-lcudart",  # ahead of libpthread, which has some of the functions of cudart/libc.c
    # This lets LD_LIBRARY_PATH override a path to NVIDIA's library, which conda's g++ builds in.
    "-Xlinker=--enable-new-dtags",
]
_STAND_IN_FLAGS = ["--shared", "--no-device-link", "--cudadevrt=none", "--cudart=none"]
_C_FLAGS = [
    "-D_GNU_SOURCE",
    "-U_FORTIFY_SOURCE",
    "-Xcompiler=-std=c11,-fPIC,-ftls-model=initial-exec",
]
_PER_THREAD = "CUDA_API_PER_THREAD_DEFAULT_STREAM"

# What has been compiled from cudart/, by toolkit, name and macros, so that a process does it once.
_compiled: dict[tuple[Toolkit, str, tuple[str, ...]], bytes] = {}


@dataclass(frozen=True)
class Executable:
    name: str  # for argv[0]
    path: Path
    environment: dict[str, str]  # the environment variables that it runs with
    host: HostCode
    log: str  # what the compilers printed

    @property
    def warnings(self) -> list[tuple[Location, str]]:
        """The location and text of each of the compilers' warnings."""
        # NVIDIA's compiler writes file(line), and the host's compiler file:line:column.
        warning = r"^(.+?)(?:\((\d+)\)|:(\d+):\d+): warning[^:]*: (.*)"
        found = re.findall(warning, self.log, re.MULTILINE)
        locate = self.host.source_map.locate
        return [(locate(file, int(a or b)), text) for file, a, b, text in found]

    def mangle(self, kernel: str) -> str:
        """Returns a kernel's symbol with its parameters' types, which extern "C" leaves out."""
        if kernel.startswith("_Z"):
            return kernel
        prefix = f"_Z{len(kernel)}{kernel}"
        return next((x for x in self._stub_names if x.startswith(prefix)), kernel)

    @cached_property
    def _stub_names(self) -> list[str]:
        """The kernels' mangled names, which nvcc puts in the names of their host stubs.

        A stub's name is mangled in turn, so it stands in the symbol table after its length.
        """
        found = re.findall(rb"_Z[LZ]?(\d+)(__device_stub_\w+)", self.path.read_bytes())
        return [name[: int(size)].decode().removeprefix("__device_stub_") for size, name in found]


class Build:
    def __init__(self, source: Source, folder: Path, gpu: GPUInfo | None) -> None:
        for option in source.options:
            if re.fullmatch(rf"--?({_OURS_TO_CHOOSE})(=.*)?|.*\.cu", option):
                raise ValueError(
                    f"{option} cannot be an option: gpuadd builds one source, and chooses its "
                    "target and runtime. The source may #include other .cu files"
                )
        self.source, self.folder, self.toolkit = source, folder, find_toolkit_for(gpu)
        if not shutil.which("addr2line"):
            raise OSError("a whole program needs g++ and binutils, and addr2line was not found")
        self._main = source.path or Path("program.cu")
        self.name = self._main.name
        # A library that is preloaded for Python, such as an allocator, must not reach the program.
        self._environment = {k: v for k, v in os.environ.items() if k != "LD_PRELOAD"}

        # nvcc passes its file's name through a shell, so it gets a file that includes the user's.
        text = _include(source.path) if source.path else f'#line 1 "{self.name}"\n{source.text}\n'
        self._file(".cu").write_text(text, "utf-8", "surrogateescape")

    def for_simulator(self) -> Executable:
        """Builds for the simulator. A CUDA call that the stand-in library lacks fails to link."""
        self._build_stand_in()
        flags = choose_hook_flags(self.source.code)
        executable = self._build_simulated(flags)
        # Only a build shows what the headers hold, and that may call for other flags.
        needed = choose_hook_flags(executable.host.source_map.code, list_imports(executable.path))
        if needed != flags:
            executable = self._build_simulated(needed)
        refuse_library_calls(executable.path)
        return executable

    def for_gpu(self, gpu: GPUInfo) -> Executable:
        """Builds machine code, since a driver cannot load PTX from a compiler newer than itself."""
        target = "-gencode=arch=compute_{0}{1},code=sm_{0}{1}".format(*gpu.compute_capability or ())
        # The extra's nvcc of CUDA 13.0 looks for cudart in lib64, though it is in lib.
        libraries = self.toolkit.nvcc.resolve().parents[1] / "lib"
        crash_recorder = self._compile_c("process.o", [_CUDART / "process.c"], "-c")
        return self._build_program(self._environment, target, f"-L{libraries}", crash_recorder)

    def compile_unoptimised(self) -> str:
        """Returns the PTX that -G gives."""
        options = [x for x in self.source.options if not _LINKED_FILE.fullmatch(x)]
        self._compile_source(self._file(".ptx"), f"-arch={SIMULATED_ARCH}", "-ptx", "-G", *options)
        return self._file(".ptx").read_text("utf-8", "replace")

    def assemble(self, ptx: str, gpu: GPUInfo) -> str:
        """Returns ptxas's report on each kernel, which has its count of registers.

        It works in its own folder, since an estimate may call it after the build's is deleted.
        """
        with TemporaryDirectory(prefix="gpuadd-") as folder:
            path = Path(folder, f"{_STEM}.ptx")
            path.write_text(ptx, "utf-8")
            flags = f"-arch={_architecture(gpu)}", "-cubin", "-Xptxas=-v"
            return self._nvcc(*flags, path, "-o", path.with_suffix(".cubin"), folder=folder)

    def _file(self, suffix: str) -> Path:
        return self.folder / f"{_STEM}{suffix}"

    def _build_stand_in(self) -> None:
        name = f"libcudart.so.{self.toolkit.version}"
        # CUDA's calls get the symbol version that NVIDIA gives them, which is the library's name.
        # malloc and its relatives get none, so that they also match libc's versions.
        script = self.folder / "libcudart.map"
        script.write_text(f"{name} {{ global: cuda*; __cuda*; }};")
        flags = [
            *_STAND_IN_FLAGS,
            f"-Xlinker=-soname={name}",
            f'-Xlinker="--version-script={script}"',
        ]
        if re.search(f"stream.per-thread|{_PER_THREAD}", " ".join(self.source.options)):
            flags.append(f"-D{_PER_THREAD}")
        sources = sorted(x for x in _CUDART.glob("*.c") if x.name != "hooks.c")
        self._compile_c(name, sources, *flags, "-O1", "-lpthread", "-ldl")
        (self.folder / "libcudart.so").symlink_to(name)

    def _compile_c(self, name: str, sources: list[Path], *flags: str) -> Path:
        """Compiles files of cudart/ as one, so that CUDA's headers are read only once."""
        path, gathered = self.folder / name, self._file(".c")
        key = self.toolkit, name, tuple(x for x in flags if x.startswith("-D"))
        if key in _compiled:
            path.write_bytes(_compiled[key])
        else:
            gathered.write_text("".join(map(_include, sources)), "utf-8", "surrogateescape")
            self._nvcc(*_C_FLAGS, gathered, *flags, "-o", path)
            _compiled[key] = path.read_bytes()
        return path

    def _build_simulated(self, hook_flags: list[str]) -> Executable:
        flags: list[str | Path] = [*_SIMULATOR_FLAGS, f"-L{self.folder}", *hook_flags]
        if hook_flags:
            flags.append(self._compile_c("hooks.o", [_CUDART / "hooks.c"], "-c", "-O2"))
        # $ORIGIN is the executable's folder, so a program that it starts keeps its own libraries.
        search = filter(None, ["$ORIGIN", os.environ.get("LD_LIBRARY_PATH")])
        environment = self._environment | {"LD_LIBRARY_PATH": ":".join(search)}
        return self._build_program(environment, *flags)

    def _build_program(self, environment: dict[str, str], *flags: str | Path) -> Executable:
        path, rule = self._file(""), self._file(".d")
        ours = [*_PROGRAM_FLAGS, "-MMD", "-MF", str(rule), *flags, "-lpthread"]
        log = self._compile_source(path, *ours, *self.source.options)
        host = HostCode(path, SourceMap(self.source, self._main, _read_headers(rule)))
        return Executable(self._main.stem, path, environment, host, log)

    def _compile_source(self, output: Path, *flags: str | Path) -> str:
        # A source that is text has no folder, so it finds its headers in the working folder.
        includes = [] if self.source.path else ["-Xcompiler=-iquote."]
        includes += choose_cuda_12_flags(self.toolkit)
        return self._nvcc(self._file(".cu"), *includes, *flags, "-o", output)

    def _nvcc(self, *arguments: str | Path, folder: str = "") -> str:
        output = Output()
        environment = self._environment | {"TMPDIR": folder or str(self.folder), "LC_ALL": "C"}
        deadline = time.monotonic() + _COMPILE_SECONDS
        command = [self.toolkit.nvcc, *arguments]
        ending = supervise(command, output, deadline, env=environment)
        if ending.is_late:
            raise CompileError(f"nvcc had not built {self.name} after {_COMPILE_SECONDS} s")
        if ending.status and not shutil.which("g++"):
            raise OSError(f"nvcc needs g++, which was not found: {str(output).strip()}")
        if ending.status:
            raise explain_failure(self._hide_paths(str(output)))
        return str(output)

    def _hide_paths(self, log: str) -> str:
        """Takes the temporary file, and the source's folder, out of the compiler's errors."""
        ours = str(self._file(".cu"))
        log = re.sub(rf"(,\n +|In file included )from {re.escape(ours)}:1:\n", "\n", log)
        log = log.replace(ours, self.name)
        return log.replace(f"{self._main.parent}/", "") if self.source.path else log


def _read_headers(rule: Path) -> list[Path]:
    """Returns the user's own files, from the Makefile rule that -MMD writes.

    The rule has a line for each file that the source includes, other than the system's headers.
    """
    _, *lines = os.fsdecode(rule.read_bytes()).removesuffix("\n").split(" \\\n")
    paths = [Path(line.strip().replace("\\ ", " ")).resolve() for line in lines]
    toolkit = [path.parent for path in paths if path.name == "cuda_runtime.h"][:2]  # and ours
    # A #line directive adds its name too, which need not be a file's.
    return [x for x in paths if x.is_file() and not any(map(x.is_relative_to, toolkit))]


def _include(path: Path) -> str:
    if re.search(r'["\r\n]', str(path)):
        raise ValueError(f"the compiler cannot take a path with a quote or a line break: {path}")
    return f'#include "{path}"\n'
