"""Compiles a source's device code with nvcc, which unlike NVRTC can read the host code beside it.

The host code must be valid C++, but none of it is built or run.
"""

import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from gpuadd._errors import CompileError
from gpuadd._toolchain.nvrtc import NAME_FILE, SOURCE_FILE, Compiled, explain_errors
from gpuadd._toolchain.source import Source
from gpuadd._toolchain.source_map import unescape_path
from gpuadd._toolchain.toolkit import Toolkit

_COMPILE_SECONDS = 300

# Code that looks a kernel up by name, as NVRTC's name expressions do. In the PTX, the variable has
# the kernel's symbol for its value, and the template's instance has its types in its own symbol.
_LOOK_UP = """
#line 1 "{file}"
template <typename Function> __global__ void gpuadd_types() {{}}
template __global__ void gpuadd_types<decltype({name})>();
__device__ decltype({name}) *gpuadd_kernel = {name};
"""
_KERNEL_VARIABLE = re.compile(r"^.*\.u64 gpuadd_kernel = ([\w$]+);$", re.MULTILINE)

# NVIDIA's libraries, whose headers the `programs` extra lacks. Their names start with these.
_LIBRARIES = "cublas|cudnn|cufft|curand|cusolver|cusparse|nccl|npp"
_MISSING_LIBRARY = re.compile(rf"fatal error: ((?:{_LIBRARIES})\w*\.h): No such file")
_LIBRARY_NAME = re.compile(rf'identifier "((?:{_LIBRARIES})\w+)" is undefined', re.IGNORECASE)


class _Nvcc:
    """nvcc, with a temporary folder for one compilation's files."""

    def __init__(self, toolkit: Toolkit, source: Source, folder: Path) -> None:
        self.toolkit, self.source, self.folder = toolkit, source, folder

    def compile(self, arch: str, name: str | None) -> tuple[str, str]:
        """Returns the PTX and the log."""
        text = f'#line 1 "{SOURCE_FILE}"\n{self.source.text}\n'
        text += _LOOK_UP.format(file=NAME_FILE, name=name) if name else ""
        path = self.folder / SOURCE_FILE
        path.write_text(text, "utf-8", "replace")
        # nvcc passes its options through a shell, so g++ reads the source's folder from a file.
        beside = re.sub(
            r"\W", r"\\\g<0>", str(self.source.path.parent if self.source.path else ".")
        )
        search = self.folder / "search"
        search.write_bytes(os.fsencode(f"-iquote {beside} -idirafter {beside}"))
        log = self._run_without_libraries(
            path,
            f"-arch={arch}",
            "-ptx",
            "-lineinfo",
            f'-Xcompiler="@{search}"',
            f"--keep-dir={self.folder}",
            "--keep",
            *self.source.options,
            f"-I{self.folder}",
            f"--output-file={path.with_suffix('.ptx')}",
        )
        return path.with_suffix(".ptx").read_text("utf-8", "replace"), log

    def assemble(self, arch: str, ptx: str) -> tuple[bytes, str]:
        """Returns the cubin, and the report of ptxas."""
        path, cubin = self.folder / "kernel.ptx", self.folder / "kernel.cubin"
        path.write_text(ptx, "utf-8")
        log = self._run(
            path, f"-arch={arch}", "-cubin", "-Xptxas=-v", *self.source.options, "-o", cubin
        )
        return cubin.read_bytes(), log

    def list_headers(self) -> list[Path]:
        """Returns the included files, other than the system's, from the preprocessor's output."""
        text = next(self.folder.glob("*.ii")).read_bytes()
        entered = map(os.fsdecode, re.findall(rb'^# 1 "(.*)" 1$', text, re.MULTILINE))
        paths = (Path(unescape_path(x)) for x in dict.fromkeys(entered))
        return [x for x in paths if not x.is_relative_to(self.folder)]

    def _run_without_libraries(self, *arguments: str | Path) -> str:
        """A library's header that is missing counts as empty, since the source may not use it."""
        try:
            return self._run(*arguments)
        except CompileError as error:
            if used := _LIBRARY_NAME.search(str(error)):
                raise CompileError(
                    f"the source uses {used[1]}, from a library that gpuadd does not simulate. "
                    f"Take that code out, or give Kernel a file that has only the kernel\n\n{error}"
                ) from None
            missing = _MISSING_LIBRARY.search(str(error))
            if not missing or (self.folder / missing[1]).exists():
                raise
        (self.folder / missing[1]).touch()
        return self._run_without_libraries(*arguments)

    def _run(self, *arguments: str | Path) -> str:
        with subprocess.Popen(
            [self.toolkit.nvcc, "-Wno-deprecated-gpu-targets", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | {"TMPDIR": str(self.folder), "LC_ALL": "C"},
            start_new_session=True,  # so that the compilers that nvcc starts can be stopped with it
        ) as nvcc:
            try:
                log = nvcc.communicate(timeout=_COMPILE_SECONDS)[0].decode(errors="replace")
            except subprocess.TimeoutExpired:
                raise CompileError(f"nvcc had not finished after {_COMPILE_SECONDS} s") from None
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(nvcc.pid, signal.SIGKILL)
        if nvcc.returncode:
            raise CompileError(explain_errors(log.replace(f"{self.folder}/", ""), self.source))
        return log


def compile_device_code(toolkit: Toolkit, source: Source, arch: str, name: str | None) -> Compiled:
    """Compiles a source for that architecture. The result is as from NVRTC's `compile_source`."""
    with TemporaryDirectory(prefix="gpuadd-") as folder:
        nvcc = _Nvcc(toolkit, source, Path(folder))
        ptx, log = nvcc.compile(arch.replace("sm", "compute"), name)
        mangled = _KERNEL_VARIABLE.findall(ptx) + re.findall(r"\.entry (_Z12gpuadd_types\w+)", ptx)
        ptx = _KERNEL_VARIABLE.sub("", ptx)
        cubin, report = nvcc.assemble(arch, ptx) if arch.startswith("sm") else (b"", "")
        return Compiled(ptx, cubin, log + report, mangled, nvcc.list_headers(), toolkit)
