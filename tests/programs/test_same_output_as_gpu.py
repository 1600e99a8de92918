"""Whole programs print the same under the simulator as on a GPU.

With no GPU, cases/test_cases.py holds them to the outputs in data/gpu_outputs.json. To record those
again, run this file as a script on a GPU, with PYTHONPATH=tests. It builds with nvcc alone.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import pytest
from learner.cases import CASES, GPU_OUTPUTS, RECORDED_PROGRAMS, RIGHT_PROGRAMS, recorded_output
from support import ROOT, not_on_standin

import gpuadd
from gpuadd._hardware import catalogue

pytestmark = pytest.mark.programs

EXAMPLES = ROOT / "examples"
QUERY = Path(__file__).with_name("device_properties.cu")


@not_on_standin
@pytest.mark.parametrize("name", RIGHT_PROGRAMS)
def test_it_prints_the_same_on_this_gpu(name, gpu):
    run = gpuadd.run(CASES[name].path, device="cuda")
    assert (run.ok, run.simulated, run.output) == (True, False, recorded_output(name))
    assert "simulator" not in {finding.kind for finding in run.findings}


@pytest.mark.parametrize(("name", "sums"), [("vector_add", 10**6), ("matrix_add", 150_000)])
def test_the_examples(name, sums):
    run = gpuadd.run(EXAMPLES / f"{name}.cu")
    assert (run.ok, run.findings) == (True, ())
    assert f"made {sums} sums, and 0 are wrong" in run.output


def test_the_device_is_the_catalogues():
    run = gpuadd.run(QUERY, device="T4")
    assert run.output == "Tesla T4|7.5|40|256|1|65536|1024|7|40|1024|8192"
    assert "simulated as the Tesla T4" in repr(run)


@not_on_standin
def test_the_catalogue_answers_as_this_gpu_does(gpu):
    name = gpuadd.devices()[0].name
    if not catalogue.find(name):
        pytest.skip(f"the catalogue has no {name}")
    assert gpuadd.run(QUERY, device=name).output == gpuadd.run(QUERY, device="cuda").output


def run_with_nvcc_alone(path):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["nvcc", "-w", "-arch=native", path], cwd=folder, check=True)
        command = ["stdbuf", "-oL", "./a.out"]
        return subprocess.check_output(command, cwd=folder, stderr=subprocess.STDOUT, text=True)


if __name__ == "__main__":
    outputs = {name: run_with_nvcc_alone(CASES[name].path) for name in RECORDED_PROGRAMS}
    record = {"gpu": gpuadd.devices()[0].name, "outputs": outputs}
    GPU_OUTPUTS.write_text(json.dumps(record, indent=1) + "\n")
