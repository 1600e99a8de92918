"""gpuadd.run(..., profile=True), with which a program's launches can be looked into."""

import copy
import dataclasses
import json
import os
import pickle

import numpy as np
import pytest

import gpuadd
from gpuadd import _settings
from gpuadd._cli.commands import main
from gpuadd._programs import estimator

pytestmark = pytest.mark.programs

STEPS = """
struct Pair { float x, y; };
__constant__ float factor;
__device__ int total;

__global__ void scale(const float *from, float *to, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) to[i] = from[i] * factor;
}
__global__ void first_rows(int **rows) { rows[threadIdx.x][1] = 7; }
__global__ void swap(Pair *pairs) { pairs[threadIdx.x].y = 1; }
__global__ void count(int *counter) { *counter += 1; }
struct Matrix { double *values; float *rows[3]; };
__global__ void fill(Matrix m, float *spare) {
    m.values[blockIdx.x] = 2.5;
    m.rows[blockIdx.x][blockIdx.x] = 3;
}

int main() {
    float values[100], *d_a, *d_b;
    for (int i = 0; i < 100; i++) values[i] = i;
    cudaMalloc(&d_a, sizeof values);
    cudaMalloc(&d_b, sizeof values);
    cudaMemcpy(d_a, values, sizeof values, cudaMemcpyHostToDevice);
    for (float by = 2; by < 4; by++) {
        cudaMemcpyToSymbol(factor, &by, sizeof by);
        scale<<<2, 32>>>(d_a, d_a, 100);
    }
    scale<<<4, 32>>>(d_a, d_b, 104);
    cudaFree(d_a);
    cudaFree(d_b);

    int *d_row, **d_rows, *d_total;
    cudaMalloc(&d_row, 3 * sizeof(int));
    cudaMalloc(&d_rows, sizeof d_row);
    cudaMemcpy(d_rows, &d_row, sizeof d_row, cudaMemcpyHostToDevice);
    first_rows<<<1, 1>>>(d_rows);

    Pair *d_pairs;
    cudaMalloc(&d_pairs, 2 * sizeof(Pair) + 1);
    swap<<<1, 2>>>(d_pairs);
    cudaGetSymbolAddress((void **)&d_total, total);
    count<<<1, 1>>>(d_total);
    count<<<1, 1>>>(d_total);

    Matrix m;
    double *spare;
    cudaMalloc(&spare, 4 * sizeof(double));
    m.values = spare;
    for (int i = 0; i < 3; i++) cudaMalloc(&m.rows[i], 3 * sizeof(float));
    cudaMalloc(&d_a, sizeof(float));
    fill<<<3, 1>>>(m, d_a);
    swap<<<1, 2000>>>(d_pairs);
}
"""
LARGE = """
__global__ void idle() { /*\x1b*/ __syncthreads(); }
__global__ void stage() {}
int main() {
    for (int i = 0; i < 50; i++) srand(time(0)), idle<<<1, 64>>>();
    cudaFuncSetAttribute(stage, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000);
    stage<<<400, 32, 60000>>>();
    cudaDeviceReset();
}
"""


@pytest.fixture(scope="module")
def profiled():
    return gpuadd.run(STEPS, profile=True)


def test_each_launch_is_replayed_on_the_memory_that_it_had(profiled):
    twice, thrice = (
        [(x.access, x.array, x.index, x.value) for x in launch.thread(1, 3) if x.array != "factor"]
        for launch in profiled.launches[:2]
    )
    assert twice == [("read", "from", 35, 35), ("write", "to", 35, 70)]
    assert thrice == [("read", "from", 35, 70), ("write", "to", 35, 210)]
    assert [x.thread(0, 0)[-1].value for x in profiled.launches[5:7]] == [1, 2]


def test_writes_and_pictures(profiled):
    short, _, overrun = profiled.launches[:3]
    for key in "to", 1:
        np.testing.assert_array_equal(short.writes(key), np.arange(100) < 64)
    assert not overrun.writes("from").any()
    assert "36 never written" in short.draw().svg
    assert overrun.draw().title == "to after scale<<<4, 32>>>: 100 elements"
    assert "to[100] to to[103]" in overrun.draw(by="block").svg
    with pytest.raises(ValueError, match="which are: from, to"):
        short.writes("n")


def test_an_array_that_is_reached_through_another_has_the_hosts_name(profiled):
    launch = profiled.launches[3]
    assert launch.writes("d_row").tolist() == [0, 1, 0]
    assert launch.draw().title.startswith("d_row after first_rows")
    assert str(launch.thread(0, 0)[-1]) == "line 10: write d_row[1] = bits 0x00000007"


def test_an_array_of_structs_is_counted_in_words(profiled):
    assert profiled.launches[4].writes("pairs").tolist() == [0, 1, 0, 1, 0]


