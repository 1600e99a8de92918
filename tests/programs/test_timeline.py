"""A program's own timers, which follow the estimated timeline."""

import time
from pathlib import Path

import pytest

import gpuadd
from gpuadd._programs import estimator

pytestmark = pytest.mark.programs

CLOCKS = """clock realtime monotonic raw coarse boottime process thread gettimeofday timespec_get
    steady_clock system_clock omp_get_wtime polled"""
WAITS = "usleep sleep_for until condition system future semaphore absolute"
LOOPS = r"""#include <stdio.h>
__global__ void bump(int *x, int n) { for (int i = threadIdx.x; i < n; i += 32) x[i]++; }
int main() {
    int *x, last;
    float ms;
    cudaEvent_t start, stop;
    cudaMalloc(&x, 1 << 16);
    cudaMemset(x, 0, 1 << 16);
    bump<<<1, 32>>>(x, 1);
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    cudaEventRecord(start);
    for (int i = 0; i < 200; i++) bump<<<1, 32>>>(x, 8000);
    for (int i = 0; i < 200; i++) bump<<<1, 32>>>(x, 8000 + 32 * i);
    cudaEventRecord(stop);
    cudaMemcpy(&last, x, sizeof last, cudaMemcpyDeviceToHost);
    cudaEventElapsedTime(&ms, start, stop);
    printf("%d %f", last, ms);
    cudaFree(x);
}"""


def about_timing(run):
    return [x for x in run.findings if x.kind != "few-threads"]


@pytest.fixture(scope="module")
def run():
    path = Path(__file__).with_name("timeline.cu")
    return gpuadd.run(path, options=["-Xcompiler=-fopenmp"], profile=True)


@pytest.fixture(scope="module")
def took(run):
    """The microseconds that the program printed, by name."""
    assert run.ok, run
    return {name: float(x) for name, x in map(str.split, run.output.splitlines())}


@pytest.fixture
def estimated(monkeypatch):
    """The launches that are estimated while a program runs."""
    replays, estimate = [], estimator.estimate
    monkeypatch.setattr(estimator, "estimate", lambda x, gpu: replays.append(x) or estimate(x, gpu))
    return replays


def test_events_give_a_launchs_estimate_from_the_memory_that_it_had(run, took):
    for name, launch in zip(["first", "second", "small", "full"], run.launches, strict=False):
        assert took[name] == pytest.approx(max(1e6 * launch.estimate().seconds, 4) + 1.5, abs=0.002)
    assert took["first"] > took["second"]


def test_events_count_the_hosts_sleep_and_are_never_at_one_time(took):
    assert took["nothing"] == 1.5
    assert took["sleep"] > 2000


def test_only_small_kernels_in_unordered_streams_overlap(took):
    assert took["two_full"] == pytest.approx(2 * took["full"], abs=12)
    assert took["two_by_two_small"] == pytest.approx(2 * took["small"], abs=12)
    assert took["ordered_small"] == pytest.approx(2 * took["small"], abs=12)


def test_copies_take_their_bytes_and_only_opposite_ones_overlap(took):
    size = 13 << 20
    assert took["pinned"] == pytest.approx(size / 52e3, rel=0.2)
    assert took["two_in"] == pytest.approx(2 * took["pinned"], abs=6)
    assert took["in_and_out"] == pytest.approx(took["pinned"], abs=6)
    assert took["pageable"] == pytest.approx(size / 12e3, rel=0.2)
    assert 8 < took["memset"] == took["on_device"] < 25


@pytest.mark.parametrize("name", CLOCKS.split())
def test_a_wait_moves_each_clock_on_and_the_simulator_does_not(took, name):
    assert took["small"] < took[name] < took["small"] + 100


def test_a_launch_with_no_wait_takes_only_its_queueing(took):
    assert 4 <= took["no_wait"] < took["small"]


def test_time_agrees_with_the_other_clocks(took):
    assert -1.01e6 < took["time"] <= 0


@pytest.mark.parametrize("name", WAITS.split())
def test_a_timed_wait_lasts_its_time_while_another_thread_launches(took, name):
    assert 10_000 <= took[f"wait_{name}"] < 40_000


def test_the_run_says_once_that_its_times_are_estimates(run):
    notice, advice = about_timing(run)
    assert (notice.kind, advice.kind) == ("simulator", "timing")
    assert "estimates for the NVIDIA H100" in notice.message
    assert "no device is named" in notice.message
    assert "validated" not in notice.message


def test_launches_that_are_alike_share_an_estimate(estimated):
    run = gpuadd.run(LOOPS, device="T4", profile=True)
    assert 16 < len(estimated) < 30
    first, *rest = (x.estimate().seconds for x in run.launches[200::40])
    last, ms = run.output.split()
    assert (last, float(ms)) == (
        "401",
        pytest.approx(1e3 * (200 * first + 40 * sum(rest)), rel=0.15),
    )
    (notice,) = about_timing(run)
    assert "Tesla T4, and not measurements. The model was not validated" in notice.message


def test_slow_estimates_are_given_up_and_do_not_make_the_program_late(monkeypatch):
    def estimate(replay, gpu, estimate=estimator.estimate):
        time.sleep(0.3)
        return estimate(replay, gpu)

    monkeypatch.setattr(estimator, "estimate", estimate)
    monkeypatch.setattr(estimator, "_SHARE", 0.1 / 60)
    run = gpuadd.run(LOOPS)
    assert (run.ok, run.output.split()[0]) == (True, "401")
    assert "could not be estimated" in about_timing(run)[0].message
    assert "longer timeout" in about_timing(run)[0].message
