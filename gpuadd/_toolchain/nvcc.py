"""Chooses the nvcc for a GPU, which may be too old for CUDA 13, and finds a toolkit's headers."""

import re
import subprocess
from pathlib import Path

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


def find_headers(toolkit: Toolkit) -> list[Path]:
    """Returns the folders of the toolkit's headers, for a compiler other than its own nvcc."""
    command = [str(toolkit.nvcc), "--dryrun", "-E", "-x", "cu", "-"]
    said = subprocess.run(command, input="", capture_output=True, text=True, check=False).stderr
    lines = "".join(re.findall(r"^#\$ \w*INCLUDES=(.*)", said, re.MULTILINE))
    return [Path(x).resolve() for x in re.findall(r'"(?:-I)?(/[^"]*)"', lines)]
