"""Chooses the CUDA compiler and its targets: the machine's compiler, or PyPI's, or else none."""

import ctypes
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

# The build looks for nvcc where gpuadd does. The package cannot be imported before it is built, so
# that one module is loaded by its path.
finder = ModuleType("finder")
_FINDER_PATH = Path(__file__).parents[1] / "gpuadd/_toolchain/toolkit.py"
SourceFileLoader("finder", str(_FINDER_PATH)).exec_module(finder)

OLDEST_CUDA: int = finder.OLDEST_CUDA
PYPI_CUDA: int = finder.PYPI_CUDA
# All five parts are named, or pip mixes their versions.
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


def _archs_of(nvcc: Path) -> set[int]:
    return set(map(int, re.findall(r"sm_(\d+)\b", _run(nvcc, "--list-gpu-code")[1])))


def _trouble_with(nvcc: Path) -> str:
    """Why it cannot build gpuadd, such as a g++ that is missing or too new for it."""
    if finder.read_version(nvcc) < OLDEST_CUDA:
        return f"{nvcc} is not of CUDA {OLDEST_CUDA} or later"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "trial.cu").write_text("#include <cmath>\n#include <cuda_fp16.h>\n")
        works, output = _run(nvcc, "-c", f"{folder}/trial.cu", "-o", f"{folder}/trial.o")
    lines = output.strip().splitlines() or [""]
    complaint = next((line for line in lines if "error" in line), lines[0])
    return "" if works else f"{nvcc} cannot compile ({complaint.strip()[-200:]})"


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
    return driver is None or finder.read_version(nvcc) <= driver, present_archs() <= _archs_of(nvcc)


def build_requirements() -> list[str]:
    """What to fetch before the build."""
    if setting() == "pypi":
        return [PYPI_REQUIREMENT]
    if setting() == "0" or any(not _trouble_with(nvcc) for nvcc in finder.on_machine()):
        return []
    return [] if _why_not_pypi() or not _can_download() else [PYPI_REQUIREMENT]


def choose() -> Choice:
    if setting() == "0":
        return Choice(why_not="GPUADD_CUDA was 0")
    candidates = [*([] if setting() == "pypi" else finder.on_machine()), *finder.from_pypi()]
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
