"""Builds a whole program from its sources, in a temporary folder: for the simulator, or a GPU."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from gpuadd._errors import CompileError
from gpuadd._hardware.query import GPUInfo
from gpuadd._programs.build_errors import explain_failure
from gpuadd._programs.compiler import (
    COMPILE_ONLY,
    HOST_FLAGS,
    NVCC_LINK_FLAGS,
    OURS_TO_CHOOSE,
    OUTPUT,
    Compiler,
)
from gpuadd._programs.executable import TEXT_NAME, Executable
from gpuadd._programs.stand_in import StandIn, include
from gpuadd._toolchain.command_line import SOURCE_SUFFIXES, CommandLine
from gpuadd._toolchain.cuda_12 import choose_cuda_12_flags
from gpuadd._toolchain.nvcc import find_toolkit_for
from gpuadd._toolchain.source import Source
from gpuadd._toolchain.tools import Tools

_STEM = "gpuadd_main"  # the executable's name, and the prefix of the temporary sources' names


class Build:
    """One program's builds. The first of `sources` gives the options, and the program's `name`.

    nvcc is not given the sources themselves, but for each a temporary file that includes it.
    `more_code` is appended to the first such file. `objects` names files of cudart/ to link too.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        folder: Path,
        gpu: GPUInfo | None,
        more_code: str = "",
        objects: Sequence[str] = (),
    ) -> None:
        self._main, self._options = sources[0], sources[0].options
        for option in CommandLine.read(self._options):
            if re.fullmatch(rf"{OURS_TO_CHOOSE}|{COMPILE_ONLY}|{OUTPUT}", option.name):
                raise ValueError(
                    f"{option.words[0]} cannot be an option: gpuadd chooses the program's file, "
                    "target and runtime. To run a command of your own, use gpuadd exec"
                )
        self.name = self._main.path.name if self._main.path else TEXT_NAME
        self._toolkit, self._tools = find_toolkit_for(gpu), Tools(folder, explain_failure)
        self._stand_in, self._objects = StandIn(self._toolkit, self._tools, folder), objects

        self._originals = {}  # by the name of the file that nvcc is given
        for i, source in enumerate(sources):
            # As for nvcc, the suffix gives the language. But a lone source has to be CUDA.
            suffix = source.path.suffix if source.path and sources[1:] else ""
            path = folder / f"{_STEM}_{i}{suffix if suffix in SOURCE_SUFFIXES else '.cu'}"
            text = (
                include(source.path) if source.path else f'#line 1 "{TEXT_NAME}"\n{source.text}\n'
            )
            path.write_text(text if i else text + more_code, "utf-8", "surrogateescape")
            self._originals[str(path)] = source

    @cached_property
    def for_simulator(self) -> Executable:
        path, toolkit = self._tools.folder / _STEM, self._toolkit
        command = CommandLine.read(self._list_arguments(path))
        compiler = Compiler(
            str(toolkit.nvcc), command, toolkit, self._tools, self._stand_in, is_whole=True
        )
        with self._hiding_paths():
            compiler.build(self._originals)
        return Executable(path, toolkit)

    def for_gpu(self, gpu: GPUInfo) -> Path:
        """Builds machine code, since a driver cannot load PTX from a compiler newer than itself."""
        path, nvcc = self._tools.folder / f"{_STEM}_for_gpu", self._toolkit.nvcc
        if not path.exists():
            flags = [
                "-gencode=arch=compute_{0}{1},code=sm_{0}{1}".format(*gpu.compute_capability or ()),
                f"-Xcompiler={','.join(HOST_FLAGS)},-pie",
                "-Wno-deprecated-gpu-targets",
                *choose_cuda_12_flags(self._toolkit),
                *NVCC_LINK_FLAGS,
                # The extra's nvcc of CUDA 13.0 looks for cudart in lib64, though it is in lib.
                f"-L{nvcc.resolve().parents[1] / 'lib'}",
            ]
            crash_recorder = self._stand_in.object("process")
            with self._hiding_paths():
                self._tools.run(nvcc, crash_recorder, *flags, *self._list_arguments(path))
        return path

    def _list_arguments(self, output: Path) -> list[str]:
        # A source that is text has no folder, so it finds its headers in the working folder.
        includes = [] if self._main.path else ["-Xcompiler=-iquote."]
        objects = [str(self._stand_in.object(x)) for x in self._objects]
        return [*self._originals, *objects, *includes, *self._options, "-o", str(output)]

    @contextmanager
    def _hiding_paths(self) -> Iterator[None]:
        """Takes gpuadd's own files, and the first source's folder, out of a compiler's errors."""
        try:
            yield
        except CompileError as error:
            log = str(error)
            for ours, source in self._originals.items():
                log = re.sub(rf"(,\n +|In file included )from {re.escape(ours)}:\d+:\n", "\n", log)
                log = log.replace(ours, source.path.name if source.path else TEXT_NAME)
            log = log.replace(f"{self._main.path.parent}/", "") if self._main.path else log
            raise CompileError(log.strip()) from None
