"""CuPy's arrays, which gpuadd reads by their attributes."""

import numpy as np
import pytest
from standin.control import standin
from support import assert_same, random_bits

import gpuadd


def test_strides_that_are_not_whole_elements(cupy):
    reals = cupy.asarray(np.arange(21, dtype="f").reshape(3, 7))
    a = reals[:, :6].view("F")
    assert a.strides == (28, 8)
    assert gpuadd.add(a, 1).get()[1].tolist() == [8 + 8j, 10 + 10j, 12 + 12j]
    gpuadd.add(a, 1j, out=a)
    assert reals.get()[1].tolist() == [7, 9, 9, 11, 11, 13, 13]  # CuPy itself would fault on `a`


def test_a_flipped_array(cupy):
    host = random_bits((70, 90), "i")
    a = cupy.asarray(host)
    assert_same(gpuadd.add(a[:, ::-1], a[::-1]).get(), host[:, ::-1] + host[::-1])


def test_an_array_that_reaches_outside_its_memory_is_refused(cupy):
    a = cupy.asarray(np.zeros(128, "f"))
    for strides in (None, (-4,)):
        with pytest.raises(ValueError, match="outside its storage, which has 512 bytes"):
            gpuadd.add(cupy.ndarray((129,), "f", a.data, strides), 1)


def test_a_subclass_comes_back_with_its_attributes(cupy):
    class Tagged(cupy.ndarray):
        def __array_finalize__(self, source):
            self.tag = getattr(source, "tag", None)

    class Other(Tagged):
        pass

    host = random_bits((4, 4), "i")
    plain = cupy.asarray(host)
    tagged, other = plain.view(type=Tagged), plain.view(type=Other)
    tagged.tag, other.tag = "first", "second"
    for a, b, model in [
        (tagged, 0, tagged),
        (0, tagged, tagged),
        (plain[:0, :1], tagged[0], tagged),
        (plain.transpose(), tagged.transpose(), tagged),
        (other, tagged, other),
        (tagged, other, tagged),
    ]:
        total = gpuadd.add(a, b)
        assert (type(total), total.tag) == (type(model), model.tag)
        assert np.array_equal(
            total.get(), np.add(*(x.get() if hasattr(x, "get") else x for x in (a, b)))
        )
        if not standin:
            assert (type(total), total.tag) == (type(theirs := cupy.add(a, b)), theirs.tag)
    assert type(gpuadd.add(tagged, 1, subok=False)) is cupy.ndarray
    assert gpuadd.add(tagged, 1, out=plain) is plain