def test_a_value_of_unknown_type_is_shown_as_bits_and_drawn_in_words(profiled):
    launch = profiled.launches[7]
    assert [str(x) for x in launch.thread(1, 0) if x.array.startswith(("spare", "m."))] == [
        "line 15: write spare#1[1] = bits 0x4004000000000000",
        "line 16: write m.rows[i]#2[1] = bits 0x40400000",
    ]
    assert launch.draw("spare#1").title == "spare#1 after fill<<<3, 1>>>: 8 words of 4 bytes"


def test_arrays_of_one_name_are_numbered(profiled):
    launch = profiled.launches[7]
    np.testing.assert_array_equal([launch.writes(f"m.rows[i]#{n}") for n in (1, 2, 3)], np.eye(3))
    assert (launch.writes("spare").sum(), launch.writes("spare#1").sum()) == (0, 6)


def test_each_launch_has_its_counters(profiled):
    short, _, overrun = (x.counters for x in profiled.launches[:3])
    assert [(x.line, x.requests) for x in short.lines if x.requests] == [(8, 4)]
    assert overrun.instructions == 2 * short.instructions


def test_the_command_adds_up_each_kernels_launches(tmp_path, capfd, monkeypatch):
    # With no timer but time(), nothing is estimated while the program runs.
    monkeypatch.delattr(estimator, "estimate")
    (tmp_path / "large.cu").write_text(LARGE)
    assert main(["run", "--profile", str(tmp_path / "large.cu")]) == 0
    output, report = capfd.readouterr()
    assert (output, report.count("Counters of"), "\x1b" in report) == ("", 2, False)
    assert report.startswith("large.cu, simulated: no errors\n")
    assert "Counters of 50 launches of idle<<<1, 64>>>\n" in report
    assert "stage<<<400, 32, 60000>>> would take an estimated" in report

    assert main(["run", "--profile", "--json", str(tmp_path / "large.cu")]) == 0
    idle, _ = json.loads(capfd.readouterr().out)["profile"]
    assert (idle["kernel"], idle["launches"], idle["counters"]["barriers"]) == ("idle", 50, 100)
    assert idle["estimate"]["estimated"]
    assert 50e-6 < idle["estimate"]["seconds"] < 500e-6


def test_another_gpus_registers_are_counted_after_the_run(profiled):
    kernel = profiled.launches[0]._replay.function
    for name, architecture in ("T4", "sm_75"), ("H100", "sm_90"):
        assert f"for '{architecture}'" in kernel.assemble(gpuadd.device_query(name))
        assert name in profiled.launches[0].estimate(name).device


def test_asdict_gives_the_fields_and_a_deep_copy_has_the_replay(profiled):
    fields = ["kernel", "grid", "block", "shared_bytes", "line", "refused", "stream", "concurrent"]
    assert list(dataclasses.asdict(profiled.launches[0])) == fields
    assert copy.deepcopy(profiled).launches[0].writes("to").sum() == 64


def test_a_refused_launch(profiled):
    with pytest.raises(ValueError, match="swap cannot be looked into: CUDA refused it"):
        profiled.launches[-1].draw()


def test_a_pickle_keeps_the_fields_alone(profiled):
    opened = pickle.loads(pickle.dumps(profiled))
    assert (opened.launches, opened.to_dict()) == (profiled.launches, profiled.to_dict())
    with pytest.raises(ValueError, match="it was unpickled"):
        opened.launches[0].thread(0, 0)
    with pytest.raises(ValueError, match="it was unpickled"):
        _ = opened.launches[0].counters


def test_the_replays_keep_no_file_of_the_program_open():
    def count_files():
        return sum("memfd:gpuadd" in os.path.realpath(x) for x in os.scandir("/proc/self/fd"))

    before = count_files()
    run = gpuadd.run(STEPS, profile=True)
    assert count_files() <= before
    assert run.launches[0].thread(1, 3)


def test_without_it_the_run_is_the_same_and_the_error_says_what_to_pass(profiled):
    plain = gpuadd.run(STEPS)
    assert plain.to_dict() == profiled.to_dict()
    launch = plain.launches[0]
    looks = launch.draw, launch.estimate, lambda: launch.counters, lambda: launch.writes("to")
    for look in *looks, lambda: launch.thread(0, 0):
        with pytest.raises(ValueError, match=r"needs gpuadd.run\(\.\.\., profile=True\)"):
            look()


def test_snapshots_stop_at_a_quarter_of_the_memory(environment):
    environment.setattr(_settings, "usable_memory", lambda: 4 * 1000)
    launches = gpuadd.run(STEPS, profile=True).launches
    assert launches[1].writes("to").sum() == 64
    with pytest.raises(ValueError, match="a quarter of this machine's"):
        launches[2].draw()
