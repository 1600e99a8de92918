"""plan and explain: the examples that every learner meets, and the index arithmetic."""

import itertools
import json
import math
import pickle
from collections import Counter

import numpy as np
import pytest
from standin.control import standin
from support import (
    DTYPES,
    LOW_THRESHOLDS,
    TILED_TRANSPOSES,
    assert_consistent,
    on_gpu,
    pinned,
    random_bits,
    run_python,
)

import gpuadd
from gpuadd import _core


def plan(shape, **options):
    return gpuadd.plan(shape, **{"device": "RTX 3090 Ti"} | options)


@pytest.mark.parametrize(
    ("shape", "block", "grid", "threads", "idle", "out_of_bounds", "written_twice"),
    [
        (12, 4, (3, 1, 1), 12, 0, 0, 0),
        (1024, 1024, (1, 1, 1), 1024, 0, 0, 0),
        (1024, 256, (4, 1, 1), 1024, 0, 0, 0),
        (10_240, 1024, (10, 1, 1), 10_240, 0, 0, 0),
        (1_000_000, 1024, (977, 1, 1), 1_000_448, 448, 448, 0),
        ((1000, 1000), (16, 16), (63, 63, 1), 1_016_064, 16_064, 8072, 7992),
    ],
)
def test_the_textbook_examples(shape, block, grid, threads, idle, out_of_bounds, written_twice):
    found = plan(shape, dtype="int32", block=block)
    assert (found.route, found.launches, found.grid) == ("device", 1, grid)
    assert (found.threads, found.idle_threads) == (threads, idle)
    assert (found.unguarded.out_of_bounds, found.unguarded.written_twice) == (
        out_of_bounds,
        written_twice,
    )
    assert plan(shape, dtype="int32", block=found.block) == found


def test_locating_the_textbook_elements():
    found = plan(10_240, block=1024).locate(1026)
    assert (found.block, found.thread, found.warp, found.lane) == ((1, 0, 0), (2, 0, 0), 0, 2)
    matrix = plan((1000, 1000), block=(16, 16))
    assert matrix.locate(10_040).index == (10, 40)
    found = matrix.locate((35, 89))
    assert (found.flat, found.block, found.thread) == (35_089, (5, 2, 0), (9, 3, 0))
    assert (found.warp, found.lane) == (1, 25)
    assert matrix.locate(-1) == matrix.locate([-1, np.int8(-1)]) == matrix.locate(999_999)


def test_a_tall_array_takes_a_second_launch():
    assert plan((1_048_560, 3), block=(16, 16)).launches == 1
    tall = plan((1_048_561, 3), block=(16, 16))
    assert (tall.launches, tall.grid) == (2, (1, 65_535, 1))
    last = tall.locate(-1)
    assert (last.launch, last.block, last.thread) == (1, (0, 0, 0), (2, 0, 0))


def test_an_index_past_what_an_int_holds():
    found = plan(2**31 + 5, block=256).locate(2**31 + 3)
    assert (found.block, found.thread) == ((2**23, 0, 0), (3, 0, 0))


def test_one_block_of_a_million_threads():
    with pytest.raises(gpuadd.LaunchError, match=r"1024 threads along x. block=1024 works"):
        plan(10**6, block=10**6)


@pytest.mark.parametrize(
    ("block", "occupancy", "limiter", "blocks"),
    [
        (1024, 2 / 3, "threads per SM", 1),
        (32, 1 / 3, "blocks per SM", 16),
        (256, 1, "threads per SM", 6),
        (33, 2 / 3, "blocks per SM", 16),  # a partly filled warp costs a whole one
    ],
)
def test_occupancy_on_the_default_gpu(block, occupancy, limiter, blocks):
    found = plan(10**6, block=block)
    assert (found.occupancy, found.limiter) == (pytest.approx(occupancy), limiter)
    assert found.waves == pytest.approx(math.ceil(10**6 / block) / (84 * blocks))


