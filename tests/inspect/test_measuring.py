"""trace, sweep and profile. Nothing here depends on how long anything takes."""

import itertools
import sys

import numpy as np
import pytest
from standin.control import standin
from support import DTYPES, needs_standin, not_on_standin, random_values

import gpuadd
from gpuadd import _core
from gpuadd._hardware import measuring
from gpuadd._inspect import medians, sweep_times, sweeps


@pytest.mark.parametrize(
    ("shape", "block", "per_thread"),
    [
        (12, 4, None),
        ((), 32, None),
        (1000, 100, 3),
        ((30, 41), 256, None),
        ((30, 41), (16, 16), None),
        ((5, 9, 21), (7, 3), 2),
        ((5, 9, 21), (8, 8, 4), None),
    ],
)
def test_each_thread_is_where_the_plan_puts_it(gpu, shape, block, per_thread):
    trace = gpuadd.trace(shape, block=block, per_thread=per_thread)
    plan = gpuadd.plan(shape, block=block, per_thread=per_thread)
    threads = trace.threads
    assert (trace.grid, trace.block, trace.device) == (plan.grid, plan.block, plan.device)
    assert (len(threads), (~threads["active"]).sum()) == (plan.threads, plan.idle_threads)
    for thread in threads[threads["active"]]:
        place = plan.locate(thread["index"])
        assert thread["block"] == np.ravel_multi_index(place.block, plan.grid, order="F")
        assert thread["thread"] == np.ravel_multi_index(place.thread, plan.block, order="F")
        assert (thread["warp"], thread["lane"]) == (place.warp, place.lane)
    assert threads["start_ns"].min() == 0
    assert (threads["end_ns"] >= threads["start_ns"]).all()
    assert (threads["sm"] == trace.blocks["sm"][threads["block"]]).all()


def test_a_block_stays_on_one_sm(gpu):
    assert len(set(gpuadd.trace(1024, block=1024).threads["sm"])) == 1
    assert 1 < len(set(gpuadd.trace(1024, block=256).threads["sm"])) <= 4


@not_on_standin
def test_the_largest_trace(gpu):
    trace = gpuadd.trace(2**23, block=512)
    assert (trace.threads["index"] == np.arange(2**23)).all()
    assert len(np.unique(trace.blocks["sm"])) == trace.device.multiprocessors


@pytest.mark.parametrize(
    ("shape", "block", "error", "message"),
    [
        (2**23 + 1, 256, ValueError, "at most 8,388,608 threads.* 8,388,864"),
        (10**12, 256, ValueError, "at most 8,388,608 threads"),
        ((70_000, 2), (2, 1), ValueError, "one launch"),
        (0, 32, ValueError, "empty"),
        (9, 2048, gpuadd.LaunchError, "1024"),
        (9, None, TypeError, "needs a block"),
    ],
)
def test_what_cannot_be_traced(gpu, shape, block, error, message):
    with pytest.raises(error, match=message):
        gpuadd.trace(shape, block=block)


@pytest.fixture
def few_rounds(environment):
    environment.setattr(measuring, "_MOST_ROUNDS", 7)


def test_a_sweep_has_a_row_for_each_launch(gpu, few_rounds, capsys):
    sweep = gpuadd.sweep((40, 50), blocks=[64, (16, 16)], per_thread=(1, 3))
    assert "Timing" in capsys.readouterr().err
    assert [(row.kernel, row.block, row.per_thread, row.grid) for row in sweep.rows] == [
        ("1d", (64, 1, 1), 1, (32, 1, 1)),
        ("2d", (16, 16, 1), 1, (4, 3, 1)),
        ("1d", (64, 1, 1), 3, (11, 1, 1)),
        ("2d", (16, 16, 1), 3, (2, 3, 1)),
    ]
    for row in (*sweep.rows, sweep.tuned):
        assert 0 < row.interval[0] <= row.seconds <= row.interval[1]
        assert row.gb_per_s == pytest.approx(12 * 2000 / row.seconds / 1e9)
        assert row.share_of_peak == pytest.approx(1e9 * row.gb_per_s / sweep.device.peak_bandwidth)
    assert sweep.rows[0].occupancy == gpuadd.plan(2000, block=64).occupancy


def test_the_default_blocks_suit_the_shape(gpu, few_rounds):
    assert [row.block[0] for row in gpuadd.sweep(99).rows] == list(sweeps.BLOCKS_1D)
    assert {(16, 16, 1), (1, 256, 1), (256, 1, 1)} < {
        row.block for row in gpuadd.sweep((9, 9)).rows
    }


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_sweep_of_every_dtype(gpu, few_rounds, dtype):
    assert gpuadd.sweep(99, dtype=dtype, blocks=32, per_thread=2).dtype == dtype.name


def test_shapes_are_tied_only_where_the_noise_cannot_part_them(gpu, environment):
    noise = np.linspace(-1, 1, 25)
    microseconds = [110 + noise, 103 + 9 * noise, 100 + noise, 100.1 + 0 * noise, 90 + noise]
    environment.setattr(
        sweep_times, "time_in_turns", lambda *_, **__: [list(x / 1e6) for x in microseconds]
    )
    sweep = gpuadd.sweep(99, blocks=[32, 64, 128, 256])
    assert [row.block[0] for row in sweep.ties] == [128, 256, 64]
    assert sweep.best is sweep.ties[0]
    assert [line.split()[0] for line in str(sweep).splitlines() if line.endswith("best")] == ["128"]


