"""add against NumPy on generated arrays, with thresholds so low that they cross every boundary."""

import math
import os

import numpy as np
import pytest
from support import DTYPES, Foreign, assert_same, observe, pinned, random_bits

import gpuadd

hypothesis = pytest.importorskip("hypothesis")
st = hypothesis.strategies
on_the_host = pytest.mark.usefixtures("backend", "low_thresholds")

seeded = hypothesis.settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("GPUADD_TEST_EXAMPLES", "150")),
    suppress_health_check=list(hypothesis.HealthCheck),
)

ARENA_BYTES = 2**18
shapes = st.lists(st.sampled_from([1, 2, 3, 5, 8, 16, 17, 33, 70, 300, 0]), max_size=5).filter(
    lambda shape: math.prod(max(extent, 1) for extent in shape) <= 3000
)
dtypes = st.builds(np.dtype.newbyteorder, st.sampled_from(DTYPES), st.sampled_from("===S"))


@st.composite
def views(draw, shape, dtype, start):
    """The arguments of an ndarray: axes in any order, stepped, reversed, padded or misaligned."""
    strides, stride = [0] * len(shape), dtype.itemsize
    order = range(len(shape))
    for axis in reversed(draw(st.just(order) | st.permutations(order))):
        small = stride * math.prod(n for n, s in zip(shape, strides, strict=True) if not s) < 2**15
        step = draw(st.sampled_from([1, 1, 1, -1, 2, -2] if small else [1, -1]))
        strides[axis] = stride * step
        stride *= max(shape[axis], 1) * abs(step) + (small and draw(st.sampled_from([0, 0, 1])))
    behind = sum(-s * (max(n, 1) - 1) for n, s in zip(shape, strides, strict=True) if s < 0)
    offset = start + behind + draw(st.sampled_from([0, 0, dtype.itemsize, 48, 1, 7]))
    return {"shape": shape, "dtype": dtype, "offset": offset, "strides": strides}


@st.composite
def sums(draw, with_out, overlapping):
    shape, common = draw(shapes), draw(dtypes)
    operands = []
    for which in range(2):
        tail = shape[draw(st.sampled_from([0, 0, 0, 1, len(shape)])) :]
        own = [1 if draw(st.integers(0, 5)) == 5 else extent for extent in tail]
        start = 0 if overlapping else which * ARENA_BYTES
        operands.append(draw(views(own, draw(st.just(common) | dtypes), start)))
    if with_out:
        result = np.result_type(*(operand["dtype"] for operand in operands))
        fits = dtypes.filter(lambda dtype: np.can_cast(result, dtype, "same_kind"))
        start = 0 if overlapping else 2 * ARENA_BYTES
        operands.append(draw(views(shape, draw(st.just(result) | fits), start)))
    ndim = max(len(operand["shape"]) for operand in operands)
    blocks = [1, 7, 32, (4, 1)] + [(3, 5)] * (ndim >= 2) + [(2, 3, 2)] * (ndim >= 3)
    textbook = st.fixed_dictionaries(
        {"block": st.sampled_from(blocks), "per_thread": st.integers(1, 3)}
    )
    return operands, draw(st.just({}) | textbook), draw(st.booleans())


def compare(operands, launch, is_pinned):
    theirs = random_bits(3 * ARENA_BYTES, np.uint8)
    ours = pinned(theirs) if is_pinned else theirs.copy()
    numpy_arrays, our_arrays = (
        [np.ndarray(buffer=arena, **view) for view in operands] for arena in (theirs, ours)
    )
    inputs = [array.copy() for array in numpy_arrays[:2]]
    expected, expected_warnings = observe(np.add, *numpy_arrays)
    got, got_warnings = observe(gpuadd.add, *our_arrays, **launch)
    assert_same(got, expected, inputs)
    assert got_warnings == expected_warnings
    if len(operands) == 3:
        got[...] = expected[...] = 0
    assert ours.tobytes() == theirs.tobytes(), "a byte outside out has changed"


@on_the_host
@seeded
@hypothesis.given(sums(with_out=False, overlapping=False))
def test_a_new_result(case):
    compare(*case)


@on_the_host
@seeded
@hypothesis.given(sums(with_out=True, overlapping=False))
def test_into_out(case):
    compare(*case)


@on_the_host
@seeded
@hypothesis.given(sums(with_out=True, overlapping=True))
def test_into_an_out_that_overlaps(case):
    compare(*case)


def compare_on_gpu(operands, launch, on_host):
    """Each operand lies in an arena on the GPU, or in a twin of it on the host."""
    start = random_bits(3 * ARENA_BYTES, np.uint8)
    theirs, ours = ({"host": start.copy(), "gpu": start.copy()} for _ in range(2))
    ours["gpu"] = gpuadd.to_device(start)
    numpy_arrays, our_arrays = [], []
    for view, is_on_host in zip(operands, on_host, strict=False):
        if is_on_host:
            numpy_arrays.append(np.ndarray(buffer=theirs["host"], **view))
            our_arrays.append(np.ndarray(buffer=ours["host"], **view))
        else:
            native = view | {"dtype": view["dtype"].newbyteorder("=")}
            numpy_arrays.append(np.ndarray(buffer=theirs["gpu"], **native))
            our_arrays.append(Foreign(ours["gpu"], **native))
    inputs = [array.copy() for array in numpy_arrays[:2]]
    expected, _ = observe(np.add, *numpy_arrays)
    got, _ = observe(gpuadd.add, *our_arrays, **launch)
    if isinstance(got, Exception):
        raise got
    ours["gpu"] = ours["gpu"].to_host()
    if len(operands) == 2:
        got = got.to_host()
    elif not on_host[2]:
        got = np.ndarray(buffer=ours["gpu"], **operands[2] | {"dtype": expected.dtype})
    assert_same(got, np.asarray(expected), inputs)
    if len(operands) == 3:
        got[...] = expected[...] = 0
    assert all(ours[side].tobytes() == theirs[side].tobytes() for side in ours)


@pytest.mark.usefixtures("gpu", "low_thresholds")
@pytest.mark.parametrize(("with_out", "overlapping"), [(False, False), (True, False), (True, True)])
@pytest.mark.parametrize("mixed", [False, True], ids=["all on the GPU", "some on the host"])
@seeded
@hypothesis.given(data=st.data())
def test_device_arrays(with_out, overlapping, mixed, data):
    operands, launch, _ = data.draw(sums(with_out, overlapping))
    places = st.lists(st.booleans(), min_size=len(operands), max_size=len(operands))
    on_host = data.draw(places.filter(lambda x: not all(x))) if mixed else [False] * 3
    compare_on_gpu(operands, launch, on_host)
