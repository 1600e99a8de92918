"""Says why a program cannot be built for the simulator, from the compilers' log."""

import re

from gpuadd._errors import CompileError
from gpuadd._toolchain.log import explain_log
from gpuadd._toolchain.parameters import demangle

# NVIDIA's libraries that need a GPU. Each one's functions start with its name.
GPU_LIBRARIES = (
    "cublas|cudnn|cudss|cufft|curand|cusolver|cusparse|cutensor|nccl|npp[a-z]*|nvjpeg|nvml"
)
_IN_ANOTHER_FILE = re.compile(
    r"Unresolved extern function '(\w+)'|error.*extern declaration of the entity (\S+)"
)
_MOST_NAMED = 12


def explain_failure(log: str) -> CompileError:
    if undefined := re.findall(r"undefined reference to [`'](.*)'", log):
        return _why_not_linked(list(dict.fromkeys(undefined)))
    if twice := re.findall(r"multiple definition of [`'](.*?)'", log):
        return CompileError(f"more than one source defines {', '.join(dict.fromkeys(twice))}")
    if newer := re.search(r"error +: (.*) requires \.target (sm_\d+)", log):
        return _not_simulated([f"device code for {newer[2]} or later ({newer[1]})"])
    if "kernel launch from __device__ or __global__" in log:
        return _not_simulated(["a launch from a kernel (dynamic parallelism)"])
    if absent := re.findall(rf"fatal error: ((?:{GPU_LIBRARIES})\w*\.h): No such file", log):
        return _not_simulated(absent)
    if found := _IN_ANOTHER_FILE.search(log):
        name = demangle(found[1] or found[2])
        return _not_simulated([f"{name} from another file's device code (separate compilation)"])
    log = re.sub(r"(?<=')_Z\w+", lambda symbol: demangle(symbol[0]), log)
    return CompileError(explain_log(log))


def _not_simulated(names: list[str]) -> CompileError:
    shown = ", ".join(names[:_MOST_NAMED]) + (" and more" if names[_MOST_NAMED:] else "")
    return CompileError(
        f"the program uses {shown}, which gpuadd does not simulate. "
        "For that, build it with nvcc, and run it on a GPU"
    )


def _why_not_linked(names: list[str]) -> CompileError:
    if "main" in names:
        return CompileError(
            "the program has no main(). A kernel by itself is for gpuadd.Kernel, and a function "
            "that launches kernels for gpuadd.HostFunction"
        )
    if calls := [x for x in names if re.match(rf"(__)?(cu|cuda|{GPU_LIBRARIES})[A-Z]", x)]:
        return _not_simulated(calls)
    message = f"the program uses {', '.join(names)}, which it never defines"
    if any(x.startswith("omp_") for x in names):
        return CompileError(f"{message}. OpenMP needs nvcc's option -Xcompiler=-fopenmp")
    return CompileError(f"{message}. If another source file does, name that too")
