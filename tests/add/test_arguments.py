"""add's signature, and its answers to bad arguments."""

import inspect
import pickle
import sys
from contextlib import suppress

import numpy as np
import pytest
from support import check

import gpuadd

pytestmark = pytest.mark.usefixtures("device")
ONES = np.ones(3)


def test_add_is_the_c_function_with_a_signature():
    assert inspect.isbuiltin(gpuadd.add)
    assert str(inspect.signature(gpuadd.add)) == (
        "(a, b, /, out=None, *, where=True, casting='same_kind', order='K', dtype=None, "
        "subok=True, signature=None, block=None, per_thread=None, device=None)"
    )
    assert pickle.loads(pickle.dumps(gpuadd.add)) is gpuadd.add


def test_the_ways_to_give_out():
    out = np.empty(3)
    assert gpuadd.add(ONES, 1, out) is out
    assert gpuadd.add(ONES, 1, out=(out,)) is out
    assert gpuadd.add(ONES, 1, **{"".join(["o", "ut"]): out}) is out
    assert gpuadd.add(ONES, 1, out=(None,)).tolist() == [2, 2, 2]
    assert type(gpuadd.add(1, 2, out=...)) is np.ndarray


@pytest.mark.parametrize(
    ("arguments", "keywords"),
    [
        ((ONES,), {}),
        ((ONES, ONES, None, None), {}),
        ((ONES, ONES, ONES), {"out": ONES}),
        ((ONES, ONES, (ONES,)), {}),
        ((ONES, ONES), {"out": [0, 0, 0]}),
        ((ONES, ONES), {"out": (ONES, ONES)}),
        ((ONES, ONES), {"out": np.broadcast_to(ONES, 3)}),
        ((ONES, ONES), {"out": np.empty(1)}),
        ((ONES, ONES), {"out": np.empty(())}),
        ((ONES[None], ONES), {"out": np.empty(3)}),
        ((ONES, ONES), {"casting": "loose"}),
        ((ONES, ONES), {"casting": None}),
        ((ONES, ONES), {"order": "Z"}),
        ((ONES, ONES), {"order": 1}),
        ((ONES, ONES), {"subok": 1}),
        ((ONES, ONES), {"axis": 0}),
        ((ONES, ONES), {"colour": "red"}),
        ((ONES, "text"), {}),
        ((np.empty(0), np.empty(2)), {}),
    ],
)
def test_bad_arguments_get_numpys_exception(arguments, keywords):
    with pytest.raises((TypeError, ValueError)) as expected:
        np.add(*arguments, **keywords)
    with pytest.raises(expected.type) as got:
        gpuadd.add(*arguments, **keywords)
    assert got.type is expected.type


def test_errors_show_both_operands():
    with pytest.raises(ValueError, match=r"broadcast together with shapes \(2,3\) \(4,\)"):
        gpuadd.add(np.ones((2, 3)), [1, 2, 3, 4])
    shown = r"a is float32 of shape \(3,\); b is int8 of shape \(1,\); out is int16 of shape \(3,\)"
    with pytest.raises(TypeError, match=shown):
        gpuadd.add(np.ones(3, "f"), np.ones(1, "b"), out=np.ones(3, "h"))


def test_an_impossible_size_is_refused():
    column = np.broadcast_to(np.float32(1), (2**24, 1))
    with pytest.raises(MemoryError, match=rf"{2**50} bytes were asked for, and \d+ bytes are free"):
        gpuadd.add(column, column.T)
    column = np.broadcast_to(np.float32(1), (2**40, 1))
    check(column, column.T)


@pytest.mark.parametrize("name", ["gpu", "cuda:", "cuda:-1", "cuda:one", "", "cpu\0", -1])
def test_an_unknown_device_is_refused(name):
    with pytest.raises(ValueError, match="device must be"):
        gpuadd.add(1, 2, device=name)


@pytest.mark.parametrize("name", [1.0, True, b"cpu"])
def test_a_device_of_the_wrong_type_is_refused(name):
    with pytest.raises(TypeError, match="device must be"):
        gpuadd.add(1, 2, device=name)


def test_no_reference_is_kept_or_lost():
    a, out, masked = np.ones(300_000, "f"), np.ones(300_000, "f"), np.ma.array([1.0])
    dtype = np.dtype("f", metadata={"counted": True})
    marked = np.ones(1, dtype)
    good = [
        (a, a),
        (a, 1, out),
        (a, a[::-1], a),
        (masked, 1),
        (marked, marked),
        (a[:2], a[:2, None]),
    ]
    bad = [(a, a[1:]), (a, 1j, out), (a, 10**400), (a, a, [out])]

    def counts():
        for arguments in good:
            gpuadd.add(*arguments)
        for arguments in bad:
            with suppress(TypeError, ValueError, OverflowError):
                gpuadd.add(*arguments)
        return [sys.getrefcount(x) for x in (a, out, masked, dtype, marked)]

    assert counts() == counts() == counts()
