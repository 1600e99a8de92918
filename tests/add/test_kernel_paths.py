"""add_strided and add_tiled on seeded random layouts. Each test checks that it took every path."""

import math
import random

import numpy as np
import pytest
from support import (
    ALWAYS_TILED,
    NEVER_TILED,
    Foreign,
    assert_consistent,
    assert_same,
    observe,
    random_bits,
)

import gpuadd
from gpuadd import _core

pytestmark = pytest.mark.usefixtures("gpu")
ARENA_BYTES = 2**21
OWN_INSTANTIATIONS = ["BBB", "???", "eee", "hhh", "fff", "ddd", "DDD", "eff", "fBf", "ded", "fdd"]
SHARED_INSTANTIATIONS = ["b?b", "bhh", "Bef", "ffe", "ifd", "fDD"]


def draw_view(rng, shape, dtype, start, is_input):
    """The arguments of an ndarray. Only an input may be broadcast, transposed or reversed."""
    shape = [1 if is_input and rng.random() < 0.2 else extent for extent in shape]
    order = list(range(len(shape)))
    if is_input and rng.random() < 0.5:
        rng.shuffle(order)
    strides, stride, offset = [0] * len(shape), dtype.itemsize, start
    is_plain = rng.random() < 0.5
    for axis in reversed(order):
        step = 1 if is_plain else rng.choice([1, 1, 1, 1, -1 if is_input else 1, 2])
        strides[axis] = stride * step
        offset += stride * (shape[axis] - 1) * (step < 0)
        stride *= shape[axis] * abs(step) + (0 if is_plain else rng.choice([0, 0, 1, 2]))
    offset += 0 if is_plain else dtype.itemsize * rng.choice([0, 1, 2, 4, 7])
    view = {"shape": shape, "dtype": dtype, "offset": offset, "strides": strides}
    fits = stride + 128 <= ARENA_BYTES
    return view if fits else draw_view(rng, shape, dtype, start, is_input)


def draw_sum(rng, dtypes, most=30_000):
    extents = [2, 3, 4, 6, 8, 13, 16, 24, 33, 64, 70, 129, 256, 531, 2100]
    while True:
        shape = rng.choices(extents, k=rng.randint(2, 5))
        if math.prod(shape) < most:
            return [
                draw_view(rng, shape, np.dtype(dtype), i * ARENA_BYTES, i < 2)
                for i, dtype in enumerate(dtypes)
            ]


def add_in_arena(start, views):
    """Checks the sum, and that no other byte has changed. Returns the plan."""
    theirs, ours = start.copy(), gpuadd.to_device(start)
    a, b, expected = (np.ndarray(buffer=theirs, **view) for view in views)
    inputs = a.copy(), b.copy()
    observe(np.add, a, b, expected)
    operands = [Foreign(ours, **view) for view in views]
    plan = gpuadd.explain(*operands)
    gpuadd.add(*operands)
    ours = ours.to_host()
    got = np.ndarray(buffer=ours, **views[2])
    assert_same(got, expected, inputs)
    got[...] = expected[...] = 0
    assert np.array_equal(ours, theirs), views
    return plan


def tile_paths(plan):
    if plan.kernel != "tiled":
        return set()
    geometry = plan._geometry
    width = geometry.tile[-1].vector
    taken = {
        "in one row": width == plan.per_thread,
        "in words": 1 < width < plan.per_thread,
        "down a column": width == 1 < plan.per_thread,
        "interleaved": geometry.interleaves,
        "misaligned": geometry.misalignment > 0,
        "banded": any(axis.band > 1 for axis in geometry.tile),
    }
    return {path for path, is_taken in taken.items() if is_taken}


def strided_paths(plan):
    if plan.kernel != "general":
        return set()
    geometry, is_vectorized = plan._geometry, plan.function.endswith("true>")
    digits = [digit.axis for digit in geometry.thread_axes]
    taken = {
        "vectorized": is_vectorized,
        "by elements": not is_vectorized,
        "strips": digits.count(geometry.loop_axis) == 2,
        "an inner loop": geometry.loop_axis > 0,
        "several launches": plan.launches > 1,
    }
    return {path for path, is_taken in taken.items() if is_taken}


@pytest.mark.parametrize("dtypes", OWN_INSTANTIATIONS)
def test_add_tiled(dtypes):
    rng, start = random.Random(dtypes), random_bits(3 * ARENA_BYTES, "B")
    paths = set()
    for _ in range(100):
        _core.retune(ALWAYS_TILED | {"tile_bytes": rng.choice([1500, 20_000]), "tiled_blocks": 1})
        paths |= tile_paths(add_in_arena(start, draw_sum(rng, dtypes)))
    assert paths >= {"in one row", "banded"}
    assert paths >= {"down a column", "interleaved"} or "D" in dtypes
    assert "misaligned" in paths or np.dtype(dtypes[2]).itemsize > 2
    assert "in words" in paths or "D" in dtypes or "d" in dtypes


@pytest.mark.parametrize("dtypes", OWN_INSTANTIATIONS + SHARED_INSTANTIATIONS)
def test_add_strided(dtypes):
    rng, start = random.Random(dtypes), random_bits(3 * ARENA_BYTES, "B")
    paths, functions = set(), set()
    for _ in range(60):
        span = rng.choice([2**13, 2**31, 2**31, 2**31])
        _core.retune(NEVER_TILED | {"max_span_bytes": span})
        a, b, out = draw_sum(rng, dtypes)
        in_place = a["dtype"] == out["dtype"] and rng.random() < 0.25
        plan = add_in_arena(start, [out if in_place else a, b, out])
        paths |= strided_paths(plan)
        functions.add(plan.function)
    assert len(paths) == (4 if "D" in dtypes else 5), paths
    assert any("Any<" in name for name in functions) == (dtypes in SHARED_INSTANTIATIONS)


@pytest.mark.parametrize("dtypes", ["eee", "fff", "edd", "DDD"])
def test_elements_that_are_not_aligned(dtypes):
    rng, start = random.Random(dtypes), random_bits(3 * ARENA_BYTES, "B")
    for which in [0, 1, 2] * 4:
        views = draw_sum(rng, dtypes, 3000)
        views[which]["offset"] += 1
        assert add_in_arena(start, views).function == "add_strided<Any<16>, Any<16>, false>"


@pytest.mark.parametrize(
    ("thresholds", "paths_of"),
    [
        (ALWAYS_TILED | {"tile_bytes": 1500, "min_tile_vectors": 40}, tile_paths),
        (NEVER_TILED, strided_paths),
    ],
)
def test_the_plan_has_the_threads_that_the_kernel_has(thresholds, paths_of):
    rng, arena = random.Random(0), gpuadd.empty(3 * ARENA_BYTES, "B")
    _core.retune(thresholds)
    paths = set()
    for dtypes in ["BBB", "eee", "fff", "edd"] * 12:
        found = gpuadd.explain(*(Foreign(arena, **view) for view in draw_sum(rng, dtypes, 2500)))
        if paths_of(found):
            assert_consistent(found)
        paths |= paths_of(found)
    assert len(paths) == (6 if paths_of is tile_paths else 4), paths
