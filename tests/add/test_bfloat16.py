"""bfloat16, which NumPy lacks, and so has rules of its own."""

import importlib.util
import pickle
import sys

import numpy as np
import pytest
from support import DTYPES, assert_same, random_bits

import gpuadd
from gpuadd import to_device

pytestmark = pytest.mark.usefixtures("gpu")


def bfloat16(values):
    """Of float32 values, of which only the top halves are kept."""
    tops = (np.asarray(values, "f").view("I") >> 16).astype("H")
    return gpuadd._core.upload(tops, "bfloat16", None)


def widened(array):
    return np.asarray(array.to_host(), "f") if str(array.dtype) == "bfloat16" else None


def rounded_to_bfloat16(values):
    bits = values.view("I").astype("Q")
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).astype("I").view("f")


@pytest.mark.parametrize("block", [None, 64])
def test_bfloat16_is_added_in_float32_and_rounded_once(block):
    x, y = (np.nan_to_num(widened(bfloat16(random_bits((70, 70), "f", seed)))) for seed in (1, 2))
    x[::2] = widened(bfloat16(np.random.default_rng(3).normal(size=(35, 70))))
    a, b = bfloat16(x), bfloat16(y)
    x, y, small = widened(a), widened(b), random_bits(70, "b")
    pairs = [(b, y), (a.T, x.T), (a[0], x[0]), (small, small), (to_device(small), small)]
    pairs += [(value, value) for value in (1.0, 0.00391, 257, True, np.int8(-3))]
    for other, values in pairs:
        with np.errstate(all="ignore"):
            expected = rounded_to_bfloat16(x + values)
        assert_same(widened(gpuadd.add(a, other, block=block)), expected)
        for out in (np.zeros((70, 70), "f"), to_device(np.zeros((70, 70), "f"))):
            with np.errstate(all="ignore"):
                gpuadd.add(other, a, out=out, block=block)
            assert_same(to_device(out).to_host(), expected)


@pytest.mark.parametrize("other", [*DTYPES[3:], 1j], ids=str)
def test_beside_wider_types_bfloat16_is_float32(other):
    x = np.array([1.5, -3, 1024], "f")
    other = other if other == 1j else np.ones(3, other)
    assert_same((bfloat16(x) + other).to_host(), x + other)


def test_bfloat16_keeps_nan_payloads_and_takes_a_wider_sum():
    nan = np.array([0xFF810000], "I").view("f")
    assert widened(bfloat16(nan) + 1).view("I") == 0xFFC10000
    out = bfloat16([0, 0])
    out += np.array([1.00390625, 1.01171875], "f")  # ties go to the even one
    assert widened(pickle.loads(pickle.dumps(out))).tolist() == [1, 1.015625]


def test_bfloat16_can_be_asked_for():
    a = bfloat16([1, 2])
    for dtype in (a.dtype, "bfloat16"):
        assert widened(gpuadd.add(a, np.array([0.5, 256.5]), dtype=dtype)).tolist() == [1.5, 258]
    assert_same(gpuadd.add(a, a, dtype="f").to_host(), np.array([2, 4], "f"))


def test_bfloat16_on_the_host_needs_ml_dtypes(environment):
    a = bfloat16([1.5, -2])
    if importlib.util.find_spec("ml_dtypes"):
        assert to_device(a.to_host()).dtype == a.dtype == a.to_host().dtype != np.float32
    environment.setitem(sys.modules, "ml_dtypes", None)
    assert (a.dtype, a.nbytes) == ("bfloat16", 4)
    assert_same(a.to_host(), np.array([1.5, -2], "f"))


@pytest.mark.parametrize(
    "place", [float, np.float32, np.array, lambda x: np.full(3, x, "f"), to_device]
)
@pytest.mark.parametrize("to_host", [False, True])
def test_dtype_casts_each_input_first_wherever_it_lives(place, to_host):
    a, b = to_device(np.full(3, 1 + 2**-8, "f")), place(2**-8 * (1 + 2**-12))
    out = np.zeros(3, "f") if to_host else gpuadd.zeros(3, "f")
    for operands in ((a, b), (b, a)):
        assert to_device(gpuadd.add(*operands, out, dtype="bfloat16")).to_host().tolist() == [1] * 3


@pytest.mark.parametrize(
    ("a", "b", "out", "strictest"),
    [
        ("bfloat16", "bfloat16", "bfloat16", "no"),
        ("bfloat16", "int8", "bfloat16", "safe"),
        ("bfloat16", "bfloat16", "float32", "safe"),
        ("bfloat16", "float32", "float32", "safe"),
        ("uint8", "uint8", "bfloat16", "safe"),
        ("float16", "float16", "bfloat16", "same_kind"),
        ("float32", "float32", "bfloat16", "same_kind"),
        ("int16", "int16", "bfloat16", "same_kind"),
        ("bfloat16", "bfloat16", "float16", "same_kind"),
        ("bfloat16", "bfloat16", "int32", "unsafe"),
    ],
)
def test_casting_knows_what_bfloat16_can_hold(a, b, out, strictest):
    rules = ["no", "equiv", "safe", "same_kind", "unsafe"]
    a, b, out = (to_device([1, 2]).astype(dtype) for dtype in (a, b, out))
    for rule in rules[: rules.index(strictest)]:
        with pytest.raises(TypeError, match="annot cast"):
            gpuadd.add(a, b, out, casting=rule)
    assert gpuadd.add(a, b, out, casting=strictest).to_host().tolist() == [2, 4]


def test_host_arrays_of_ml_dtypes_join_a_sum_on_the_gpu():
    dtype = pytest.importorskip("ml_dtypes").bfloat16
    h = np.random.default_rng(0).normal(size=(9, 9)).astype(dtype)
    for other in (h, h.T, h[::-1, 0], h[0, 0], list(h[0])):
        assert gpuadd.add(to_device(h), other).to_host().tobytes() == (h + other).tobytes()
    wide = np.random.default_rng(1).normal(size=(9, 9)).astype("f")
    for a, expected in ((h, h + h), (wide, (wide + h).astype(dtype))):
        out = np.zeros((9, 9), dtype, "F")
        assert gpuadd.add(to_device(a), h, out=out) is out
        assert out.tobytes() == expected.tobytes()


def test_a_nan_whose_payload_is_cut_off_stays_a_nan():
    nan = np.array(0x7F800001, "I").view("f")
    for b in (nan, to_device(nan)):
        assert np.isnan(gpuadd.add(to_device([1.0]), b, dtype="bfloat16").item())
