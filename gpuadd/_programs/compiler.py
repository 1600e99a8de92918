"""Carries out a command of nvcc or g++ so that what it builds runs on the simulated GPU.

`gpuadd run` makes one such command, and under `gpuadd exec` a course's own build makes them. Each
source is compiled by itself: its device code to readable PTX, and its host code with debugging
information. The objects are then linked with the stand-in for libcudart.so, so a CUDA call that the
stand-in lacks fails to link, and is refused by name.
"""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from gpuadd._errors import CompileError
from gpuadd._hardware.query import default_gpu
from gpuadd._programs.build_errors import GPU_LIBRARIES
from gpuadd._programs.compilation import Compilation, checksum
from gpuadd._programs.hooks import choose_hook_flags, needs_hooks
from gpuadd._programs.stand_in import StandIn
from gpuadd._toolchain.command_line import CommandLine
from gpuadd._toolchain.cuda_12 import choose_cuda_12_flags
from gpuadd._toolchain.fatbin import find_ptx
from gpuadd._toolchain.nvcc import find_headers
from gpuadd._toolchain.nvrtc import SIMULATED_ARCH, SIMULATED_SM, name_architecture
from gpuadd._toolchain.source import Source, read_file
from gpuadd._toolchain.special_functions import skip_special_functions
from gpuadd._toolchain.toolkit import Toolkit
from gpuadd._toolchain.tools import Tools

# The options that gpuadd does not take from the user. They choose the target, the runtime or the
# host's compiler, or would remove from the executable something that gpuadd reads there.
OURS_TO_CHOOSE = (
    r"arch|gpu-architecture|code|gpu-code|gencode|generate-code|cudart|cudadevrt|ccbin"
    r"|compiler-bindir|rdc|relocatable-device-code|Xfatbin|compress-mode|no-compress"
    r"|[df]lto|fsanitize|s|static"
)
COMPILE_ONLY = "c|compile|dc|device-c|dw|device-w"
OUTPUT = "o|output-file"

HOST_FLAGS = [
    # Line tables, and every caller on the stack, let a finding name the host's line. The rest of
    # the debugging information has the sizes of the host's arrays.
    "-gdwarf-4",
    "-fno-optimize-sibling-calls",
    # A position-independent executable lies far above the elements of a null pointer.
    "-fPIE",
    # A function that nothing calls is dropped, so the CUDA calls in it are not refused.
    "-ffunction-sections",
]
NVCC_LINK_FLAGS = ["--no-device-link", "--cudadevrt=none", "-Xlinker=--gc-sections", "-lpthread"]
_DEVICE_FLAGS = [
    f"-gencode=arch={SIMULATED_ARCH},code={SIMULATED_ARCH}",
    # The machine code is never run. But the assembler refuses some programs that the compiler
    # accepts, and its report has each kernel's registers.
    f"-gencode=arch={SIMULATED_ARCH},code={name_architecture(default_gpu())}",
    "-Xptxas=-v",
    "--no-compress",
]
_NVIDIAS_LIBRARY = re.compile(rf"cuda|cudadevrt|cudart\w*|nvidia-ml|({GPU_LIBRARIES}).*")
# Matches nm's line for an import from the stand-in. That is a CUDA call, or one of the gpuadd_
# functions that the hooks call, as in a shared library that was built under `gpuadd exec`.
_CALLS_CUDA = re.compile(r" U ((__)?cuda[A-Z]|gpuadd_)")
_PER_THREAD = re.compile(r"stream.per-thread|PER_THREAD_DEFAULT_STREAM|cuda\w+_pt(ds|sz)\b")


def _list_imports(files: list[str]) -> str:
    """Returns the symbols that the files need. nm skips a file that is missing, or is no object."""
    command = ["nm", "--undefined-only", *files]
    return subprocess.run(command, capture_output=True, check=False).stdout.decode(errors="replace")


class _Object(NamedTuple):
    path: Path
    record: Compilation
    hook_flags: list[str]


