"""Estimates of a launch's time: against recorded times, and as Run, Report and Sweep give them."""

import importlib
import json
import pickle
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from learner import INDEX, XY, guarded_add, kernel, needs_nvrtc
from support import ROOT

import gpuadd
from gpuadd._device_model.launch import OVERRIDES
from gpuadd._display.tables import format_estimate
from gpuadd._estimates import sampling

pytestmark = needs_nvrtc

GRID_STRIDE = f"{INDEX} for (; i < n; i += gridDim.x * blockDim.x) c[i] = a[i] + b[i];"
SHARED_COLUMN = f"""{INDEX} __shared__ float s[32][32]; float sum = 0;
if (threadIdx.x < 32) for (int k = 0; k < 32; k++) s[k][threadIdx.x] = k;
__syncthreads();
for (int k = 0; k < 32; k++) sum += s[i % 32][(k + n) % 32];
c[i] = sum;"""


@pytest.fixture(autouse=True)
def small_samples(request, environment):
    """Makes all but the test of accuracy quick."""
    if not request.node.get_closest_marker("large"):
        environment.setattr(sampling, "_FUEL", sampling._FUEL // 16)


def launch(add, grid, block, size, **keywords):
    a, b, c = np.ones((3, size), "f4")
    return add[grid, block](a, b, c, size, **keywords)


def launch_add(a, b, c, block=256):
    guarded_add()[-(-a.size // block), block](a, b, c, a.size)


@pytest.mark.large
@pytest.mark.parametrize("gpu", ["H100", "H200"])
@pytest.mark.slow
def test_against_recorded_times(gpu, environment):
    environment.syspath_prepend(ROOT / "benchmarks" / "estimates")
    accuracy = importlib.import_module("accuracy")
    pairs = accuracy.compare(accuracy.held_out.LAUNCHES, gpu)
    found = accuracy.summarize(pairs)
    assert len(pairs) >= 100
    assert all(np.less_equal(found, (0.1, 0.3, 2.5, 1.1))), found


@pytest.mark.parametrize(
    ("limiter", "body", "grid", "block", "size"),
    [
        ("launch", GRID_STRIDE, 4, 256, 1000),
        ("blocks", GRID_STRIDE, 2**14, 8, 2**17),
        ("latency", GRID_STRIDE, 1, 256, 2**15),
        ("dram", GRID_STRIDE, 1056, 256, 2**21),
        ("l2", f"{INDEX} c[i % 1024 * 1024 + i / 1024] = a[i];", 4096, 256, 2**20),
        ("l1", SHARED_COLUMN, 264, 256, 2**17),
        (
            "instructions",
            f"{INDEX} int x = i; for (int k = 1; k < 30; k++) x += x / (n + k); c[i] = x;",
            1056,
            256,
            2**19,
        ),
        ("atomics", f"{INDEX} atomicAdd(c, a[i]);", 64, 256, 2**14),
    ],
)
def test_each_limiter(limiter, body, grid, block, size):
    estimate = launch(kernel(body), grid, block, size).estimate()
    assert estimate.limiter == limiter == max(estimate.limits, key=estimate.limits.get)
    assert estimate.limits[limiter] <= estimate.seconds <= sum(estimate.limits.values())
    assert f"The limiter is {limiter}: " in " ".join(repr(estimate).split())


def test_the_device_is_the_launchs_and_else_the_h100():
    plain, on_t4 = (launch(guarded_add(), 1024, 256, 2**18, device=x) for x in (None, "T4"))
    assert plain.estimate() == on_t4.estimate("h100")
    assert plain.estimate("T4") == on_t4.estimate()
    assert (plain.estimate().validated, on_t4.estimate().validated) == (True, False)
    assert on_t4.estimate().limits["dram"] > 10 * plain.estimate().limits["dram"]
    assert ("not validated" in repr(plain.estimate()), plain.seconds) == (False, None)
    assert "not validated" in on_t4.estimate().draw().svg
    with pytest.raises(ValueError, match="not for 'cpu'"):
        plain.estimate("cpu")


def test_an_estimate_says_that_it_is_one_and_has_two_digits():
    estimate = launch(kernel(GRID_STRIDE), 1, 32, 5000).estimate()
    time = format_estimate(estimate.seconds)
    assert re.fullmatch(r"\d\d µs", time)
    assert f"an estimated {time}" in repr(estimate)
    assert f"an estimated {time}" in estimate._repr_html_()
    texts = [x.text for x in ElementTree.fromstring(estimate.draw().svg)]
    assert {
        "Estimated time on the NVIDIA H100 80GB HBM3: add<<<1, 32>>>",
        time,
        *estimate.limits,
    } <= set(texts)
    assert json.loads(json.dumps(estimate.to_dict()))["estimated"] is True
    assert pickle.loads(pickle.dumps(estimate)) == estimate


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (3.04e-6, "3.0 µs"),
        (9.96e-6, "10 µs"),
        (274e-6, "270 µs"),
        (999e-6, "1.0 ms"),
        (1234, "1,200 s"),
    ],
)
def test_two_digits(seconds, text):
    assert format_estimate(seconds) == text


def test_an_estimate_is_of_the_data_that_the_launch_had_and_changes_none():
    count_down = kernel(f"{INDEX} float x = c[i]; while (x > 0) x -= a[i]; c[i] = x;")
    a, c = np.ones(32, "f4"), np.full(32, 5000, "f4")
    long, short = (count_down[1, 32](a, a, c, 32) for _ in range(2))
    assert long.estimate().seconds > 5 * short.estimate().seconds
    assert long.estimate() == long.estimate()
    assert not c.any()


def test_a_sample_stands_for_blocks_whose_work_differs(environment):
    triangle = kernel(
        f"{XY} float s = 0; for (int k = x; k < y; k += 8) s = s * s + a[x];\nc[y * 512 + x] = s;"
    )
    run = launch(triangle, (32, 32), (16, 16), 512**2)
    sampled = run.estimate().limits
    environment.setattr(sampling, "_FUEL", 2**40)
    whole = run.estimate().limits
    assert sampled != whole
    assert sampled["instructions"] == pytest.approx(whole["instructions"], rel=0.1)


@pytest.mark.parametrize("block", ["0", "777", "gridDim.x - 1"])
def test_one_long_block_counts_once_wherever_it_is(block):
    def estimate(condition, grid):
        loop = "for (int k = 0; k < 20000; k++) x = x * x - 1;"
        body = f"{INDEX} float x = a[i]; if ({condition}) {loop} c[i] = x;"
        return launch(kernel(body), grid, 256, 2**20).estimate()

    among_many = estimate(f"blockIdx.x == {block}", 4096)
    assert among_many.seconds == pytest.approx(estimate("n", 1).seconds, rel=0.15)
    assert among_many.help.startswith("One block has far more work")


def test_a_sleep_takes_its_time():
    assert 5e-4 < launch(kernel("__nanosleep(500000);"), 1, 1, 1).estimate().seconds < 5.2e-4


def test_what_has_no_estimate(environment):
    meet = "if (threadIdx.x == 0) { atomicAdd(c, 1); while (atomicAdd(c, 0) < n + 1); }"
    with pytest.raises(NotImplementedError, match="wait for a signal"):
        launch(kernel(meet), 8, 32, 8).estimate()
    with pytest.raises(ValueError, match="has errors"):
        launch(kernel("c[n] = 1;"), 1, 1, 8).estimate()
    run = launch(guarded_add(), 1, 32, 8)
    environment.setitem(OVERRIDES, "deadline", 0.0)
    with pytest.raises(ValueError, match="does not end"):
        run.estimate()


def test_a_report_estimates_the_shape_that_a_gpu_would_time():
    report = gpuadd.check(launch_add, shapes=[1000], device="H200")
    estimate = report.estimate()
    assert (estimate.device, report.gb_per_s) == ("NVIDIA H200", None)
    assert "for shape (67108864,)" in repr(estimate)
    stored = pickle.loads(pickle.dumps(report))
    assert (stored.estimate(), stored.counters) == (estimate, report.counters)
    with pytest.raises(ValueError, match="pickled before its estimate for the Tesla T4"):
        stored.estimate("T4")

    slow = gpuadd.check(lambda *x: kernel(GRID_STRIDE)[1, 32](*x, x[0].size), shapes=[1000])
    assert "for shape (1048576,)" in repr(slow.estimate())


def test_a_report_estimates_only_what_passed():
    with pytest.raises(ValueError, match="fails its check"):
        gpuadd.check(lambda a, b, c: None).estimate()
    add = guarded_add()
    report = gpuadd.check(lambda a, b, c: add[-(-a.size // 256), 256](a, b, c, a.size), shapes=[9])
    add = kernel("")
    with pytest.raises(ValueError, match="this check did not run"):
        report.estimate()


def test_a_sweep_of_gpuadds_kernel_and_of_the_same_by_a_user(tmp_path):
    ours, theirs = (
        gpuadd.sweep(2**28, blocks=[32, 256], device="H200", launch=x) for x in (None, launch_add)
    )
    for sweep in ours, theirs:
        assert (sweep.estimated, sweep.best.block, len(sweep.ties)) == (True, (256, 1, 1), 1)
        assert (sweep.rows[0].limiter, sweep.rows[0].interval) == ("blocks", None)
        assert sweep.tuned.seconds < sweep.best.seconds
    assert ours.best.seconds == pytest.approx(theirs.best.seconds, rel=0.1)
    assert repr(ours).startswith("Estimated sweep")
    assert "Median" not in repr(ours)
    ours.save(tmp_path / "sweep.json")
    saved = json.loads((tmp_path / "sweep.json").read_text())
    assert (saved["version"], saved["estimated"], saved["tuned"]["estimated"]) == (2, True, True)
    assert gpuadd.Sweep.load(tmp_path / "sweep.json") == ours
    pytest.importorskip("matplotlib")
    assert ours.plot().axes[0].get_ylabel() == "Estimated GB/s"


def test_a_sweep_of_a_matrix():
    sweep = gpuadd.sweep((4096, 4096), blocks=[(1, 256), (32, 8)], dtype="int16", device="T4")
    assert (sweep.best.block, sweep.rows[0].limiter) == ((32, 8, 1), "l2")
    assert "not validated" in repr(sweep)


def test_a_fixed_grid_is_scaled_from_a_smaller_array():
    def in_one_block(a, b, c, block):
        kernel(GRID_STRIDE)[1, block](a, b, c, a.size)

    small, large = (
        gpuadd.sweep(n, blocks=[1024], device="H100", launch=in_one_block) for n in (2**19, 2**28)
    )
    assert large.best.seconds == pytest.approx(2**9 * small.best.seconds, rel=0.03)


@pytest.mark.parametrize(
    ("body", "most_blocks", "cause"),
    [
        (f"{INDEX} if (i < n) c[i] = a[i] + b[i];", 50000, "write only a part of c"),
        (
            f"{INDEX} if (i < n) c[i * 512 / (n > 0 ? 512 : 1)] = a[i] + b[i];",
            2**20,
            "out of bounds",
        ),
    ],
)
def test_a_sweep_refuses_an_add_that_is_wrong_only_when_large(body, most_blocks, cause):
    def launch_with(a, b, c, block):
        kernel(body)[min(-(-a.size // block), most_blocks), block](a, b, c, a.size)

    with pytest.raises(ValueError, match=f"the block 256 fails.*{cause}"):
        gpuadd.sweep(2**24, blocks=[256], device="H100", launch=launch_with)


def test_each_of_an_adds_launches_has_its_own_time():
    def with_a_head(a, b, c, block):
        for part in slice(1), slice(1, None):
            kernel(GRID_STRIDE)[512, block](a[part], b[part], c[part], a[part].size)

    def whole(a, b, c, block):
        kernel(GRID_STRIDE)[512, block](a, b, c, a.size)

    two, one = (
        gpuadd.sweep(2**22, blocks=[256], device="H100", launch=x) for x in (with_a_head, whole)
    )
    assert 2e-6 < two.best.seconds - one.best.seconds < 6e-6
