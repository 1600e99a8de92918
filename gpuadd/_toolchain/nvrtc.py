"""Compiles CUDA C++ with NVRTC: to PTX for the simulator, or to a cubin for a GPU."""

import ctypes
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from gpuadd._errors import CompileError, NoGPUError
from gpuadd._hardware.query import GPUInfo, why_cuda_12
from gpuadd._toolchain.headers import PRE_INCLUDED, read_headers
from gpuadd._toolchain.log import Remark, explain_log, read_warnings
from gpuadd._toolchain.source import Source, read_file
from gpuadd._toolchain.source_map import SourceMap, read_file_directives
from gpuadd._toolchain.toolkit import Toolkit

# The architecture whose PTX is simulated. It is the oldest that CUDA 13 supports, and later ones
# change the PTX's dialect.
SIMULATED_ARCH = "compute_75"
SIMULATED_SM = "sm_75"  # the same, as a target for machine code

SOURCE_FILE = "gpuadd_source.cu"  # the compiler's name for the source, easy to find in its log
NAME_FILE = "__nv_name_map"  # the compiler's name for the code that looks a function up by name
_NO_EXTRA = "Kernel needs NVIDIA's compiler, from the extra: pip install 'gpuadd[kernels]'"

# The error of a source in which int64_t must be a long long, and the option that makes it one.
# include/stdint.h says why.
_INT64_REDECLARED = re.compile(r'invalid redeclaration of type name "u?int(64|ptr)_t"')
_INT64_AS_LONG_LONG = "-DGPUADD_LONG=long long"


class Compiled(NamedTuple):
    ptx: str
    cubin: bytes
    log: str
    mangled: list[str]  # the symbol of each name expression
    # Only a compilation by nvcc sets the next three fields.
    headers: list[Path] | None = None  # the user's own
    omissions: tuple[Remark, ...] = ()  # the headers and the host code that were left out
    toolkit: Toolkit | None = None
    # What NVRTC turned out to need besides the user's options. A later build starts with these.
    added_options: tuple[str, ...] = ()

    @property
    def kernels(self) -> list[str]:
        """The kernels' symbols, without those of CUB and Thrust."""
        symbols = re.findall(r"^(?:\.\w+ )?\.entry ([\w$]+)\(", self.ptx, re.MULTILINE)
        return [x for x in symbols if not x.startswith(("_ZN3cub", "_ZN6thrust"))]

    @property
    def variables(self) -> list[str]:
        """The symbols in global and constant memory."""
        declaration = r"^(?:\.\w+ )?\.(?:global|const)(?: [.\d]\S*)+ ([\w$]+)"
        return re.findall(declaration, self.ptx, re.MULTILINE)

    @property
    def warnings(self) -> list[Remark]:
        return read_warnings(self.log)

    def map_source(self, source: Source) -> SourceMap:
        """Makes the source map. NVRTC lists no headers, so they are taken from its PTX and log."""
        if (headers := self.headers) is None:
            named = [*read_file_directives(self.ptx).values(), *(x.file for x in self.warnings)]
            paths = (x for x in map(Path, named) if x.name not in (SOURCE_FILE, *read_headers()))
            headers = list(filter(is_users_header, paths))
        return SourceMap(source, Path(SOURCE_FILE), map(read_file, headers))


def is_users_header(path: Path) -> bool:
    if not path.is_file():
        return False
    # A folder with a cuda_runtime.h is a toolkit's too: nvcc's, or one that -I names.
    folders = path.resolve().parents
    return not any(x in _cuda_folders() or (x / "cuda_runtime.h").exists() for x in folders)


def _load_nvrtc_12() -> None:
    """Loads CUDA 12's NVRTC. With both extras installed, its bindings would find CUDA 13's."""
    for folder in sys.path:
        if (library := Path(folder, "nvidia/cuda_nvrtc/lib/libnvrtc.so.12")).exists():
            ctypes.CDLL(str(library))
            return


@cache
def _nvrtc() -> Any:
    try:
        if import_module("cuda.bindings").__version__.startswith("12."):
            _load_nvrtc_12()
        nvrtc = import_module("cuda.bindings.nvrtc")
        nvrtc.nvrtcVersion()  # loads the library, which is a package of its own
    except (ImportError, RuntimeError):
        raise ImportError(_NO_EXTRA, name="cuda.bindings") from None
    return nvrtc


def name_architecture(gpu: GPUInfo) -> str:
    return "sm_{}{}".format(*gpu.compute_capability or ())


