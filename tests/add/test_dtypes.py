"""Promotion, casting, scalars and byte order."""

import enum
import itertools
import platform
from functools import partial

import numpy as np
import pytest
from support import DTYPES, IS_NUMPY_2_0, assert_same, check, random_bits, random_values

import gpuadd

pytestmark = pytest.mark.usefixtures("backend")
each_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)
CASTINGS = ["no", "equiv", "safe", "same_kind", "unsafe"]


@each_dtype
def test_every_pair_on_random_bits(dtype):
    for other in DTYPES:
        check(random_bits(4099, dtype, 1), random_bits(4099, other, 2))


@each_dtype
def test_every_out_dtype_and_casting(dtype):
    a = random_values(5, dtype, 1)
    for other, third, casting in itertools.product(DTYPES, DTYPES, CASTINGS):
        b = random_values(5, other, 2)
        check(a, b, partial(np.zeros, 5, third), casting=casting)
        check(a, b, dtype=third, casting=casting)
        check(a, a, partial(np.zeros, 5, other), dtype=third, casting=casting)


@each_dtype
def test_casts_of_random_bits(dtype):
    a, b = random_bits(4099, dtype, 1), random_bits(4099, dtype, 2)
    # On Arm, whether a signalling float16 NaN warns as a bool depends on NumPy's version.
    skips_bool = dtype.char == "e" and platform.machine() == "aarch64"
    for other in DTYPES[1:] if skips_bool else DTYPES:
        # NumPy has no one answer for a NaN or a huge float as an integer.
        if dtype.kind not in "fc" or other.kind not in "iu":
            check(a, b, partial(np.zeros, 4099, other), casting="unsafe")
            check(a, b, dtype=other, casting="unsafe")


@each_dtype
def test_either_byte_order(dtype):
    for a_order, b_order, out_order in itertools.product("<>", repeat=3):
        a = random_bits(1500, dtype.newbyteorder(a_order), 1)
        b = random_bits(1500, dtype.newbyteorder(b_order), 2)
        check(a, b)
        check(a, b, casting="no")
        for out in (dtype, np.dtype("D")):
            check(a, b, partial(np.zeros, 1500, out.newbyteorder(out_order)))


class Colour(enum.IntEnum):
    RED = 300


SCALARS = [True, 1, -1, 300, 70000, 2**31, 2**53 + 1, 2**63, -(2**63) - 1, 2**64, 10**400]
SCALARS += [0.1, -0.0, 1e-10, 70000.0, 1e300, float("inf"), 1j, complex(1e300, -0.0)]
SCALARS += [] if IS_NUMPY_2_0 else [Colour.RED]
SCALARS += [np.int8(3), np.uint64(2**63), np.float32(70000), np.float64(70000), np.array(7e4, "f")]


@each_dtype
def test_scalars_beside_an_array(dtype):
    array = random_values(37, dtype)
    for scalar in SCALARS:
        check(array, scalar)
        check(scalar, array)


@each_dtype
def test_weak_scalars_under_dtype_and_casting(dtype):
    array = random_values(3, dtype)
    scalars = [True, 1, 300, 2.5] + ([] if IS_NUMPY_2_0 else [1 + 2j])
    for scalar, other, casting in itertools.product(scalars, [None, *DTYPES], CASTINGS):
        check(array, scalar, dtype=other, casting=casting)
    for a, b, casting in itertools.product(scalars, scalars, CASTINGS):
        check(a, b, dtype=dtype, casting=casting)
        check(a, b, partial(np.zeros, (), dtype), casting=casting)


def test_casting_may_be_bytes():
    check(np.ones(3, "f"), 1.0, casting=b"equiv")


def test_two_scalars():
    for a, b in itertools.product(SCALARS, repeat=2):
        check(a, b)


def test_lists_and_other_array_likes():
    check([1, 2, 3], (0.5, 1.5, 2.5))
    check([[1], [2]], range(3))
    check(memoryview(b"abc"), bytearray(b"\x01\x02\xff"))
    check([], [])
    check([[1, 2], [3]], 1)


def test_long_long_stays_long_long():
    for a, b in itertools.product("lqLQ", repeat=2):
        check(np.arange(3, dtype=a), np.arange(3, dtype=b))


def test_dtype_metadata_follows_numpy():
    plain = np.ones(3)
    marked = plain.astype(np.dtype("d", metadata={"unit": "m"}))
    for a, b in itertools.product([marked, plain], repeat=2):
        assert gpuadd.add(a, b).dtype.metadata == np.add(a, b).dtype.metadata


@pytest.mark.parametrize("dtype", [float, "f4", ">f4", np.dtypes.Float32DType, "nonsense", 3])
def test_ways_to_name_a_dtype(dtype):
    check(np.arange(3), np.arange(3), dtype=dtype)


def test_out_does_not_widen_the_sum():
    hundred = np.array([100], np.int8)
    assert gpuadd.add(hundred, hundred, out=np.empty(1, np.int32))[0] == -56


def test_any_nonzero_byte_is_true():
    a, b = (np.array(x * 40, np.uint8).view(bool) for x in ([0, 2, 128, 1], [0, 0, 128, 255]))
    assert_same(gpuadd.add(a, b).view(np.uint8), np.array([0, 1, 1, 1] * 40, np.uint8))
