"""A program that was built for the simulator, with the records of how it was compiled."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from gpuadd._errors import CompileError
from gpuadd._hardware.query import GPUInfo
from gpuadd._programs.build_errors import explain_failure
from gpuadd._programs.compilation import Compilation, checksum, read_compilations
from gpuadd._programs.host import HostCode
from gpuadd._toolchain.command_line import CommandLine
from gpuadd._toolchain.log import read_warnings
from gpuadd._toolchain.nvrtc import SIMULATED_ARCH, name_architecture
from gpuadd._toolchain.source_map import Location, SourceMap
from gpuadd._toolchain.toolkit import Toolkit
from gpuadd._toolchain.tools import Tools

TEXT_NAME = "program.cu"  # what the compiler calls a source that is no file


@contextmanager
def _new_tools() -> Iterator[Tools]:
    """Gives Tools in a new folder, since an estimate may compile after the build's is deleted."""
    with TemporaryDirectory(prefix="gpuadd-") as folder:
        yield Tools(Path(folder), explain_failure)


class Executable:
    """A program's file. `libraries` are the user's own shared libraries that it loads."""

    def __init__(self, path: Path, toolkit: Toolkit, libraries: Iterable[Path] = ()) -> None:
        self.path, self.toolkit = path, toolkit
        self._binaries = b"".join(x.read_bytes() for x in (path, *libraries))
        self.compilations = read_compilations(self._binaries)
        self._unoptimised: dict[str, str | None] = {}  # by the optimised PTX
        self._reports: dict[tuple[str, str], str] = {}  # by PTX and architecture

    @cached_property
    def host(self) -> HostCode:
        main, *others = (file for x in self.compilations for file in x.files)
        name, has_several_sources = main.path or Path(TEXT_NAME), len(self.compilations) > 1
        return HostCode(self.path, SourceMap(main, name, others, has_several_sources))

    @property
    def warnings(self) -> list[tuple[Location, str]]:
        """The location and text of each of the compilers' warnings."""
        warnings = read_warnings("".join(x.log for x in self.compilations))
        return [(self.host.source_map.locate(x.file, x.line), x.text) for x in warnings]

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
        found = re.findall(rb"_Z[LZ]?(\d+)(__device_stub_\w+)", self._binaries)
        return [name[: int(size)].decode().removeprefix("__device_stub_") for size, name in found]

    def find_compilation(self, ptx: str) -> Compilation | None:
        """Returns the compilation that made this PTX, or None if gpuadd did not compile it."""
        wanted = checksum(ptx)
        return next((x for x in self.compilations if x.ptx_checksum == wanted), None)

    def compile_unoptimised(self, ptx: str) -> str | None:
        """Returns the PTX that -G gives for the same source, or None if that changed or fails."""
        if ptx not in self._unoptimised:
            record = self.find_compilation(ptx)
            self._unoptimised[ptx] = _compile_with_g(record) if record else None
        return self._unoptimised[ptx]

    def assemble(self, ptx: str, gpu: GPUInfo) -> str:
        """Returns ptxas's report on each kernel, which has its count of registers."""
        architecture = name_architecture(gpu)
        if (ptx, architecture) not in self._reports:
            with _new_tools() as tools:
                path, cubin = tools.folder / "module.ptx", tools.folder / "module.cubin"
                path.write_text(ptx, "utf-8")
                flags = f"-arch={architecture}", "-cubin", "-Xptxas=-v", "-o", cubin
                self._reports[ptx, architecture] = tools.run(self.toolkit.nvcc, path, *flags)
        return self._reports[ptx, architecture]


def _compile_with_g(record: Compilation) -> str | None:
    if record.changed_files:
        return None
    nvcc, *words = record.command
    words = CommandLine.read(words).without("MP|M[TQ]|keep|save-temps|Werror").words
    with _new_tools() as tools:
        path = tools.folder / "module.ptx"
        flags = f"-arch={SIMULATED_ARCH}", "-ptx", "-G", "-o", path
        try:
            tools.run(nvcc, *words, *flags, cwd=record.folder)
        except CompileError:  # some inline PTX compiles only with the optimiser
            return None
        return path.read_text("utf-8", "replace")