def require_nvrtc_for(gpu: GPUInfo) -> None:
    if (why := why_cuda_12(gpu)) and (cuda := _call("nvrtcVersion")) > 12:
        raise NoGPUError(
            f"Kernel's compiler is of CUDA {cuda}, and {why}. To use this GPU, run "
            "pip install 'gpuadd[kernels-cu12]', and restart Python"
        )


@cache
def _cuda_folders() -> list[Path]:
    """The folders that have CUDA's own headers."""
    find = import_module("cuda.pathfinder").find_nvidia_header_directory
    return [Path(folder).resolve() for folder in (find("cudart"), find("cccl")) if folder]


def _cache_options() -> list[str]:
    """Turns off the cache of NVRTC 12.9 and later. It starts the driver, and loses ptxas's log."""
    _, *version = _nvrtc().nvrtcVersion()
    return ["--no-cache"] if version >= [12, 9] else []


def _call(function: str, *arguments: object) -> Any:
    status, *results = getattr(_nvrtc(), function)(*arguments)
    if status:
        raise CompileError(f"{function} failed with {status.name}")
    return results[0] if results else None


def _get(program: object, what: str) -> bytes:
    data = bytes(_call(f"nvrtcGet{what}Size", program))
    if data:
        _call(f"nvrtcGet{what}", program, data)
    return data


def _get_text(program: object, what: str) -> str:
    return _get(program, what).replace(b"\0", b"").decode(errors="replace")


def explain_errors(log: str, source: Source) -> str:
    """Returns a log of errors, with the user's names for the files."""
    if source.path:
        log = log.replace(f"{source.path.parent}/", "")
    return explain_log(log.replace(SOURCE_FILE, source.path.name if source.path else "kernel.cu"))


def is_unknown_name(log: str) -> bool:
    """Whether the source is right, and only the function's name could not be looked up."""
    first = re.search(r"^(.+?)(\(\d+\)|:\d+:\d+): [a-z ]*error", log, re.MULTILINE)
    return first is not None and first[1] == NAME_FILE


def _compile(source: Source, arch: str, expressions: list[str]) -> Compiled:
    options = [
        f"-arch={arch}",
        "-lineinfo",
        *_cache_options(),
        "--modify-stack-limit=false",  # or else a fatal error leaves the stack unlimited
        "--ptxas-options=-v",
        f"--pre-include={PRE_INCLUDED}",
        *([f"-I{source.path.parent}"] if source.path else []),
        *source.options,
        *(f"-I{folder}" for folder in _cuda_folders()),
    ]
    headers = read_headers()
    names, texts = ([text.encode() for text in part] for part in (headers, headers.values()))
    # NVRTC looks for a header beside the file that includes it, so the program is named as a file
    # in the source's folder. The #line gives it the same name as any other source in the output.
    name = os.fsencode(source.path.with_name(SOURCE_FILE) if source.path else SOURCE_FILE)
    code = f'#line 1 "{SOURCE_FILE}"\n{source.text}'.encode(errors="replace")
    program = _call("nvrtcCreateProgram", code, name, len(names), texts, names)
    try:
        for expression in expressions:
            _call("nvrtcAddNameExpression", program, expression.encode())
        encoded = list(map(os.fsencode, options))
        (status,) = _nvrtc().nvrtcCompileProgram(program, len(encoded), encoded)
        log = _get_text(program, "ProgramLog")
        if status and _INT64_REDECLARED.search(log) and _INT64_AS_LONG_LONG not in options:
            added = (_INT64_AS_LONG_LONG,)
            source = source.with_options(*added)
            return _compile(source, arch, expressions)._replace(added_options=added)
        if status:
            raise CompileError(explain_errors(log, source) or status.name)
        mangled = [_call("nvrtcGetLoweredName", program, x.encode()).decode() for x in expressions]
        return Compiled(_get_text(program, "PTX"), _get(program, "CUBIN"), log, mangled)
    finally:
        _call("nvrtcDestroyProgram", program)


def compile_source(source: Source, arch: str, name: str | None) -> Compiled:
    """Compiles a source for that architecture.

    If `name` is given, the result's `mangled` holds two symbols: that kernel's own, and one that
    spells out its parameters' types.
    """
    _nvrtc()
    expressions = [name, f"gpuadd_types<decltype({name})>"] if name else []
    # NVRTC cannot be interrupted, so it runs on another thread, and Ctrl-C ends the wait for it.
    thread = ThreadPoolExecutor(1)
    try:
        return thread.submit(_compile, source, arch, expressions).result()
    except CompileError as error:
        raise error.with_traceback(None) from None
    finally:
        thread.shutdown(wait=False)
