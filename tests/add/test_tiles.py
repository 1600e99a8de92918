"""add_tiled on seeded random layouts: every kind of vector, at every kind of edge."""

import math
import random

import numpy as np
import pytest
from support import ALWAYS_TILED, Foreign, assert_consistent, assert_same, observe, random_bits

import gpuadd
from gpuadd import _core

pytestmark = pytest.mark.usefixtures("gpu")
ARENA_BYTES = 2**21


def draw_view(rng, shape, dtype, start, is_input):
    """The arguments of an ndarray. Only an input may be broadcast, reversed or stepped."""
    shape = [1 if is_input and rng.random() < 0.2 else extent for extent in shape]
    order = list(range(len(shape)))
    if is_input and rng.random() < 0.5:
        rng.shuffle(order)
    strides, stride, offset = [0] * len(shape), dtype.itemsize, start
    is_plain = rng.random() < 0.5
    for axis in reversed(order):
        step = 1 if is_plain or not is_input else rng.choice([1, 1, 1, 1, -1, 2])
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


def kinds_of(plan):
    if plan.kernel != "tiled":
        return set()
    geometry = plan._geometry
    width = geometry.tile[-1].vector
    kinds = {
        "in one row" if width == plan.per_thread else "in words" if width > 1 else "down a column"
    }
    kinds |= {"interleaved"} if geometry.interleaves else set()
    kinds |= {"misaligned"} if geometry.misalignment else set()
    return kinds | ({"banded"} if any(axis.band > 1 for axis in geometry.tile) else set())


@pytest.mark.parametrize(
    "dtypes",
    ["BBB", "???", "eee", "hhh", "fff", "ddd", "DDD", "b?b", "bhh", "eff", "Bef", "ffe", "fDD"],
)
def test_random_layouts(dtypes):
    rng, start = random.Random(dtypes), random_bits(3 * ARENA_BYTES, "B")
    kinds = set()
    for _ in range(100):
        views = draw_sum(rng, dtypes)
        _core.retune(ALWAYS_TILED | {"tile_bytes": rng.choice([1500, 20_000]), "tiled_blocks": 1})
        theirs, ours = start.copy(), gpuadd.to_device(start)
        a, b, expected = (np.ndarray(buffer=theirs, **view) for view in views)
        observe(np.add, a, b, expected)
        operands = [Foreign(ours, **view) for view in views]
        kinds |= kinds_of(gpuadd.explain(*operands))
        gpuadd.add(*operands)
        ours = ours.to_host()
        got = np.ndarray(buffer=ours, **views[2])
        assert_same(got, expected, (a, b))
        got[...] = expected[...] = 0
        assert np.array_equal(ours, theirs), views
    assert kinds >= {"in one row", "banded"}
    assert kinds >= {"misaligned", "down a column", "interleaved"} or "D" in dtypes
    assert "in words" in kinds or "D" in dtypes or "d" in dtypes


def test_the_plan_has_the_threads_that_the_kernel_has():
    rng, arena = random.Random(0), gpuadd.empty(3 * ARENA_BYTES, "B")
    _core.retune(ALWAYS_TILED | {"tile_bytes": 1500, "min_tile_vectors": 40})
    kinds = set()
    for dtypes in ["BBB", "eee", "fff", "eff"] * 8:
        found = gpuadd.explain(*(Foreign(arena, **view) for view in draw_sum(rng, dtypes, 2500)))
        if found.kernel == "tiled":
            assert_consistent(found)
        kinds |= kinds_of(found)
    assert len(kinds) == 6
