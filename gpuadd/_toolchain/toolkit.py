"""Finds the CUDA toolkits: the machine's, and the one that the `programs` extra installs.

gpuadd's own build loads this file before the package can be imported, so it imports nothing but
the standard library.
"""

import os
import re
import shutil
import subprocess
import sys
from glob import glob
from pathlib import Path
from typing import NamedTuple

OLDEST_CUDA = 12
PYPI_CUDA = 13  # PyPI has no nvcc of CUDA 12
_USUAL_HOME = "/usr/local/cuda"


class Toolkit(NamedTuple):
    nvcc: Path
    version: int  # the major version, or 0 if nvcc does not run


def on_machine() -> list[Path]:
    """Returns each nvcc of the machine, with those that the environment names first."""
    homes = filter(None, map(os.environ.get, ("CUDA_HOME", "CUDA_PATH")))
    places = [
        *(f"{home}/bin/nvcc" for home in homes),
        "nvcc",
        f"{_USUAL_HOME}/bin/nvcc",
        *sorted(glob(f"{_USUAL_HOME}-*/bin/nvcc"), reverse=True),
    ]
    return [Path(nvcc) for nvcc in dict.fromkeys(map(shutil.which, places)) if nvcc]


def from_pypi() -> list[Path]:
    """Returns each nvcc that pip has installed where this Python imports from."""
    places = (f"{folder}/nvidia/cu{PYPI_CUDA}/bin/nvcc" for folder in sys.path)
    return [Path(nvcc) for nvcc in places if os.path.exists(nvcc)]


def read_version(nvcc: Path) -> int:
    """Returns the major version of CUDA that this nvcc is of, or 0 if it does not run."""
    try:
        said = subprocess.run([nvcc, "--version"], capture_output=True, check=False).stdout
    except OSError:
        return 0
    return int(found[1]) if (found := re.search(rb"release (\d+)", said)) else 0


def find_toolkit(version: int | None = None) -> Toolkit:
    """Returns the first toolkit of this major version, or of any that gpuadd supports."""
    passed_over = ""
    for nvcc in (*on_machine(), *from_pypi()):
        found = read_version(nvcc)
        if found >= OLDEST_CUDA and version in (None, found):
            return Toolkit(nvcc, found)
        passed_over = f", which {nvcc} is not"
    raise ImportError(
        f"a whole program needs nvcc, of CUDA {OLDEST_CUDA} or later{passed_over}. Set CUDA_HOME "
        "to a toolkit, or take NVIDIA's compiler from the extra: pip install 'gpuadd[programs]'"
    )
