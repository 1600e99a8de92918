"""Drives nvcc: its targets, its folders, and its report on each kernel."""

import os
import re
import subprocess
import sys
from pathlib import Path

# T4; A100; RTX 30; RTX 40 and L4; H100 and H200; B200; RTX 50.
COMMON_ARCHS = [75, 80, 86, 89, 90, 100, 120]

# Never --use_fast_math or --ftz: they would flush subnormals.
FLAGS = [
    "-std=c++17",
    "-Icsrc",
    "--threads=0",
    "--resource-usage",
    "--compiler-options=-fPIC,-fvisibility=hidden,-fno-exceptions,-fno-threadsafe-statics",
]

# For each kernel and architecture: the registers of a thread, and the shared memory of a block.
Resources = dict[str, dict[str, tuple[int, int]]]


def folders(nvcc: Path) -> tuple[list[str], list[str]]:
    """Where nvcc itself looks for headers and libraries, which differs among distributions."""
    command = [str(nvcc), "--dryrun", "kernels/1_textbook.cu"]
    steps = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    includes, libraries = (re.findall(rf'"-{flag}([^"]+)"', steps) for flag in "IL")
    libraries = [folder for folder in libraries if not folder.endswith("stubs")]
    return sorted(set(includes)), [*sorted(set(libraries)), str(nvcc.resolve().parents[1] / "lib")]


def choose_archs(nvcc: Path) -> list[int]:
    listed = subprocess.check_output([nvcc, "--list-gpu-code"], text=True)
    known = sorted(int(arch) for arch in re.findall(r"sm_(\d+)\b", listed))
    asked = os.environ.get("GPUADD_CUDA_ARCHS", "").replace(".", "")
    words = re.findall(r"[^;,\s]+", asked)
    if not all(word.isdecimal() and int(word) in known for word in words):
        sys.exit(f'GPUADD_CUDA_ARCHS must be like "75;90", from {known}, not {asked!r}')
    return sorted({int(word) for word in words}) or [a for a in COMMON_ARCHS if a in known]


def compile_kernels(
    nvcc: Path, source: str, built: str, archs: list[int], debug: bool
) -> Resources:
    targets = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in archs]
    # The oldest PTX, since the driver can compile that for any later GPU.
    targets.append(f"-gencode=arch=compute_{archs[0]},code=compute_{archs[0]}")
    # A block of 1,024 threads has 64 registers for each, which unoptimised code might exceed.
    debugging = ["-g", "-G", "--maxrregcount=64"]
    checks = debugging if debug else ["--ptxas-options=--warn-on-spills,--warning-as-error"]
    command = [str(nvcc), *FLAGS, *checks, *targets, "-c", source, "-o", built]
    print(*command)
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return _read_report(done.stderr)


def _read_report(mangled: str) -> Resources:
    report = subprocess.check_output(
        [os.environ.get("CXXFILT", "c++filt")], input=mangled, text=True
    )
    entry = r"entry function '(?:void )?([^(]+)\(.*? for 'sm_(\d+)'.*?Used (\d+) registers([^\n]*)"
    resources: Resources = {}
    for name, arch, registers, rest in re.findall(entry, report, re.DOTALL):
        shared_bytes = sum(map(int, re.findall(r"(\d+) bytes smem", rest)))
        resources.setdefault(name.replace("> >", ">>"), {})[arch] = int(registers), shared_bytes
    return resources
