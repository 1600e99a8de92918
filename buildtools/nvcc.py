"""Drives nvcc: its folders, its command, and its report on each kernel."""

import os
import re
import subprocess
import sys
from pathlib import Path

# Never --use_fast_math or --ftz: they would flush subnormals. Nor --compress-mode, whose output a
# driver before 550 cannot read.
FLAGS = [
    "-std=c++17",
    "-Icsrc",
    "--threads=0",
    "-Wno-deprecated-gpu-targets",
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


def compile_kernels(
    nvcc: Path, source: str, built: str, archs: list[int], debug: bool
) -> Resources:
    targets = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in archs]
    # The driver compiles PTX for any later GPU. The oldest serves them all, and the newest has the
    # faster instructions for those still to come.
    targets += [
        f"-gencode=arch=compute_{a},code=compute_{a}" for a in sorted({archs[0], archs[-1]})
    ]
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
