"""Builds the C of cudart/: the stand-in for libcudart.so, and the files that go with it."""

import re
from pathlib import Path
from tempfile import NamedTemporaryFile

from gpuadd._toolchain.toolkit import Toolkit
from gpuadd._toolchain.tools import Tools

SOURCES = Path(__file__).with_name("cudart")

_C_FLAGS = [
    "-D_GNU_SOURCE",
    "-U_FORTIFY_SOURCE",
    "-Xcompiler=-std=c11,-fPIC,-ftls-model=initial-exec",
    "-Wno-deprecated-gpu-targets",
]
_LIBRARY_FLAGS = ["--shared", "--no-device-link", "--cudadevrt=none", "--cudart=none", "-ldl"]
_OUTSIDE_THE_LIBRARY = "hooks.c", "host_function.c", "no_cuda.c", "preload.c"

# What has been compiled, by toolkit and name, so that a process does it once.
_compiled: dict[tuple[Toolkit, str], bytes] = {}


def include(path: Path) -> str:
    """Returns a line that includes the file.

    gpuadd gives nvcc such a line in place of the path, because nvcc passes its arguments through a
    shell, which would expand a $ in them.
    """
    if re.search(r'["\r\n]', str(path)):
        raise ValueError(f"the compiler cannot take a path with a quote or a line break: {path}")
    return f'#include "{path}"\n'


class StandIn:
    """Gives the paths of the compiled files. Each is built in `folder` when it is first needed."""

    def __init__(self, toolkit: Toolkit, tools: Tools, folder: Path) -> None:
        self._toolkit, self._tools, self._folder = toolkit, tools, folder

    def library(self, is_per_thread: bool) -> Path:
        """Returns the stand-in, built for the per-thread default stream or for the legacy one.

        It has no soname, so a program records its full path, and never loads NVIDIA's instead.
        """
        sources = sorted(x for x in SOURCES.glob("*.c") if x.name not in _OUTSIDE_THE_LIBRARY)
        flags = *_LIBRARY_FLAGS, "-O1", "-lpthread"
        if is_per_thread:
            macro = "-DCUDA_API_PER_THREAD_DEFAULT_STREAM"
            return self._compile("libgpuadd_cudart_per_thread.so", sources, *flags, macro)
        return self._compile("libgpuadd_cudart.so", sources, *flags)

    def preload(self) -> Path:
        flags = *_LIBRARY_FLAGS, "-Xlinker=-soname=libcuda.so.1"
        return self._compile("libgpuadd_preload.so", [SOURCES / "preload.c"], *flags)

    def object(self, stem: str) -> Path:
        return self._compile(f"{stem}.o", [SOURCES / f"{stem}.c"], "-c", "-O2")

    def _compile(self, name: str, sources: list[Path], *flags: str) -> Path:
        """Compiles the sources as one file, so that CUDA's headers are read only once."""
        path, key = self._folder / name, (self._toolkit, name)
        if path.exists():
            return path
        if key not in _compiled:
            built = self._tools.folder / f"new_{name}"
            gathered = built.with_suffix(".c")
            gathered.write_text("".join(map(include, sources)), "utf-8", "surrogateescape")
            self._tools.run(self._toolkit.nvcc, *_C_FLAGS, gathered, *flags, "-o", built)
            _compiled[key] = built.read_bytes()
        # Other processes may share the folder, so they must never see half of the file.
        with NamedTemporaryFile(dir=self._folder, delete=False) as file:
            file.write(_compiled[key])
        return Path(file.name).replace(path)
