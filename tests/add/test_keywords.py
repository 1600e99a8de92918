"""order=, subok=, where= and signature=."""

import itertools

import numpy as np
import pytest
from support import assert_same, check, check_on_gpu, observe, random_values

import gpuadd
from gpuadd import _errors

CUBE = random_values((4, 4, 4), "f")
LAYOUTS = [CUBE, CUBE.T, CUBE.transpose(1, 2, 0), CUBE[::-1].T, CUBE[0].T, CUBE[0, 0], 2.5]
MASK = [False, False, True, True]


class Sub(np.ndarray):
    pass


@pytest.mark.parametrize("order", [*"KCFAf", None])
def test_order(device, order):
    for a, b in itertools.product(LAYOUTS[:-1], LAYOUTS):
        check(a, b, order=order)
        check(a, b, order=order, launch={"block": 32})
        check(a, b, lambda: np.zeros((4, 4, 4), "d"), order=order)
        if device == "cuda":
            check_on_gpu(a, b, order=order)


@pytest.mark.parametrize("subok", [True, False])
def test_subok(device, subok):
    for a in (CUBE.view(Sub), np.ones(()).view(Sub), np.ma.array(CUBE, mask=CUBE > 30)):
        assert type(gpuadd.add(a, 1, subok=subok)) is type(np.add(a, 1, subok=subok))
    check(CUBE.view(Sub), 1, subok=subok)
    check(CUBE, 1, lambda: np.zeros_like(CUBE).view(Sub), subok=subok)


def test_the_defaults_run_natively(device):
    defaults = {"where": True, "casting": "same_kind", "order": "K", "dtype": None, "subok": True}
    for keywords in (defaults, {"signature": None}, {"where": np.True_}):
        assert gpuadd.explain(CUBE, 1, **keywords).route != "numpy"
        assert_same(gpuadd.add(CUBE, 1, **keywords), CUBE + 1)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"where": MASK}, "a where= mask"),
        ({"where": False}, "a where= mask"),
        ({"signature": "ff->f"}, "a signature="),
        ({"sig": "ff->f"}, "a signature="),
    ],
)
def test_a_mask_or_a_signature_goes_to_numpy(environment, keywords, cause):
    environment.delenv("GPUADD_DEVICE", raising=False)
    environment.setattr(_errors, "_warned_of", set())
    a = np.arange(4.0) / 3
    with pytest.warns(gpuadd.CPUFallbackWarning, match=cause) as caught:
        got = gpuadd.add(a, 1, out=np.zeros(4), **keywords)
    assert caught[0].filename == __file__
    assert_same(got, np.add(a, 1, out=np.zeros(4), **keywords))
    assert gpuadd.explain(a, 1, **keywords).route == "numpy"
    with pytest.raises(TypeError, match=f"a GPU was asked for.*{cause}"):
        gpuadd.add(a, 1, device="cuda", **keywords)


def test_a_mask_on_the_cpu_gives_no_warning():
    got = gpuadd.add(np.arange(4.0), 1, out=np.zeros(4), where=MASK, device="cpu")
    assert got.tolist() == [0, 0, 3, 4]


@pytest.mark.parametrize(
    ("out", "keywords"),
    [((), {}), ((None,), {}), *(((), {"out": x}) for x in (None, (None,), ...))],
)
def test_a_mask_warns_of_no_out_only_where_numpy_does(out, keywords):
    def outcome(add, **own):
        total, warned = observe(add, np.arange(4.0), 1, *out, where=MASK, **keywords, **own)
        return type(total), warned

    assert outcome(gpuadd.add, device="cpu") == outcome(np.add)


@pytest.mark.parametrize("keywords", [{"where": MASK}, {"signature": "dd->d"}])
def test_neither_is_for_device_operands(gpu, keywords):
    a = gpuadd.zeros(4)
    for operands in ((a, 1, a), (np.zeros(4), 1, a), (a, 1, np.zeros(4))):
        with pytest.raises(
            TypeError, match="only NumPy can add with a where= mask or a signature="
        ):
            gpuadd.add(*operands, **keywords)
    assert not a.to_host().any()


def test_an_override_is_given_the_keywords():
    class Own:
        def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
            return keywords

    keywords = {"order": "F", "subok": False, "where": None}
    assert gpuadd.add(Own(), 1, device="cpu", block=32, **keywords) == keywords
