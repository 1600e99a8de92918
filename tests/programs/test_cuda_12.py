"""Users' kernels and programs on a machine that CUDA 13 cannot serve. Its GPU is only a record."""

import dataclasses

import numpy as np
import pytest
from learner import guarded_add, needs_nvrtc
from support import not_on_standin

import gpuadd
from gpuadd import course
from gpuadd._hardware import query
from gpuadd._toolchain import nvrtc, toolkit
from gpuadd._toolchain.nvcc import find_toolkit_for

T4 = dataclasses.replace(gpuadd.device_query("T4"), present=True, index=0, driver_version=(13, 0))
OLD_DRIVER = dataclasses.replace(T4, driver_version=(12, 2))
V100 = dataclasses.replace(T4, name="V100", compute_capability=(7, 0))
CAUSES = [(OLD_DRIVER, "the driver stops at CUDA 12.2"), (V100, "cannot compile for the V100")]


@pytest.fixture
def install(environment, tmp_path):
    """Puts scripts that answer as those versions of nvcc where it is looked for, in that order."""

    def run(*versions):
        for name in ("CUDA_HOME", "CUDA_PATH", "PATH"):
            environment.setenv(name, str(tmp_path / name))
        environment.setattr(toolkit, "_USUAL_HOME", str(tmp_path / "cuda"))
        for name, version in zip(("CUDA_HOME", "CUDA_PATH", "cuda-12"), versions, strict=False):
            nvcc = tmp_path / name / "bin/nvcc"
            nvcc.parent.mkdir(parents=True)
            nvcc.write_text(f"#!/bin/sh\necho release {version}")
            nvcc.chmod(0o755)

    return run


@pytest.fixture
def nvrtc_13():
    if nvrtc._call("nvrtcVersion") < 13:
        pytest.skip("needs the NVRTC of CUDA 13")


@pytest.mark.parametrize(("gpu", "version"), [(None, 13), (T4, 13), (OLD_DRIVER, 12), (V100, 12)])
def test_a_program_takes_the_first_nvcc_that_serves_the_gpu(install, gpu, version):
    install("13.0", "12.4")
    assert find_toolkit_for(gpu).version == version


def test_a_toolkit_is_found_beside_the_usual_one(install, tmp_path):
    install("13.0", "11.8", "12.4")
    assert find_toolkit_for(V100).nvcc == tmp_path / "cuda-12/bin/nvcc"


@pytest.mark.parametrize(("gpu", "cause"), CAUSES)
def test_a_program_says_what_to_install(install, gpu, cause):
    install("13.0")
    with pytest.raises(gpuadd.NoGPUError, match=f"{cause}.* cuda-nvcc=12 .*CUDA_HOME"):
        find_toolkit_for(gpu)


@needs_nvrtc
@pytest.mark.parametrize(("gpu", "cause"), CAUSES)
def test_a_kernel_says_what_to_install(nvrtc_13, environment, gpu, cause):
    environment.setattr(query, "device_query", lambda _: gpu)
    a, b, c = np.ones((3, 8), "f")
    with pytest.raises(gpuadd.NoGPUError, match=rf"{cause}.*gpuadd\[kernels-cu12\]"):
        guarded_add()[1, 8](a, b, c, 8, device="cuda")
    assert (c == 1).all()


@needs_nvrtc
@not_on_standin
def test_the_course_says_what_to_install_and_goes_on(nvrtc_13, install, environment, capsys):
    install("13.0")
    environment.setattr(course, "device_query", lambda: OLD_DRIVER)
    assert course.start() == "H100"
    assert course.measure(gpuadd.trace, 1_000_000, block=1024).shape == (1_000_000,)
    said = capsys.readouterr().out
    assert "gpuadd[kernels-cu12]" in said
    assert "cuda-nvcc=12" in said
