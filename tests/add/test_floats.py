"""NaN bits, subnormals, rounding and numpy.errstate."""

import ctypes
import itertools
import platform
from functools import partial

import numpy as np
import pytest
from support import assert_same, check, observe

import gpuadd

pytestmark = pytest.mark.usefixtures("backend")
each_launch = pytest.mark.parametrize("launch", [{}, {"block": 64}], ids=["tuned", "textbook"])


def edge_values(dtype):
    info, bits = np.finfo(dtype), np.dtype(f"u{np.dtype(dtype).itemsize}")
    finite = [0, info.smallest_subnormal, info.smallest_normal, 1, info.max, np.inf]
    infinity = int(np.array(np.inf, dtype).view(bits))
    signalling, quiet = infinity + 5, infinity + (1 << (info.nmant - 1)) + 9
    positive = np.append(np.array(finite, dtype).view(bits), np.array([signalling, quiet], bits))
    return np.append(positive, positive | bits.type(1 << (info.bits - 1))).view(dtype)


@each_launch
@pytest.mark.parametrize("dtype", "efd")
def test_each_pair_of_edge_values_alone(dtype, launch):
    """Alone, so that one pair's warning cannot stand in for another's."""
    for (x, y), place in zip(itertools.product(edge_values(dtype), repeat=2), itertools.count()):
        a, b = np.ones((2, 37), dtype)
        a[place % 37], b[place % 37] = x, y
        check(a, b, launch=launch)


@each_launch
@pytest.mark.parametrize(("real", "dtype"), ["fF", "dD"])
def test_complex_parts_are_separate_sums(real, dtype, launch):
    values = np.array(list(itertools.product(edge_values(real), repeat=2)), real).view(dtype)
    check(values, values.T, launch=launch)
    check(np.array([complex(np.inf, 1)], dtype), complex(np.inf, 1), launch=launch)
    check(np.array([complex(-0.0, -0.0)], dtype), -0.0, launch=launch)


def test_subnormals_are_kept():
    a, b = np.array([[3, 0x00800001], [4, 0x80800000]], np.uint32).view(np.float32)
    assert gpuadd.add(a, b).view(np.uint32).tolist() == [7, 1]


def test_every_float16_is_rounded_once():
    every = np.arange(2**16, dtype=np.uint16).view(np.float16)
    for shift in (0, 1, 1024, 11 * 1024, 2**15 + 1):
        check(every, np.roll(every, shift))


@pytest.mark.parametrize("wide", "fd")
def test_casts_to_float16_round_as_numpy_does(wide):
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(wide)
    ties = np.append((halves[:-1] + halves[1:]) / 2, np.array(65520, wide))
    for values in (halves, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)):
        check(values, 0, partial(np.zeros, len(values), "e"))
    for value in (*edge_values(wide), *ties[[0, 1, 1022, 1023, 1024, -2, -1]]):
        check(np.array([value]), 0, partial(np.zeros, 1, "e"))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="uses x86's number for the mode")
def test_every_cpu_thread_rounds_as_the_caller_does(low_thresholds):
    libm, upward = ctypes.CDLL("libm.so.6"), 0x800
    a = np.ones(2**18, "f")
    nearest = gpuadd.add(a, 2.0**-30, device="cpu")
    libm.fesetround(upward)
    try:
        got, expected = gpuadd.add(a, 2.0**-30, device="cpu"), a + 2.0**-30
    finally:
        libm.fesetround(0)
    assert_same(got, expected)
    assert (got > nearest).all()


EVENTS = {
    "over": (np.float32(3e38), np.float32(3e38), "f"),
    "invalid": (np.inf, -np.inf, "d"),
    "under": (1e-300, 0.0, "f"),
}


@each_launch
@pytest.mark.parametrize("event", EVENTS)
def test_errstate_sees_an_event_in_any_piece(low_thresholds, event, launch):
    x, y, out_dtype = EVENTS[event]
    for place in (0, 1501, 2999):
        a, b = np.ones((2, 3000), np.result_type(x))
        a[place], b[place] = x, y
        out, expected = np.zeros((2, 3000), out_dtype)
        with np.errstate(all="ignore"):
            np.add(a, b, out=expected)
            gpuadd.add(a, b, out=out.copy(), **launch)
        with np.errstate(**{event: "raise"}), pytest.raises(FloatingPointError, match=event):
            gpuadd.add(a, b, out=out, **launch)
        assert_same(out, expected)


def test_no_event_is_left_over_for_the_next_call():
    huge = np.full(99, 3e38, np.float32)
    with np.errstate(all="ignore"):
        gpuadd.add(huge, huge)
    assert 1e308 * float(len(huge)) == np.inf  # Python raises the flag and leaves it
    with np.errstate(all="raise"):
        assert not gpuadd.add(huge, -huge).any()


EXTREMES = [100_000, -100_000, 3e9, -3e9, 5e9, 1e19, 2e19, 1e39, np.inf, np.nan, 1e-9, 1]


@pytest.mark.parametrize("source", "iIlLefdD")
def test_errstate_sees_a_cast_of_a_device_operand(gpu, source):
    for value, dtype in itertools.product(EXTREMES, "bhilefF"):
        a = observe(np.full(40, value).astype, source)[0]
        keywords = {"dtype": dtype, "casting": "unsafe"}
        _, expected = observe(np.add, a, 0, out=np.empty(40, dtype), **keywords)
        for block in (None, 32):
            operands = gpuadd.to_device(a), 0, np.empty(40, dtype)
            assert observe(gpuadd.add, *operands, block=block, **keywords)[1] == expected, (
                a[0],
                dtype,
            )
