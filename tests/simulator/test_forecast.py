"""The forecast that stops a launch which is too long for its time limit, and the kernel's clock."""

import numpy as np
import pytest
from learner import kernel, needs_nvrtc

import gpuadd
from gpuadd._device_model.launch import OVERRIDES, Launch

pytestmark = needs_nvrtc

BLOCKS = 1000
BUSY = "float x = a[0]; for (int k = 0; k < 2000; k++) x = x * x + 1; c[blockIdx.x] = x;"
# A grid of busy blocks is foreseen to take about 3 ms, so a limit of 1 ms suits a third of them.
LIMIT = 1e-3


@pytest.fixture
def foresee(environment):
    """Launches under LIMIT, and returns the foreseen seconds and the count of blocks that ran."""
    launches, run = [], Launch.run

    def run_with_limit(launch, *arguments, **options):
        launches.append(launch)
        run(launch, *arguments, most_seconds=LIMIT, **options)

    def launch(body, cores):
        environment.setitem(OVERRIDES, "cores", cores)
        launches.clear()
        a, b, c = np.zeros((3, BLOCKS), "f")
        kernel(body)[BLOCKS, 1](a, b, c, 0)
        return launches[0].foreseen_seconds, np.count_nonzero(c)

    environment.setattr(Launch, "run", run_with_limit)
    return launch


def test_a_long_launch_is_stopped_alike_on_any_cores(foresee):
    seconds, blocks = foresee(BUSY, cores=1)
    assert LIMIT < seconds < 3 * LIMIT
    assert blocks == 63
    assert foresee(BUSY, cores=4) == (seconds, blocks)


@pytest.mark.parametrize(
    ("condition", "busy_blocks"),
    [("blockIdx.x == 619", 1), ("blockIdx.x / 200 == 3", 200), ("blockIdx.x % 5 == 4", 200)],
)
def test_a_few_busy_blocks_do_not_stop_it(foresee, condition, busy_blocks):
    """Block 619 is the first to run."""
    assert foresee(f"if ({condition}) {{ {BUSY} }}", cores=2) == (0, busy_blocks)


def test_an_idle_first_block_does_not_hide_the_rest(foresee):
    assert foresee(f"if (blockIdx.x != 619) {{ {BUSY} }}", cores=2)[0] > LIMIT


def test_a_launch_that_keeps_to_one_core_is_foreseen_to_take_longer(foresee):
    assert foresee(f"atomicAdd((int *)b, 1); {BUSY}", cores=2)[0] > 7 * foresee(BUSY, cores=2)[0]


def test_the_threads_for_10_to_the_8_elements_are_within_the_limit(environment):
    environment.setitem(OVERRIDES, "most_seconds", 1e-9)  # so that only the first blocks run
    a, b, c = np.zeros((3, 1), "f")
    assert kernel("")[-(-(10**8) // 1024), 1024](a, b, c, 0).ok


def test_the_clock_rises_and_a_wait_for_it_ends():
    source = """__global__ void wait(long long *cycles) {
        long long start = clock64();
        while (clock64() - start < 2000000000) {}
        cycles[blockIdx.x] = clock() - start; }"""
    cycles = np.zeros(2, "i8")
    run = gpuadd.Kernel(source)[2, 1](cycles)
    assert 2e9 < cycles[0] == cycles[1] < 2.1e9
    assert run.ok
    assert ("simulator", 2) in [(x.kind, x.line) for x in run.findings]
