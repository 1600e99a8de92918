"""Whole programs print the same under the simulator as on a GPU.

To record a GPU's output again, run this file as a script there, with PYTHONPATH=tests. It builds
with nvcc alone.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import pytest
from learner.programs import ADD, FAILING, RIGHT
from support import DATA, ROOT, not_on_standin

import gpuadd
from gpuadd._hardware import catalogue

pytestmark = pytest.mark.programs

RECORDED = DATA / "gpu_outputs.json"
EXAMPLES = ROOT / "examples"
ADVICE = {
    "timers": {"simulator"},
    "structs with padding": {"uncoalesced", "uninitialized"},
}


def recorded(name):
    return json.loads(RECORDED.read_text())["outputs"][name]


@pytest.mark.parametrize("name", RIGHT)
def test_it_prints_what_a_gpu_printed(name):
    run = gpuadd.run(RIGHT[name])
    assert run.ok, run
    assert run.output == recorded(name)
    assert {finding.kind for finding in run.findings} <= ADVICE.get(name, set()), run


def test_failed_calls_give_the_errors_that_a_gpu_gave():
    assert gpuadd.run(FAILING).output.splitlines() == recorded("failing").splitlines()


@not_on_standin
@pytest.mark.parametrize("name", RIGHT)
def test_it_prints_the_same_on_this_gpu(name, gpu):
    run = gpuadd.run(RIGHT[name], device="cuda")
    assert (run.ok, run.simulated, run.output) == (True, False, recorded(name))
    assert "simulator" not in {finding.kind for finding in run.findings}


@pytest.mark.parametrize(("name", "sums"), [("vector_add", 10**6), ("matrix_add", 150_000)])
def test_the_examples(name, sums):
    run = gpuadd.run(EXAMPLES / f"{name}.cu")
    assert (run.ok, run.findings) == (True, ())
    assert f"made {sums} sums, and 0 are wrong" in run.output


def test_managed_memory_is_valid_on_both_sides():
    run = gpuadd.run(
        ADD
        + r"""
        #include <stdio.h>
        __managed__ float bias[2] = {5, 6};
        __global__ void bump() { bias[1]++; }
        int main() {
            float *x, *y;
            cudaMallocManaged(&x, 4000); cudaMallocManaged(&y, 4000);
            for (int i = 0; i < 1000; i++) x[i] = i;
            add<<<4, 256>>>(x, y, y, 1000);
            bias[0] += 2;
            bump<<<1, 1>>>();
            add<<<1, 2>>>(bias, y, y, 2);
            cudaDeviceSynchronize();
            printf("%g %g %g %g\n", y[0], y[1], y[999], bias[1]);
            cudaFree(x); cudaFree(y);
        }"""
    )
    assert (run.output, run.findings) == ("7 8 999 7\n", ())


QUERY = (
    ADD
    + r"""
    #include <stdio.h>
    int main() {
        cudaDeviceProp p;
        cudaFuncAttributes kernel;
        size_t spare, free, total;
        int bus, blocks, grid, block;
        cudaGetDeviceProperties(&p, 0);
        cudaDeviceGetAttribute(&bus, cudaDevAttrGlobalMemoryBusWidth, 0);
        cudaFuncGetAttributes(&kernel, add);
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, add, 96, 9000);
        cudaOccupancyMaxPotentialBlockSize(&grid, &block, add);
        cudaOccupancyAvailableDynamicSMemPerBlock(&spare, add, 8, 128);
        cudaMemGetInfo(&free, &total);
        printf("%s|%d.%d|%d|%d|%d|", p.name, p.major, p.minor, p.multiProcessorCount, bus,
               total == p.totalGlobalMem);
        printf("%zu|%d|%d|%d|", p.sharedMemPerBlockOptin, kernel.maxThreadsPerBlock, blocks, grid);
        printf("%d|%zu", block, spare);
    }"""
)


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


def run_with_nvcc_alone(source):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.cu").write_text(source)
        subprocess.run(["nvcc", "-w", "-arch=native", "a.cu"], cwd=folder, check=True)
        command = ["stdbuf", "-oL", "./a.out"]
        return subprocess.check_output(command, cwd=folder, stderr=subprocess.STDOUT, text=True)


if __name__ == "__main__":
    outputs = {name: run_with_nvcc_alone(x) for name, x in {**RIGHT, "failing": FAILING}.items()}
    record = {"gpu": gpuadd.devices()[0].name, "outputs": outputs}
    RECORDED.write_text(json.dumps(record, indent=1) + "\n")