@pytest.mark.parametrize(("count", "ranks"), [(7, (1, 7)), (10, (2, 9)), (25, (8, 18))])
def test_the_interval_is_the_sign_tests(count, ranks):
    assert medians.median_interval(list(range(count, 0, -1))) == ranks


def test_a_launch_that_misses_an_element_is_never_timed(gpu, environment):
    add = _core.add

    def careless(a, b, out, **launch):
        add(*(x[: -1 if launch.get("block") == 64 else None] for x in (a, b, out)), **launch)
        return out

    environment.setattr(_core, "add", careless)
    environment.setattr(_core, "time_on_gpu", None)
    with pytest.raises(gpuadd.GPUError, match=r"64.*differs from NumPy's"):
        gpuadd.sweep(999, dtype=bool, blocks=[32, 64])


@pytest.mark.parametrize(
    ("shape", "options", "error", "message"),
    [
        (10**9, {"blocks": [32, 2048]}, gpuadd.LaunchError, "2048"),
        ((9, 9), {"blocks": (16, 16)}, ValueError, r"write blocks=\[\(16, 16\)\]"),
        (2**45, {}, MemoryError, "the GPU has"),
        (9, {"blocks": []}, ValueError, "blocks is empty"),
        (9, {"per_thread": range(1, 10**9)}, ValueError, "per_thread asks for more"),
        (9, {"per_thread": range(1, 10**6)}, ValueError, "each block with each per_thread"),
        (9, {"per_thread": 0}, gpuadd.LaunchError, "per_thread"),
        (9, {"dtype": "bfloat16"}, TypeError, "no bfloat16"),
        ((3, 0), {}, ValueError, "empty"),
        (9, {"device": "cpu"}, ValueError, "on a real GPU, not on 'cpu'"),
    ],
)
def test_what_cannot_be_swept(gpu, shape, options, error, message):
    with pytest.raises(error, match=message):
        gpuadd.sweep(shape, **options)


@pytest.mark.parametrize("blocks", [range(1, 10**9), itertools.repeat(32)])
def test_endless_blocks_are_refused(blocks):
    with pytest.raises(ValueError, match="at most 1,000,000 launches, and blocks asks for more"):
        gpuadd.sweep(99, blocks=blocks, device="T4")


def test_the_bar_on_a_terminal_goes_when_it_is_done(gpu, few_rounds, environment, capsys):
    environment.setattr(sys.stderr, "isatty", lambda: True)
    gpuadd.sweep(9, blocks=[32])
    shown = capsys.readouterr().err
    assert "86%" in shown
    assert shown.endswith("\r\x1b[K")


def test_a_profile_times_every_step_and_leaves_out_alone(gpu):
    a = random_values((30, 40), "f")
    before = a.copy()
    profile = gpuadd.profile(a, a[0], out=a, block=(8, 8))
    assert (a == before).all()
    assert list(profile.steps) == ["allocate", "copy in", "launch", "copy back", "free"]
    times = [profile.pipelined, profile.resident, profile.cpu, profile.numpy]
    assert min(*profile.steps.values(), *times) > 0
    assert (profile.shape, profile.dtype, profile.block) == ((30, 40), "float32", (8, 8, 1))
    assert profile.host == gpuadd.device_query("cpu")


def test_a_profile_takes_what_add_takes(gpu):
    assert gpuadd.profile([1, 2], 3.5, dtype="e").dtype == "float16"
    assert gpuadd.profile(1, 2).shape == ()
    assert gpuadd.profile(np.array([np.nan, np.inf]), -np.inf).shape == (2,)
    with pytest.raises(TypeError, match="an operand is on a GPU"):
        gpuadd.profile(gpuadd.to_device([1]), 1)
    with pytest.raises(ValueError, match="empty"):
        gpuadd.profile([], [])


@needs_standin
def test_any_cuda_call_of_the_stopwatch_may_fail():
    a, events, failed = gpuadd.to_device([1]), standin.events, set()
    for nth in range(1, 40):
        standin.failure, standin.calls_until_failure = 999, nth
        try:
            assert _core.time_on_gpu(0, lambda: gpuadd.add(a, a, a)) > 0
        except gpuadd.GPUError as error:
            failed.add(error.step)
        finally:
            standin.calls_until_failure = 0
    assert {"cudaEventRecord", "cudaEventSynchronize", "cudaEventElapsedTime"} < failed
    assert standin.events - events <= 6  # only where the GPU could not be entered again


@pytest.mark.parametrize("idle", ["block", "device", "out"])
def test_a_profile_catches_a_sum_that_writes_nothing(gpu, environment, idle):
    def add(a, b, *out, **keywords):
        way = "block" if "block" in keywords else "out" if out else "device"
        return (out or [keywords["out"]])[0] if way == idle else gpuadd.add(a, b, *out, **keywords)

    environment.setattr(gpuadd._core, "add", add)
    with pytest.raises(gpuadd.GPUError, match="differs from NumPy's"):
        gpuadd.profile(np.zeros(99), np.zeros(99), out=np.zeros(99))
