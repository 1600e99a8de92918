"""Finds nvcc: the machine's, or else the one that the `programs` extra installs."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

_OLDEST_CUDA = 12
_USUAL_HOME = "/usr/local/cuda"


class Toolkit(NamedTuple):
    nvcc: Path
    version: int  # the major one


def find_toolkit() -> Toolkit:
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
        if (found := re.search(rb"release (\d+)", said)) and int(found[1]) >= _OLDEST_CUDA:
            return Toolkit(Path(nvcc), int(found[1]))
        passed_over = f", which {nvcc} is not"
    raise ImportError(
        f"a whole program needs nvcc, of CUDA {_OLDEST_CUDA} or later{passed_over}. Set CUDA_HOME "
        "to a toolkit, or take NVIDIA's compiler from the extra: pip install 'gpuadd[programs]'"
    )