class Compiler:
    """One command of a compiler. `program` is the compiler, and `command` has its arguments.

    The hooks of cudart/hooks.c slow the host's code. So if the command builds a whole program
    (`is_whole`), the program gets them only if it has managed or pinned memory. Otherwise they are
    always compiled in, since another command's file may allocate such memory.
    """

    def __init__(
        self,
        program: str,
        command: CommandLine,
        toolkit: Toolkit,
        tools: Tools,
        stand_in: StandIn,
        is_whole: bool = False,
    ) -> None:
        if not shutil.which("addr2line"):
            raise OSError("a whole program needs g++ and binutils, and addr2line was not found")
        self._program, self._is_nvcc = program, program == str(toolkit.nvcc)
        self._toolkit, self._tools, self._stand_in = toolkit, tools, stand_in
        self._has_hooks, self._links = not is_whole, not command.has(COMPILE_ONLY)
        self._names_cudart = self._is_nvcc or any(x.library.startswith("cudart") for x in command)
        self._is_relocatable = command.has("dc|device-c|rdc|relocatable-device-code")
        self._command = CommandLine(
            x for x in command.without(OURS_TO_CHOOSE) if not _NVIDIAS_LIBRARY.fullmatch(x.library)
        )

    @property
    def builds_host_code(self) -> bool:
        """Whether the command makes objects or a program, and not just PTX or a version's text."""
        other = r"E|M|MM|S|r|ptx|cubin|fatbin|cuda|dlink|device-link|dryrun|fsyntax-only"
        has_files = any(x.is_source or x.is_linked_file for x in self._command)
        is_discarded = self._command.value(OUTPUT) == os.devnull  # as when a flag is tried out
        return has_files and not (is_discarded or self._command.has(other))

    @property
    def plain_command(self) -> list[str]:
        """The command to run in place of one that builds no host code."""
        has_files = any(not x.name for x in self._command)
        target = [f"-arch={SIMULATED_SM}"] if self._is_nvcc and has_files else []
        return [self._program, *target, *self._header_flags, *self._command.words]

    @cached_property
    def _header_flags(self) -> list[str]:
        """The flags that find CUDA's headers, since a Makefile may name a missing toolkit."""
        folders = [] if self._is_nvcc else find_headers(self._toolkit)
        return [*choose_cuda_12_flags(self._toolkit), *(f"-I{x}" for x in folders)]

    def build(self, originals: Mapping[str, Source]) -> str:
        """Does what the command asks, and returns what the compilers have printed.

        `originals` maps each temporary file that Build has made to the user's source in it.
        """
        command = self._command
        output = command.value(OUTPUT)
        if os.path.realpath(output) in map(os.path.realpath, command.sources):
            raise CompileError(f"{output} is a source, so it cannot be the output too")
        sources = {x: originals.get(x) or read_file(Path(x).absolute()) for x in command.sources}
        self._has_hooks |= any(needs_hooks(x.code) for x in sources.values())
        jobs = [partial(self._compile, name, [source]) for name, source in sources.items()]
        # The stand-in is built at the same time. If the objects turn out to need the one with a
        # per-thread default stream, that is built when they are linked.
        extra = [partial(self._find_runtime, "")] if self._links and self._is_nvcc else []
        objects = self._tools.run_together(jobs, *extra)

        # Only a compilation shows what the headers hold, and that may call for other hooks.
        inputs = [*(str(x.path) for x in objects), *command.linked_files]
        imports = _list_imports(inputs) if self._links else ""
        self._has_hooks |= needs_hooks(imports)
        jobs = [partial(self._finish_object, *x) for x in zip(sources, objects, strict=True)]
        objects = self._tools.run_together(jobs)

        log = "".join(x.record.log for x in objects)
        paths = {name: str(x.path) for name, x in zip(sources, objects, strict=True)}
        return log + self._link(paths, imports) if self._links else log

    # Compiling

    def _choose_hook_flags(self, files: list[Source]) -> list[str]:
        is_c = bool(files[0].path and files[0].path.suffix == ".c")
        return choose_hook_flags("\n".join(x.code for x in files), is_c) if self._has_hooks else []

    def _name_temporary_file(self, source: str, suffix: str) -> Path:
        return self._tools.folder / f"{self._command.sources.index(source)}{suffix}"

    def _name_object(self, source: str) -> Path:
        command = self._command
        if self._links:
            return self._name_temporary_file(source, ".o")
        folder = Path(command.value("odir|output-directory"))
        return folder / (command.value(OUTPUT) or Path(source).with_suffix(".o").name)

    def _compile(self, name: str, files: list[Source]) -> _Object:
        """Compiles one source. `files` has it, and those of its headers that are known so far."""
        command, path = self._command, self._name_object(name)
        rule = self._name_temporary_file(name, ".d")
        target = Path(command.value(OUTPUT) or Path(name).name) if self._links else path
        # If the command asks for a dependency file too, gpuadd reads the headers from that one.
        if command.has("MD|MMD") and not (self._links and command.sources[1:]):
            rule = Path(command.value("MF") or target.with_suffix(".d"))
        dropped = f"{COMPILE_ONLY}|{OUTPUT}|odir|output-directory|MD|MMD|MF|lib|run|run-args"
        given = command.options.without(dropped).words
        options = [*self._header_flags, *skip_special_functions(files[0], given), *given]
        hook_flags = self._choose_hook_flags(files)
        flags = self._for_host([*HOST_FLAGS, *hook_flags])
        if self._is_nvcc:
            flags += ["-Wno-deprecated-gpu-targets", *_DEVICE_FLAGS]
            if not command.has("G|device-debug"):
                flags.append("-lineinfo")
            # Device code is not linked, so nvcc would treat an extern __device__ variable as a new
            # definition. This turns its warning about that into an error.
            if self._is_relocatable:
                flags.append("--diag-error=20044")
        if self._links and not command.has("M[TQ]"):
            flags += ["-MT", str(target)]
        log = self._tools.run(
            self._program, *flags, *options, name, "-c", "-o", path, "-MMD", "-MF", rule
        )
        ptx = find_ptx(path.read_bytes())
        record = Compilation(
            files=[files[0], *map(read_file, self._list_headers(rule))],
            command=[self._program, *options, name],
            folder=os.getcwd(),
            log=log,
            ptx_checksum=None if ptx is None else checksum(ptx),
        )
        return _Object(path, record, hook_flags)

    def _finish_object(self, name: str, built: _Object) -> _Object:
        """Compiles the source again if it needs other hooks, and adds its record to the object."""
        if built.hook_flags != self._choose_hook_flags(built.record.files):
            built = self._compile(name, built.record.files)
        record = self._name_temporary_file(name, ".json")
        record.write_bytes(built.record.to_bytes())
        self._tools.run("objcopy", f"--add-section=.gpuadd={record}", built.path)
        return built

    def _list_headers(self, rule: Path) -> list[Path]:
        """Returns the user's own headers, from the Makefile rule that -MMD has written."""
        if not rule.exists():  # -Wp,-MD has sent it elsewhere
            return []
        line = os.fsdecode(rule.read_bytes()).replace("\\\n", " ").partition("\n")[0]
        _, *names = re.findall(r"(?:\\ |\S)+", line.partition(": ")[2])
        paths = [Path(re.sub(r"\\(?=[ #])|\$(?=\$)", "", x)).resolve() for x in names]
        others = [Path(__file__).resolve().parents[1]]
        others += [x.parent for x in paths if x.name == "cuda_runtime_api.h"]
        # A #line directive adds its name too, which need not be a file's.
        return [x for x in paths if x.is_file() and not any(map(x.is_relative_to, others))]

    def _for_host(self, flags: list[str]) -> list[str]:
        return [f"-Xcompiler={','.join(flags)}"] if self._is_nvcc else flags

    # Linking

    def _find_runtime(self, imports: str) -> list[Path]:
        """Returns gpuadd's files that the program is linked with."""
        hooks = [self._stand_in.object("hooks")] if self._has_hooks else []
        if not (self._names_cudart or _CALLS_CUDA.search(imports)):
            return [*hooks, self._stand_in.object("no_cuda")]
        is_per_thread = _PER_THREAD.search(" ".join([imports, *self._command.words]))
        return [*hooks, self._stand_in.library(bool(is_per_thread))]

    def _link(self, objects: dict[str, str], imports: str) -> str:
        command = self._command.without("x|MD|MMD|MP|M[FTQ]|run|run-args")
        words = [y for x in command for y in ([objects[x.value]] if x.is_source else x.words)]
        if command.has("lib"):
            return self._tools.run(self._program, *words)
        flags = [] if command.has("shared") else self._for_host(["-pie"])
        if self._is_nvcc:
            flags += [*NVCC_LINK_FLAGS, "--cudart=none", "-Wno-deprecated-gpu-targets"]
        else:
            flags += ["-Wl,--gc-sections", "-pthread"]
        # The stand-in comes first, since libpthread has some of the functions of cudart/libc.c.
        runtime = self._find_runtime(imports)
        return self._tools.run(
            self._program, "-Xlinker", "--no-as-needed", *runtime, *words, *flags
        )
