"""A launch's counters, and the advice that comes from them."""

import pickle

import numpy as np
import pytest
from learner import INDEX, XY, guarded_add, kernel, needs_nvrtc

import gpuadd

pytestmark = needs_nvrtc

TREE = """__shared__ float s[256]; int t = threadIdx.x;
s[t] = a[blockIdx.x * 256 + t];
__syncthreads();
for (int step = %s; %s; step %s 2) {
    if (%s)
        s[t] += s[t + step];
    __syncthreads();
}
if (t == 0) atomicAdd(c, s[0]);"""
INTERLEAVED = TREE % ("1", "step < 256", "*=", "t % (2 * step) == 0")
SEQUENTIAL = TREE % ("128", "step", "/=", "t < step")
PRODUCT = f"""{XY} float sum = 0;
for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];
c[y * n + x] = sum;"""


def launch(add, grid, block, size, n=None):
    a, b, c = np.ones((3, size), "f4")
    return add[grid, block](a, b, c, n or size)


def test_the_counters_of_an_add():
    counters = launch(guarded_add(), 4, 256, 1000).counters
    assert (counters.requests, counters.sectors) == (3 * 32, 3 * 125)
    assert (counters.shared_wavefronts, counters.atomics, counters.barriers) == (0, 0, 0)
    assert counters.instructions == sum(x.instructions for x in counters.lines)
    assert counters.instructions % 32 == 0
    index, guarded = (x for x in counters.lines if x.line in (3, 4))
    assert (index.code, index.requests) == (INDEX, 0)
    assert 31.25 <= guarded.active_lanes < counters.active_lanes < 32
    assert guarded.requests == counters.requests


def test_the_counters_of_two_trees():
    interleaved, sequential = (launch(kernel(x), 4, 256, 1024) for x in (INTERLEAVED, SEQUENTIAL))
    for run, warps in (interleaved, 47), (sequential, 12):
        lines = {x.line: x for x in run.counters.lines}
        assert lines[8].active_lanes == pytest.approx(255 / warps)
        assert lines[8].shared_wavefronts == 4 * 3 * warps
        assert (lines[5].barriers, lines[9].barriers, lines[11].atomics) == (32, 8 * 32, 4)
    assert [(x.kind, x.line) for x in interleaved.findings] == [("divergence", 8)]
    assert sequential.findings == ()


# Nsight Compute counted these on an H200.
@pytest.mark.parametrize(
    ("kind", "index", "loads", "stores"),
    [
        ("float", "t", 1, 1),
        ("float", "2 * t", 2, 2),
        ("float", "32 * t", 32, 32),
        ("float2", "t", 2, 2),
        ("float2", "t / 2", 1, None),
        ("float2", "t % 16", 2, None),
        ("float2", "2 * t", 4, 4),
        ("float4", "t", 4, 4),
        ("float4", "t / 8", 2, None),
        ("float4", "t % 4", 4, None),
    ],
)
def test_wavefronts(kind, index, loads, stores):
    body = f"""__shared__ {kind} s[1024]; int t = threadIdx.x;
    for (int k = t; k < n; k += 32) s[k] = a[t];
    __syncthreads(); c[t] = s[{index}];
    __syncthreads(); if ({int(bool(stores))}) s[{index}] = b[t];
    __syncthreads(); c[32 + t] = s[t];"""
    lines = launch(kernel(body, kind=kind), 1, 32, 256, 1024).counters.lines
    counted = {x.line: x.shared_wavefronts for x in lines}
    assert (counted[5], counted[6] or None) == (loads, stores)


def test_a_library_function_counts_on_the_line_that_calls_it():
    run = launch(kernel(f"{INDEX}\natomicAdd(c, a[i]);", options=("-G",)), 1, 32, 32)
    assert all(x.line for x in run.counters.lines)
    assert [(x.line, x.atomics) for x in run.counters.lines if x.atomics] == [(4, 32)]


def test_counters_print_and_pickle():
    run = launch(kernel("c[threadIdx.x] = 1; // <b>"), 1, 32, 32)
    assert repr(run.counters).splitlines()[0] == "Counters of add<<<1, 32>>>"
    assert "&lt;b&gt;" in run.counters._repr_html_()
    assert pickle.loads(pickle.dumps(run)).counters == run.counters
    assert run.to_dict()["counters"]["sectors"] == 4


@pytest.mark.parametrize(
    ("body", "grid", "block", "n", "kinds"),
    [
        (
            "float s = 0; for (int i = 0; i < n; i++) s += a[i]; *c = s;",
            1,
            1,
            4096,
            ["few-threads"],
        ),
        ("float s = 0; for (int i = 0; i < n; i++) s += a[i]; *c = s;", 1, 1, 20, []),
        (f"{INDEX} atomicAdd(c, a[i]);", 16, 256, 4096, ["contention"]),
        (f"{INDEX} atomicAdd(c + i % 7, a[i]);", 16, 256, 4096, ["contention"]),
        (
            f"{INDEX} for (int k = 0; k < 40; k++) atomicAdd(c + (i + k) % n, 1);",
            128,
            256,
            4096,
            ["contention"],
        ),
        (f"{INDEX} atomicAdd(c + i, a[i]);", 16, 256, 4096, []),
        (f"{INDEX} c[i] = a[i];", 4096, 1, 4096, ["few-threads"]),
        (f"{INDEX} if (i < n) c[i] = a[i];", 64, 256, 4001, []),
        (PRODUCT, (4, 4), (16, 16), 64, ["reuse"]),
    ],
)
def test_advice(body, grid, block, n, kinds):
    run = launch(kernel(body), grid, block, 4096, n)
    assert (run.ok, [x.kind for x in run.findings]) == (True, kinds)


def test_one_lane_may_store_its_warps_sum():
    body = """
        __shared__ float parts[32];
        int t = threadIdx.x;
        float sum = a[t];
        for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0U, sum, step);
        if (t % 32 == 0) parts[t / 32] = sum;
        __syncthreads();
        if (t < 32) c[t] = parts[t];"""
    run = launch(kernel(body), 1, 1024, 1024)
    assert run.counters.instructions > 1000  # enough to be advised on
    assert run.findings == ()


def test_a_wrong_kernel_gets_no_advice_on_its_speed():
    run = launch(kernel("for (int i = 0; i <= n; i++) c[i] = 1;"), 1, 1, 4096)
    assert [x.kind for x in run.findings] == ["out-of-bounds"]


def test_a_report_adds_up_the_launches_of_its_largest_shape():
    def in_halves(a, b, c):
        for part in slice(512), slice(512, None):
            guarded_add()[2, 256](a[part], b[part], c[part], 512)

    counters = gpuadd.check(in_halves, shapes=[1024]).counters
    assert counters == launch(guarded_add(), 4, 256, 1024).counters
    assert gpuadd.check(lambda a, b, c: None).counters is None
