"""Chooses the CUDA compiler and its targets: the machine's compiler, or PyPI's, or else none."""

import ctypes
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

OLDEST_CUDA = 12
# There is no nvcc on PyPI for CUDA 12. All five parts are named, or pip mixes their versions.
PYPI_CUDA = 13
PYPI_REQUIREMENT = f"cuda-toolkit[nvcc,crt,nvvm,cudart,cccl]=={PYPI_CUDA}.0.*"

# P100; GTX 10; V100; T4; A100; RTX 30; RTX 40 and L4; H100 and H200; B200; RTX 50.
# CUDA 13 starts at the T4.
COMMON_ARCHS = [60, 61, 70, 75, 80, 86, 89, 90, 100, 120]


class Choice(NamedTuple):
    nvcc: Path | None = None
    why_not: str = ""


def setting() -> str:
    wanted = os.environ.get("GPUADD_CUDA", "").strip().lower()
    if wanted not in ("", "0", "1", "pypi"):
        sys.exit(f"GPUADD_CUDA must be 0, 1 or pypi, not {wanted!r}")
    return wanted


def driver_cuda() -> int | None:
    """The newest major version of CUDA that the driver runs, if there is a driver."""
    version = ctypes.c_int()
    try:
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    except OSError:
        return None
    return version.value // 1000 or None


def present_archs() -> set[int]:
    """The compute capability of each of the machine's GPUs, as 86 for 8.6."""
    if not driver_cuda():
        return set()
    driver = ctypes.CDLL("libcuda.so.1")

    def ask(function: str, *arguments: int) -> int:
        answer = ctypes.c_int()
        return 0 if driver[function](ctypes.byref(answer), *arguments) else answer.value

    major, minor = 75, 76  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR
    return {
        10 * ask("cuDeviceGetAttribute", major, gpu) + ask("cuDeviceGetAttribute", minor, gpu)
        for gpu in range(0 if driver.cuInit(0) else ask("cuDeviceGetCount"))
    }


def _run(*command: str | Path, env: dict[str, str] | None = None) -> tuple[bool, str]:
    try:
        done = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
    except OSError as error:
        return False, str(error)
    return done.returncode == 0, done.stdout + done.stderr


def _cuda_of(nvcc: Path) -> int:
    found = re.search(r"release (\d+)", _run(nvcc, "--version")[1])
    return int(found[1]) if found else 0


def _archs_of(nvcc: Path) -> set[int]:
    return set(map(int, re.findall(r"sm_(\d+)\b", _run(nvcc, "--list-gpu-code")[1])))


def _trouble_with(nvcc: Path) -> str:
    """Why it cannot build gpuadd, such as a g++ that is missing or too new for it."""
    if _cuda_of(nvcc) < OLDEST_CUDA:
        return f"{nvcc} is not of CUDA {OLDEST_CUDA} or later"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "trial.cu").write_text("#include <cmath>\n#include <cuda_fp16.h>\n")
        works, output = _run(nvcc, "-c", f"{folder}/trial.cu", "-o", f"{folder}/trial.o")
    lines = output.strip().splitlines() or [""]
    complaint = next((line for line in lines if "error" in line), lines[0])
    return "" if works else f"{nvcc} cannot compile ({complaint.strip()[-200:]})"


def _on_machine() -> Iterator[Path]:
    homes = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH")]
    named = [shutil.which(f"{home}/bin/nvcc") for home in homes if home]
    installed = sorted(map(str, Path("/usr/local").glob("cuda-*/bin/nvcc")), reverse=True)
    usual = [shutil.which(place) for place in ("nvcc", "/usr/local/cuda/bin/nvcc", *installed)]
    yield from map(Path, dict.fromkeys(filter(None, named + usual)))


def _from_pypi() -> Iterator[Path]:
    places = (Path(folder, f"nvidia/cu{PYPI_CUDA}/bin/nvcc") for folder in sys.path)
    yield from (place for place in places if place.exists())


def _why_not_pypi() -> str:
    driver = driver_cuda()
    if platform.machine() not in ("x86_64", "aarch64") or platform.libc_ver()[0] != "glibc":
        return "NVIDIA's compiler on PyPI does not run on this system"
    if driver and driver < PYPI_CUDA and setting() != "pypi":
        return f"the compiler on PyPI is for CUDA {PYPI_CUDA}, and the driver stops at {driver}"
    return "" if shutil.which("g++") else "the compiler on PyPI needs g++, which is missing"


def _can_download() -> bool:
    """Asked first, since a build requirement that cannot be had fails the whole install."""
    # These are how pip hides itself, and all else, from a build.
    env = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONNOUSERSITE")}
    pip = [sys.executable, "-m", "pip"]
    if not _run(*pip, "--version", env=env)[0]:
        return True  # another installer is at work, and only it knows where to look
    options = ["--no-deps", "--retries=1", "--timeout=10", "--disable-pip-version-check"]
    with tempfile.TemporaryDirectory() as folder:
        return _run(*pip, "download", *options, "-d", folder, PYPI_REQUIREMENT, env=env)[0]


def _suitability(nvcc: Path) -> tuple[bool, bool]:
    """Whether the driver runs its code, and whether it knows the machine's GPUs."""
    driver = driver_cuda()
    return driver is None or _cuda_of(nvcc) <= driver, present_archs() <= _archs_of(nvcc)


def build_requirements() -> list[str]:
    """What to fetch before the build."""
    if setting() == "pypi":
        return [PYPI_REQUIREMENT]
    if setting() == "0" or any(not _trouble_with(nvcc) for nvcc in _on_machine()):
        return []
    return [] if _why_not_pypi() or not _can_download() else [PYPI_REQUIREMENT]


def choose() -> Choice:
    if setting() == "0":
        return Choice(why_not="GPUADD_CUDA was 0")
    candidates = [*([] if setting() == "pypi" else _on_machine()), *_from_pypi()]
    # One that is too new for the driver comes last: its build works once the driver is updated.
    troubles = []
    for nvcc in sorted(candidates, key=_suitability, reverse=True):
        troubles.append(_trouble_with(nvcc))
        if not troubles[-1]:
            return Choice(nvcc)

    unfetched = _why_not_pypi() or "the compiler on PyPI could not be fetched"
    why_not = troubles[0] if troubles else f"no nvcc was found, and {unfetched}"
    if setting():
        sys.exit(f"GPUADD_CUDA is {setting()}, but {why_not}")
    return Choice(why_not=why_not)


def choose_archs(nvcc: Path) -> list[int]:
    known = _archs_of(nvcc)
    asked = os.environ.get("GPUADD_CUDA_ARCHS", "").replace(".", "")
    words = re.findall(r"[^;,\s]+", asked)
    if not all(word.isdecimal() and int(word) in known for word in words):
        sys.exit(f'GPUADD_CUDA_ARCHS must be like "75;90", from {sorted(known)}, not {asked!r}')
    return sorted(set(map(int, words)) or known & {*COMMON_ARCHS, *present_archs()})
