"""Builds gpuadd._core: C11 host code, with the kernels and a static cudart if nvcc is found."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# T4; A100; RTX 30; RTX 40 and L4; H100 and H200; B200; RTX 50.
COMMON_ARCHS = [75, 80, 86, 89, 90, 100, 120]
ABSENT = "csrc/gpu/absent.c"
DEBUG = os.environ.get("GPUADD_DEBUG", "") not in ("", "0")
OPTIMIZING = ["-O0", "-g"] if DEBUG else ["-O3", "-g0", "-flto"]
C_FLAGS = ["-std=c11", "-fvisibility=hidden", "-Wall", "-Wextra", *OPTIMIZING]
# Never --use_fast_math or --ftz: they would flush subnormals.
NVCC_FLAGS = [
    "-std=c++17",
    "--threads=0",
    "--resource-usage",
    "--compiler-options=-fPIC,-fvisibility=hidden,-fno-exceptions,-fno-threadsafe-statics",
    *(["-g", "-G"] if DEBUG else ["--ptxas-options=--warn-on-spills,--warning-as-error"]),
]

# For each kernel and architecture: the registers of a thread, and the shared memory of a block.
Resources = dict[str, dict[str, tuple[int, int]]]


def files(*patterns: str) -> list[str]:
    return sorted(str(path) for pattern in patterns for path in Path().glob(pattern))


def find_nvcc() -> Path | None:
    homes = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH")]
    places = [*(f"{home}/bin/nvcc" for home in homes if home), "nvcc", "/usr/local/cuda/bin/nvcc"]
    return next((Path(found) for place in places if (found := shutil.which(place))), None)


def toolkit_folders(nvcc: Path) -> tuple[list[str], list[str]]:
    """Where nvcc itself looks for headers and libraries, which differs among distributions."""
    command = [nvcc, "--dryrun", "kernels/add_1d.cu"]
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


def compile_kernels(command: list[str]) -> Resources:
    print(*command)
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    demangler = os.environ.get("CXXFILT", "c++filt")
    report = subprocess.check_output([demangler], input=done.stderr, text=True)
    entry = r"entry function '(?:void )?([^(]+)\(.*? for 'sm_(\d+)'.*?Used (\d+) registers([^\n]*)"
    resources: Resources = {}
    for name, arch, registers, rest in re.findall(entry, report, re.DOTALL):
        shared_bytes = sum(map(int, re.findall(r"(\d+) bytes smem", rest)))
        resources.setdefault(name.replace("> >", ">>"), {})[arch] = int(registers), shared_bytes
    return resources


class BuildCore(build_ext):
    def build_extension(self, ext: Extension) -> None:
        wanted = os.environ.get("GPUADD_CUDA", "")
        if wanted not in ("", "0", "1"):
            sys.exit(f"GPUADD_CUDA must be 0 or 1, not {wanted!r}")
        nvcc = None if wanted == "0" else find_nvcc()
        resources: Resources = {}
        if nvcc:
            resources = self.add_cuda(ext, nvcc)
        elif wanted == "1":
            sys.exit("GPUADD_CUDA is 1, but there is no nvcc in CUDA_HOME or on PATH")
        else:
            why = "GPUADD_CUDA was 0" if wanted else "no nvcc was found"
            ext.sources.append(ABSENT)
            ext.define_macros.append(("GA_WHY_NO_CUDA", f'"{why}"'))

        self.force = True  # the settings may have changed though no file has
        super().build_extension(ext)
        built = Path(self.get_ext_fullpath(ext.name))
        # In the checkout, the source folder shadows the installed package.
        for package in (built.parent, Path("gpuadd")):
            (package / "_kernels.json").write_text(json.dumps(resources))
        shutil.copy(built, "gpuadd/_core.new")
        os.replace("gpuadd/_core.new", "gpuadd/_core.abi3.so")

    def add_cuda(self, ext: Extension, nvcc: Path) -> Resources:
        archs = choose_archs(nvcc)
        targets = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in archs]
        # The oldest PTX, since the driver can compile that for any later GPU.
        targets.append(f"-gencode=arch=compute_{archs[0]},code=compute_{archs[0]}")
        Path(self.build_temp).mkdir(parents=True, exist_ok=True)
        resources: Resources = {}
        for source in files("kernels/*.cu"):
            built = f"{self.build_temp}/{Path(source).stem}.o"
            command = [str(nvcc), *NVCC_FLAGS, *targets, "-Icsrc", "-c", source, "-o", built]
            resources |= compile_kernels(command)
            ext.extra_objects.append(built)

        includes, libraries = toolkit_folders(nvcc)
        ext.sources += [source for source in files("csrc/gpu/*.c") if source != ABSENT]
        ext.define_macros.append(("GA_OLDEST_ARCH", str(archs[0])))
        ext.extra_compile_args += [f"-isystem{folder}" for folder in includes]
        ext.library_dirs += libraries
        ext.libraries += ["cudart_static", "dl", "rt"]
        # Our cudart stays our own, whichever one PyTorch or CuPy has loaded.
        ext.extra_link_args.append("-Wl,--exclude-libs,ALL")
        return resources


core = Extension(
    "gpuadd._core",
    sources=files("csrc/core/*.c", "csrc/cpu/*.c", "csrc/python/*.c"),
    include_dirs=["csrc", "kernels", np.get_include()],
    define_macros=[("Py_LIMITED_API", "0x030B0000"), ("_GNU_SOURCE", "1")],
    extra_compile_args=C_FLAGS,
    extra_link_args=["-pthread", *OPTIMIZING],
    libraries=["m"],
    py_limited_api=True,
)

setup(
    ext_modules=[core],
    cmdclass={"build_ext": BuildCore},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
