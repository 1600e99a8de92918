"""The build's choice of a CUDA compiler, among toolkits that are only scripts."""

import sys
from importlib.util import module_from_spec, spec_from_file_location

import pytest
from support import ROOT, not_on_standin

import gpuadd

spec = spec_from_file_location("toolkit", ROOT / "buildtools" / "toolkit.py")
toolkit = module_from_spec(spec)
spec.loader.exec_module(toolkit)


@pytest.fixture
def build(environment, tmp_path):
    """Gives whether PyPI was used, and the name of the toolkit chosen or why there is none."""

    def make_nvcc(folder, version):
        failure = "echo 'error: unsupported GNU version'; exit 1" * version.endswith("!")
        nvcc = tmp_path / folder / "bin" / "nvcc"
        nvcc.parent.mkdir(parents=True)
        archs = "sm_60 sm_70 sm_75 sm_87 sm_90" if version < "13" else "sm_75 sm_87 sm_90 sm_110"
        nvcc.write_text(
            f"#!/bin/sh\n[ $1 = --version ] && exec echo release {version}\n"
            f"[ $1 = --list-gpu-code ] && exec echo {archs}\n{failure}\n:"
        )
        nvcc.chmod(0o755)
        return nvcc

    def run(machine, driver=None, setting="", online=True, gxx=True, gpus=()):
        found = [make_nvcc(version, version) for version in machine]
        environment.setenv("GPUADD_CUDA", setting)
        environment.setattr(sys, "path", [str(tmp_path)])
        environment.setattr(toolkit.finder, "on_machine", lambda: found)
        environment.setattr(toolkit, "driver_cuda", lambda: driver)
        environment.setattr(toolkit, "present_archs", lambda: set(gpus))
        environment.setattr(toolkit, "_can_download", lambda: online)
        environment.setattr(toolkit.shutil, "which", lambda _: gxx)
        fetched = toolkit.build_requirements() == [toolkit.PYPI_REQUIREMENT]
        if fetched:
            make_nvcc("nvidia/cu13", "13.0")
        nvcc, why_not = toolkit.choose()
        return fetched, nvcc.parents[1].name if nvcc else why_not

    return run


@pytest.mark.parametrize(
    ("machine", "options", "fetched", "outcome"),
    [
        (["12.4"], {"driver": 13}, False, "12.4"),
        (["13.0", "12.4"], {}, False, "13.0"),
        (["13.0", "12.4"], {"driver": 12}, False, "12.4"),
        (["13.0", "12.4"], {"driver": 13, "gpus": [70]}, False, "12.4"),
        (["12.4", "13.0"], {"driver": 13, "gpus": [110]}, False, "13.0"),
        (["13.0"], {"driver": 12}, False, "13.0"),
        ([], {}, True, "cu13"),
        ([], {"driver": 13, "setting": "1"}, True, "cu13"),
        (["11.8"], {}, True, "cu13"),
        (["12.0!"], {}, True, "cu13"),
        (["12.4"], {"driver": 12, "setting": "pypi"}, True, "cu13"),
        ([], {"driver": 12}, False, "is for CUDA 13, and the driver stops at 12"),
        ([], {"online": False}, False, "no nvcc was found, and the compiler on PyPI could not be"),
        ([], {"gxx": False}, False, "needs g++"),
        (["12.0!"], {"driver": 12}, False, "cannot compile (error: unsupported GNU version)"),
        (["13.0"], {"setting": "0"}, False, "GPUADD_CUDA was 0"),
    ],
)
def test_the_choice(build, machine, options, fetched, outcome):
    used_pypi, found = build(machine, **options)
    assert used_pypi == fetched
    assert outcome in found


@pytest.mark.parametrize(
    ("version", "gpus", "asked", "archs"),
    [
        ("12.9", [], "", [60, 70, 75, 90]),
        ("13.0", [], "", [75, 90]),
        ("13.0", [87], "", [75, 87, 90]),
        ("13.0", [110, 70], "", [75, 90, 110]),
        ("13.0", [110], "9.0", [90]),
    ],
)
def test_the_machines_gpus_are_among_the_targets(build, environment, version, gpus, asked, archs):
    environment.setenv("GPUADD_CUDA_ARCHS", asked)
    build([version], gpus=gpus)
    assert toolkit.choose_archs(toolkit.choose().nvcc) == archs


@not_on_standin
def test_the_build_sees_a_real_gpu(gpu):
    major, minor = gpuadd.device_query().compute_capability
    assert 10 * major + minor in toolkit.present_archs()


@pytest.mark.parametrize(
    ("setting", "message"), [("1", "is 1, but no nvcc"), ("yes", "0, 1 or pypi")]
)
def test_what_stops_the_build(build, setting, message):
    with pytest.raises(SystemExit, match=message):
        build([], setting=setting, online=False)
