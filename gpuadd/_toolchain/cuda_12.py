"""Lets code that was written for CUDA 12 or earlier compile, or says what to change in it.

The headers in cuda_12_include/ wrap CUDA 13's own. They put back what has an exact equivalent.
Those in its fallback/ serve only if neither the program nor the toolkit has one of that name.
"""

import re
from pathlib import Path

from gpuadd._toolchain.toolkit import Toolkit

_HEADERS = Path(__file__).with_name("cuda_12_include")

# A pattern in a compiler's log, and the advice. \1 stands for the pattern's first group.
_ADVICE = {
    r'"(__shfl(?:_up|_down|_xor)?|__ballot|__any|__all)\b[^"]*" (is undefined|was declared depr)': (
        r"\1 does not exist on GPUs since the V100. Write \1_sync(mask, ...), where mask has a bit "
        "for each lane that takes part: 0xffffffff for the whole warp."
    ),
    r'(texture|surface) is not a template|"cuda(Unb|B)ind(Texture|Surface)\w*" is undefined': (
        "The program uses texture or surface references, which CUDA 12 removed. gpuadd does not "
        "simulate textures of any kind, so pass the kernel a const pointer, and index that."
    ),
    r"(argument 3|too few arguments).* .cudaMemPrefetchAsync": (
        "In CUDA 13, C must write cudaMemPrefetchAsync(pointer, bytes, "
        "(struct cudaMemLocation){cudaMemLocationTypeDevice, device}, 0, stream)."
    ),
    r"argument 4 of .cudaMemAdvise": (
        "In CUDA 13, C must write cudaMemAdvise(pointer, bytes, advice, "
        "(struct cudaMemLocation){cudaMemLocationTypeDevice, device})."
    ),
    r"error.*\bcudaThread([SG]et(?:Limit|CacheConfig))\b": (
        r"CUDA 13 removed cudaThread\1. Write cudaDevice\1."
    ),
    r'cudaPointerAttributes\W+ has no member\D*"(memoryType|isManaged)': (
        r"CUDA 11 removed \1. Compare the member `type` with cudaMemoryTypeDevice, "
        "cudaMemoryTypeHost or cudaMemoryTypeManaged."
    ),
    r'"(cudaConfigureCall|cudaSetupArgument|cudaLaunch)" is undefined': (
        r"CUDA 10.1 removed \1. Launch with <<<...>>>, or with cudaLaunchKernel."
    ),
    r'"((?:u?int|float)_as_(?:u?int|float)|u?mul24|saturate)" is undefined': (
        r"CUDA no longer has \1. Its name now starts with two underscores."
    ),
    r"thrust::random::experimental::": (
        "Thrust no longer has the namespace experimental. Leave experimental:: out."
    ),
    r"(Thrust|CUB|libcu\+\+) requires at least C\+\+ ?17": (
        "Thrust, CUB and libcu++ need C++17 in CUDA 13. Leave -std out, or make it -std=c++17."
    ),
    r'\b(helper_(?:math|image)\.h(?=: No)|(?:sdk[A-Z]|getCmdLine|gpuGetMax)\w+(?=" is undef))': (
        r"\1 is a part of NVIDIA's samples, and not of CUDA. Get github.com/NVIDIA/cuda-samples, "
        "and name its folder Common with -I."
    ),
    r"\b(cutil\w*\.h): No such file": (
        r"\1 was a part of NVIDIA's samples until CUDA 5. Delete the #include, and replace "
        "CUDA_SAFE_CALL(call) or cutilSafeCall(call) with a check that the call gives cudaSuccess."
    ),
    r"nvtx3/nvToolsExt\.h: No such file": (
        "This CUDA toolkit lacks NVTX, which only marks ranges for a profiler. Delete the "
        "#include, and the calls that start with nvtx."
    ),
}


def choose_cuda_12_flags(toolkit: Toolkit) -> list[str]:
    """Returns flags that nvcc, g++ and gcc all take. They must precede any -I of CUDA's headers.

    A file that includes none of those headers only gains two macros.
    """
    wrappers = [f"-I{_HEADERS}", "-include", "removed_members.h"] if toolkit.version == 13 else []
    return [*wrappers, "-isystem", str(_HEADERS / "fallback")]


def advise_on_old_code(log: str) -> str:
    """Returns what to change in old code, to print above a log of errors. It may be empty."""
    lines = dict.fromkeys(
        found.expand(advice) + "\n"
        for pattern, advice in _ADVICE.items()
        for found in re.finditer(pattern, log)
    )
    return "".join([*lines, "\n"]) if lines else ""
