"""Subclasses, and what only NumPy can add."""

import itertools
import warnings

import numpy as np
import pytest
from support import assert_same, observe

import gpuadd
from gpuadd import _errors


class Tagged(np.ndarray):
    def __array_wrap__(self, array, context=None, return_scalar=False):
        wrapped = array.view(type(self))
        wrapped.seen = (context[0], len(context[1]), context[2], return_scalar)
        return wrapped


class Important(Tagged):
    __array_priority__ = 5


class Humble(Tagged):
    __array_priority__ = -5


class Dated(np.ndarray):
    def __array_wrap__(self, array):
        return array.view(Dated)


class ArrayLike:
    def __array__(self, dtype=None, copy=None):
        return np.arange(2.0)


class Labelled:
    def __array_ufunc__(self, ufunc, method, *inputs):
        return [ufunc, method]


class Opted:
    __array_ufunc__ = None


def test_the_result_takes_the_class_that_numpy_picks(device):
    operands = [np.ones(2).view(kind) for kind in (np.ndarray, Tagged, Important, Humble, Dated)]
    operands += [np.ones(()).view(Tagged), 1, np.float32(1), [1, 2], ArrayLike()]
    for a, b in itertools.product(operands, repeat=2):
        for out in (None, np.empty(2), np.empty(2).view(Tagged)):
            got, expected = observe(gpuadd.add, a, b, out), observe(np.add, a, b, out)
            assert_same(got[0], expected[0])
            assert getattr(got[0], "seen", None) == getattr(expected[0], "seen", None)
            assert got[1] == expected[1]


def test_a_masked_array_keeps_its_mask(device):
    masked = np.ma.array([1, 2, 3], mask=[0, 1, 0])
    assert gpuadd.add(masked, 1).tolist() == [2, None, 4]
    assert gpuadd.add(masked, masked[::-1], out=np.ma.zeros(3, int)).tolist() == [4, None, 4]
    assert gpuadd.add(np.ma.masked, 1) is np.ma.masked


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_stays_one(device):
    assert_same(gpuadd.add(np.matrix([[1, 2]]), [3, 4]), np.matrix([[4, 6]]))


ONLY_NUMPY = {
    "longdouble": (np.ones(2, np.longdouble), 1),
    "datetime64": (np.array(["2020-02-28"], "M8[D]"), np.timedelta64(2, "D")),
    "timedelta64": (np.timedelta64(1, "h"), np.array([3], "m8[s]")),
    "str": (np.array(["a"]), "b"),
    "object": (np.array([2**70]), 1),
    "Labelled": (np.ones(2), Labelled()),
}


@pytest.mark.parametrize("cause", ONLY_NUMPY)
def test_numpy_adds_the_rest_with_one_warning(environment, cause):
    environment.delenv("GPUADD_DEVICE", raising=False)
    environment.setattr(_errors, "_warned_of", set())
    a, b = ONLY_NUMPY[cause]
    with pytest.warns(gpuadd.CPUFallbackWarning, match=f"only NumPy can add .*{cause}") as caught:
        results = [gpuadd.add(a, b), gpuadd.add(a, b)]
    assert [warning.filename for warning in caught] == [__file__]
    for result in results:
        assert type(result) is type(np.add(a, b))
        assert list(result) == list(np.add(a, b))


@pytest.mark.parametrize("cause", ONLY_NUMPY)
def test_the_rest_is_refused_on_a_gpu_and_quiet_on_the_cpu(environment, cause):
    a, b = ONLY_NUMPY[cause]
    assert list(gpuadd.add(a, b, device="cpu")) == list(np.add(a, b))
    with pytest.raises(TypeError, match=cause):
        gpuadd.add(a, b, device="cuda")
    environment.setenv("GPUADD_DEVICE", "cuda:0")
    with pytest.raises(TypeError, match=cause):
        gpuadd.add(a, b)


def test_pandas_matches_by_label():
    pd = pytest.importorskip("pandas")
    a, b = pd.Series([1, 2], ["x", "y"]), pd.Series([10, 20], ["y", "x"])
    assert gpuadd.add(a, b, device="cpu").to_dict() == {"x": 21, "y": 12}


def test_out_or_dtype_alone_can_need_numpy(environment):
    environment.delenv("GPUADD_DEVICE", raising=False)
    with warnings.catch_warnings(action="ignore", category=gpuadd.CPUFallbackWarning):
        assert gpuadd.add([1], 2, dtype=np.longdouble).dtype == np.longdouble
        assert gpuadd.add([1], 2, out=np.empty(1, object)).tolist() == [3]


def test_a_class_may_opt_out_of_ufuncs():
    with pytest.raises(TypeError, match="does not support ufuncs"):
        gpuadd.add(np.ones(2), Opted(), device="cpu")