def test_without_a_gpu_it_plans_for_the_catalogues_and_says_so(environment):
    environment.setenv("GPUADD_DEVICE", "cpu")
    found = gpuadd.plan(1000)
    assert found.device == gpuadd.device_query("RTX 3090 Ti")
    assert "RTX 3090 Ti (catalogue)" in str(found)


@pytest.mark.parametrize(
    ("shape", "kernel", "reason"),
    [(9999, "1d", "one row"), ((15, 999), "2d", "2D grid"), ((9999, 3), "1d", "too short")],
)
def test_left_to_itself_the_planner_gives_a_thread_16_bytes(shape, kernel, reason):
    for dtype in [*DTYPES[3:], "bfloat16"]:
        found = plan(shape, dtype=dtype)
        assert (found.kernel, found.per_thread) == (kernel, 16 // getattr(dtype, "itemsize", 2))
        assert reason in found.reason


def run_unguarded(extents, found):
    """The textbook kernel with no bounds check, a thread at a time."""
    columns, rows, layers = extents
    writes, out_of_bounds, active = Counter(), 0, 0
    for x, y, z in itertools.product(*map(range, np.multiply(found.grid, found.block))):
        first = (z * rows + y) * columns + x * found.per_thread
        writes.update(range(first, first + found.per_thread))
        out_of_bounds += first + found.per_thread > math.prod(extents)
        active += x * found.per_thread < columns and y < rows and z < layers
    twice = sum(writes[i] > 1 for i in range(math.prod(extents)))
    return out_of_bounds, twice, active


def test_idle_and_unguarded_threads_by_brute_force():
    generator = np.random.default_rng(0)
    for _ in range(400):
        shape, block = generator.integers(1, 8, (2, 3)).tolist()
        found = plan(shape, block=(*block[:2], block[2] + 1), per_thread=generator.integers(1, 5))
        assert run_unguarded(shape[::-1], found) == (
            found.unguarded.out_of_bounds,
            found.unguarded.written_twice,
            found.threads - found.idle_threads,
        )


LAYOUTS = [
    ("1d", 777, lambda a, b, out: (a[1:], b[1:], out[1:])),
    ("1d", (5, 6, 7), lambda a, b, out: (a.T[::-1, ::-1, ::-1], 1, out.T[::-1, ::-1, ::-1])),
    ("2d", (11, 301), lambda a, b, out: (a, b[0], out)),
    ("periodic", (3001, 12), lambda a, b, out: (a, b[0], out)),
    ("tiled", (68, 68), lambda a, b, out: (a, b.T, out)),
    ("tiled", (67, 67), lambda a, b, out: (a, b.T, out)),
    ("general", (1500, 3), lambda a, b, out: (a, b[0], out)),
]


@pytest.mark.parametrize(("kernel", "shape", "make"), LAYOUTS)
def test_explain_gives_the_launch_that_runs(gpu, kernel, shape, make):
    _core.retune(TILED_TRANSPOSES | {"tiled_size": 1})
    dtype = "b" if kernel == "periodic" else "i"
    operands = [on_gpu(x) for x in make(*(random_bits(shape, dtype, seed) for seed in range(3)))]
    found = gpuadd.explain(*operands)
    assert (found.route, found.kernel, found.launches) == ("device", kernel, 1)
    assert_consistent(pickle.loads(pickle.dumps(found)))
    if standin:
        gpuadd.add(*operands)
        assert (tuple(standin.grid), tuple(standin.block)) == (found.grid, found.block)


@pytest.mark.parametrize("place", [np.copy, pinned])
def test_explain_counts_the_chunks_of_host_arrays(gpu, place):
    _core.retune(LOW_THRESHOLDS | {"max_grid_blocks": 99})
    a, out = (place(random_bits((45, 37), "i")) for _ in range(2))
    found = gpuadd.explain(a, a, out)
    assert (found.route, found.locate(-1).launch + 1) == ("staged", found.launches)
    assert found.launches > 1
    assert_consistent(found)
    if standin:
        before = standin.launches
        gpuadd.add(a, a, out)
        assert standin.launches - before == found.launches


def test_plan_is_explain_for_contiguous_arrays(gpu):
    for shape, block in [(5000, None), ((30, 301), None), ((30, 301), (16, 4))]:
        a = gpuadd.to_device(np.ones(shape, "e"))
        assert gpuadd.plan(shape, dtype="e", block=block) == gpuadd.explain(a, a, block=block)


def test_explain_adds_nothing_and_needs_no_gpu():
    a = np.ones((100, 100))
    routes = [
        gpuadd.explain(a, a, a, device="cpu").route,
        gpuadd.explain(a, a, a, device="T4").route,
        gpuadd.explain(a, a.T, out=a, block=64, device="T4").route,
        gpuadd.explain(a.astype(object), 1, device="cpu").route,
    ]
    assert routes == ["cpu", "staged", "copied", "numpy"]
    assert (a == 1).all()
    with pytest.raises(TypeError, match="only NumPy can add the dtype object"):
        gpuadd.explain(a.astype(object), 1, device="T4")
    with pytest.raises(ValueError, match="broadcast"):
        gpuadd.explain(a, a[:3], device="T4")


def test_a_plan_with_no_launch():
    for found in (plan((0, 3)), gpuadd.explain(1, 2, device="cpu")):
        assert (found.launches, found.threads, found.grid, found.occupancy) == (0, 0, None, None)
        assert found.reason in str(found)
        assert "<img" not in found._repr_html_()
        with pytest.raises(ValueError, match="no launch"):
            found.locate(0)


def test_a_plan_is_plain_data():
    found = plan((1000, 1000), block=(16, 16))
    assert pickle.loads(pickle.dumps(found)).locate(10_040) == found.locate(10_040)
    assert json.loads(json.dumps(found.to_dict()))["unguarded"]["written_twice"] == 7992
    assert "8,072 threads out of bounds" in str(found)


@pytest.mark.parametrize(
    ("shape", "options", "error", "message"),
    [
        (-1, {}, ValueError, "negative"),
        ((2**30, 2**30), {}, ValueError, "at most 2\\^50"),
        (1e6, {}, TypeError, "shape must be an int or a tuple of ints, not 1000000.0"),
        ("12", {}, TypeError, "shape must be"),
        (np.ones((3, 3)), {}, TypeError, "shape must be"),
        ([range(10**12)], {}, TypeError, "shape must be"),
        (np.arange(300_000), {}, ValueError, "at most 64.*array given in place of its shape"),
        (range(10**30), {}, ValueError, "at most 64"),
        (9, {"dtype": "f4,("}, TypeError, "not understood"),
        (9, {"dtype": "U3"}, TypeError, "cannot add the dtype"),
        (9, {"dtype": np.longdouble}, TypeError, "cannot add the dtype"),
        (9, {"device": "cpu"}, ValueError, "is for a GPU.*T4"),
        (9, {"device": "GTX 9000"}, ValueError, "The catalogue has T4"),
        (9, {"per_thread": 2}, gpuadd.LaunchError, "needs a block"),
    ],
)
def test_what_cannot_be_planned(shape, options, error, message):
    with pytest.raises(error, match=message):
        plan(shape, **options)


@pytest.mark.parametrize("index", [12, -13, (3, 0), (0, 4), (1,), (0, 0, 0)])
def test_an_element_that_is_not_there(index):
    with pytest.raises(IndexError, match=r"shape \(3, 4\)"):
        plan((3, 4)).locate(index)


def test_an_index_that_is_no_index():
    with pytest.raises(ValueError, match="at most 64"):
        plan(9).locate(range(10**12))
    with pytest.raises(TypeError, match=r"index must be an int or a tuple of ints, not 1\.5"):
        plan(9).draw(1.5)


def test_explain_needs_neither_the_memory_nor_the_gpu():
    column = np.broadcast_to(np.float32(1), (2**22, 1))
    assert gpuadd.explain(column, column.T).shape == (2**22, 2**22)
    code = "print(gpuadd.explain(np.ones(999), 1, device='T4').device.name)"
    assert "T4" in run_python(code, GPUADD_DEVICE="cuda", CUDA_VISIBLE_DEVICES="").stdout
