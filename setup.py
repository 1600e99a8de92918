"""Builds the two extensions.

gpuadd._core is C11 host code, with the kernels and a static cudart if there is an nvcc.
gpuadd._simulator is C11 alone.
"""

import json
import os
import shutil
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

sys.path.append(str(Path(__file__).parent))
from buildtools import nvcc, toolkit

ABSENT = "csrc/cuda/absent.c"
DEBUG = os.environ.get("GPUADD_DEBUG", "") not in ("", "0")
# One build then serves every Python from 3.11 on. A free-threaded Python has no such API.
LIMITED_API = not sysconfig.get_config_var("Py_GIL_DISABLED")
C11 = ["-std=c11", "-fvisibility=hidden", "-Wall", "-Wextra"]
# A short loop that lies across two cache lines can take half as long again.
OPTIMIZING = ["-O0", "-g"] if DEBUG else ["-O3", "-g0", "-flto", "-falign-loops=32"]


def files(*patterns: str) -> list[str]:
    return sorted(str(path) for pattern in patterns for path in Path().glob(pattern))


class Build(build_ext):
    def build_extension(self, ext: Extension) -> None:
        built = Path(self.get_ext_fullpath(ext.name))
        resources = self.choose_backend(ext) if ext.name == core.name else None
        self.force = True  # the settings may have changed though no file has
        super().build_extension(ext)
        # In the checkout, the source folder shadows the installed package.
        shutil.copy(built, "gpuadd/extension.new")
        os.replace("gpuadd/extension.new", f"gpuadd/{built.name}")
        if resources is not None:
            for package in (built.parent, Path("gpuadd")):
                (package / "_kernels.json").write_text(json.dumps(resources))

    def choose_backend(self, ext: Extension) -> nvcc.Resources:
        compiler, why_not = toolkit.choose()
        if compiler:
            return self.add_cuda(ext, compiler)
        self.warn(f"building for the CPU alone, as {why_not}")
        ext.sources.append(ABSENT)
        ext.define_macros.append(("GA_WHY_NO_CUDA", json.dumps(why_not, ensure_ascii=False)))
        return {}

    def add_cuda(self, ext: Extension, compiler: Path) -> nvcc.Resources:
        archs = toolkit.choose_archs(compiler)
        Path(self.build_temp).mkdir(parents=True, exist_ok=True)
        objects = {s: f"{self.build_temp}/{Path(s).stem}.o" for s in files("kernels/**/*.cu")}
        compile_one = partial(nvcc.compile_kernels, compiler, archs=archs, debug=DEBUG)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            reports = list(pool.map(compile_one, objects, objects.values()))
        ext.extra_objects += objects.values()

        includes, libraries = nvcc.folders(compiler)
        ext.sources += [source for source in files("csrc/cuda/*.c") if source != ABSENT]
        ext.define_macros.append(("GA_ARCHS", ",".join(map(str, archs))))
        ext.extra_compile_args += [f"-isystem{folder}" for folder in includes]
        ext.library_dirs += libraries
        ext.libraries += ["cudart_static", "dl", "rt"]
        # Our cudart stays our own, whichever one PyTorch or CuPy has loaded.
        ext.extra_link_args.append("-Wl,--exclude-libs,ALL")
        return {name: usage for report in reports for name, usage in report.items()}


def extension(name: str, sources: list[str], *flags: str) -> Extension:
    return Extension(
        f"gpuadd.{name}",
        sources=sources,
        include_dirs=["csrc", "kernels", np.get_include()],
        define_macros=[("_GNU_SOURCE", "1"), *[("Py_LIMITED_API", "0x030B0000")] * LIMITED_API],
        extra_compile_args=[*C11, *OPTIMIZING, *flags],
        extra_link_args=["-pthread", *OPTIMIZING, *flags],
        libraries=["m"],
        py_limited_api=LIMITED_API,
    )


core = extension(
    "_core", files(*(f"csrc/{part}/**/*.c" for part in ("core", "plan", "cpu", "python")))
)
# The simulator changes the rounding mode, and each PTX instruction must round on its own. It reads
# neither errno nor the exception flags, and saying so lets its loops of floats become SIMD code.
simulator = extension(
    "_simulator",
    files("csrc/simulator/**/*.c", "csrc/cpu/pages.c", "csrc/cpu/thread_pool.c"),
    *("-frounding-math", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"),
)

setup(
    ext_modules=[core, simulator],
    cmdclass={"build_ext": Build},
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if LIMITED_API else {},
)
