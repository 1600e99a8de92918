"""Says why a program cannot be built for the simulator, from nvcc's log or the linked symbols."""

import re
import subprocess
from pathlib import Path

from gpuadd._errors import CompileError
from gpuadd._toolchain.cuda_12 import advise_on_old_code
from gpuadd._toolchain.log import explain_log
from gpuadd._toolchain.parameters import demangle

# NVIDIA's libraries that need a GPU. Each one's functions start with its name.
_LIBRARIES = "cublas|cudnn|cudss|cufft|curand|cusolver|cusparse|cutensor|nccl|npp[a-z]*|nvjpeg|nvml"
_MOST_NAMED = 12


def explain_failure(log: str) -> CompileError:
    if undefined := re.findall(r"undefined reference to [`'](.*)'", log):
        return _why_not_linked(list(dict.fromkeys(undefined)))
    if "kernel launch from __device__ or __global__" in log:
        return _not_simulated(["a launch from a kernel (dynamic parallelism)"])
    if absent := re.findall(rf"cannot find (-l(?:cuda|nvidia-ml|{_LIBRARIES})\w*)", log):
        return _not_simulated(absent)
    log = re.sub(r"^(ptxas info|    \d+ bytes stack frame).*\n", "", log, flags=re.MULTILINE)
    log = re.sub(r"(?<=')_Z\w+", lambda symbol: demangle(symbol[0]), log)
    return CompileError(advise_on_old_code(log) + explain_log(log.strip()))


def refuse_library_calls(executable: Path) -> None:
    """Raises CompileError if functions are linked from the driver, or a library such as cuBLAS.

    Those would look for a real GPU, and compute nothing.
    """
    symbols = subprocess.check_output(["nm", executable], encoding="utf-8", errors="replace")
    if calls := re.findall(rf" (?:[TU] (?={_LIBRARIES})|U )((?:cu|{_LIBRARIES})[A-Z]\w*)", symbols):
        raise _not_simulated(calls)


def _not_simulated(names: list[str]) -> CompileError:
    shown = ", ".join(names[:_MOST_NAMED]) + (" and more" if names[_MOST_NAMED:] else "")
    return CompileError(
        f"the program uses {shown}, which gpuadd does not simulate. "
        "For that, build it with nvcc, and run it on a GPU"
    )


def _why_not_linked(names: list[str]) -> CompileError:
    if "main" in names:
        return CompileError("the source has no main(). A kernel by itself is for gpuadd.Kernel")
    if calls := [x for x in names if re.match(rf"(__)?(cu|cuda|{_LIBRARIES})[A-Z]", x)]:
        return _not_simulated(calls)
    return CompileError(f"the program uses {', '.join(names)}, which it never defines")
