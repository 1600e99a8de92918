"""Finds nvcc: the machine's, or else the one that the `programs` extra installs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from gpuadd._errors import NoGPUError
from gpuadd._hardware.query import GPUInfo, why_cuda_12

_OLDEST_CUDA = 12
_USUAL_HOME = "/usr/local/cuda"


class Toolkit(NamedTuple):
    nvcc: Path
    version: int  # the major one


def find_toolkit(gpu: GPUInfo | None = None) -> Toolkit:
    """The first that can build for the simulator, and for that GPU too."""
    needs_12 = gpu and why_cuda_12(gpu)
    homes = filter(None, map(os.environ.get, ("CUDA_HOME", "CUDA_PATH")))
    places = [
        *(f"{home}/bin/nvcc" for home in homes),
        "nvcc",
        f"{_USUAL_HOME}/bin/nvcc",
        *(f"{folder}/nvidia/cu13/bin/nvcc" for folder in sys.path),
    ]
    passed_over = ""
    for nvcc in filter(None, map(shutil.which, places)):
        said = subprocess.run([nvcc, "--version"], capture_output=True, check=False).stdout
        version = int(found[1]) if (found := re.search(rb"release (\d+)", said)) else 0
        if version == 12 if needs_12 else version >= _OLDEST_CUDA:
            return Toolkit(Path(nvcc), version)
        passed_over = f", which {nvcc} is not"
    if needs_12:
        raise NoGPUError(
            f"a whole program needs nvcc of CUDA 12 for this GPU, since {needs_12}. PyPI has none, "
            "so run micromamba create --prefix ~/cuda-12 --channel conda-forge cuda-nvcc=12 "
            "cuda-version=12, and set CUDA_HOME=~/cuda-12"
        )
    raise ImportError(
        f"a whole program needs nvcc, of CUDA {_OLDEST_CUDA} or later{passed_over}. Set CUDA_HOME "
        "to a toolkit, or take NVIDIA's compiler from the extra: pip install 'gpuadd[programs]'"
    )
