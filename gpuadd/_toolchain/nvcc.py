"""Chooses the nvcc that builds whole programs for a GPU, which may be too old for CUDA 13."""

from gpuadd._errors import NoGPUError
from gpuadd._hardware.query import GPUInfo, why_cuda_12
from gpuadd._toolchain.toolkit import Toolkit, find_toolkit


def find_toolkit_for(gpu: GPUInfo | None) -> Toolkit:
    """Returns the first toolkit that can build for the simulator, and for this GPU too."""
    if not (why := gpu and why_cuda_12(gpu)):
        return find_toolkit()
    try:
        return find_toolkit(version=12)
    except ImportError:
        raise NoGPUError(
            f"a whole program needs nvcc of CUDA 12 for this GPU, since {why}. PyPI has none, "
            "so run micromamba create --prefix ~/cuda-12 --channel conda-forge cuda-nvcc=12 "
            "cuda-version=12, and set CUDA_HOME=~/cuda-12"
        ) from None
