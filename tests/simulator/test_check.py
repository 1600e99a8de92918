"""check, the grader."""

import json

import numpy as np
import pytest
from learner import (
    BFLOAT,
    HALF,
    INDEX,
    XY,
    add_transposed,
    guarded_add,
    kernel,
    launching_2d,
    needs_nvrtc,
)

import gpuadd

pytestmark = needs_nvrtc


def launching(add, block=256):
    return lambda a, b, c: add[-(-a.size // block), block](a, b, c, a.size)


def each(statement, **keywords):
    return launching(kernel(f"{INDEX} if (i < n) {{ {statement} }}", **keywords))


def in_two_dimensions(index, guard="x < columns && y < rows"):
    body = f"{XY} int i = {index}; if ({guard}) c[i] = a[i] + b[i];"
    return launching_2d(body, (16, 16))


def verdict(report):
    return report.shape, {x.kind for x in report.findings if x.error}


def test_a_right_add_passes():
    report = gpuadd.check(launching(guarded_add()))
    assert (report.ok, bool(report), report.shape, report.findings) == (True, True, None, ())
    assert (report.gb_per_s, report.share_of_gpuadd) == (None, None)
    assert repr(report) == "check passes: 24 shapes of float32, simulated"
    assert gpuadd.check(in_two_dimensions("y * columns + x"), ndim=2).ok
    assert gpuadd.check(launching(guarded_add()), ndim=3).ok


@pytest.mark.parametrize(
    ("dtype", "kind", "before"),
    [
        *[("int8", "signed char", ""), ("uint64", "size_t", ""), ("int32", "int", "")],
        *[("bool", "bool", ""), ("float64", "double", ""), ("float16", "half", HALF)],
        ("bfloat16", "nv_bfloat16", BFLOAT),
    ],
)
def test_other_dtypes(dtype, kind, before):
    if dtype == "bfloat16":
        pytest.importorskip("ml_dtypes")
    assert gpuadd.check(
        each("c[i] = a[i] + b[i];", kind=kind, before=before), dtype=dtype, shapes=[300]
    ).ok
    assert not gpuadd.check(
        each("c[i] = a[i];", kind=kind, before=before), dtype=dtype, shapes=[300]
    ).ok


def test_inputs_and_sums_are_finite_and_normal():
    seen = []

    def launch(a, b, c):
        seen.extend([a.copy(), b.copy(), a + b])
        assert (c != a + b).all()
        launching(guarded_add())(a, b, c)

    assert gpuadd.check(launch).ok
    assert all(x.size and np.isfinite(x).all() and (abs(x) >= 1).all() for x in seen)


def test_no_guard_fails_though_its_sums_are_right():
    unguarded = launching(kernel(f"{INDEX} c[i] = a[i] + b[i];"), 1024)
    assert gpuadd.check(unguarded, shapes=[10_240]).ok
    assert verdict(gpuadd.check(unguarded)) == ((1,), {"out-of-bounds"})


def test_the_grid_is_rounded_down():
    def launch(a, b, c):
        guarded_add()[a.size // 256, 256](a, b, c, a.size)

    assert verdict(gpuadd.check(launch)) == ((1,), {"launch"})
    (found,) = gpuadd.check(launch, shapes=[2000, 1024, 1000]).findings
    assert (found.kind, found.elements, found.index, found.argument) == ("unwritten", 232, 768, 2)
    assert "round its size up" in found.message


def test_one_block_or_a_fixed_grid():
    assert verdict(gpuadd.check(lambda a, b, c: guarded_add()[1, a.size](a, b, c, a.size))) == (
        (1025,),
        {"launch"},
    )
    assert verdict(gpuadd.check(lambda a, b, c: guarded_add()[256, 1024](a, b, c, a.size))) == (
        (300_007,),
        {"unwritten"},
    )


def test_a_wrong_sum():
    (found,) = gpuadd.check(each("c[i] = i == 40 ? 0.5f : a[i] + b[i];")).findings
    assert (found.kind, found.elements, found.index) == ("wrong", 1, 40)
    assert "c[40], which is 0.5, but" in found.message
    assert verdict(gpuadd.check(each("c[i] += a[i] + b[i];"))) == ((1,), {"wrong"})


def test_a_changed_input():
    report = gpuadd.check(each("c[i] = ((float *)b)[i] += a[i];"))
    assert [(x.kind, x.argument) for x in report.findings] == [("input-changed", 1)]


def test_numpy_does_not_count():
    (found,) = gpuadd.check(lambda a, b, c: np.add(a, b, out=c)).findings
    assert (found.kind, "launched no Kernel" in found.message) == ("unwritten", True)


def test_mistakes_that_a_square_matrix_hides():
    assert gpuadd.check(in_two_dimensions("y * rows + x"), shapes=[(20, 20)]).ok
    assert gpuadd.check(in_two_dimensions("y * rows + x"), ndim=2).shape == (3, 1)
    assert not gpuadd.check(in_two_dimensions("y * columns + x", "i < rows * columns"), ndim=2).ok


def test_several_launches_on_views():
    def launch(a, b, c):
        for rows in zip(a, b, c, strict=True):
            launching(guarded_add())(*rows)

    assert gpuadd.check(launch, shapes=[(3, 70)]).ok


def test_a_passing_add_keeps_its_advice():
    report = gpuadd.check(in_two_dimensions("x * rows + y"), ndim=2)
    assert (report.ok, {x.kind for x in report.findings}) == (True, {"uncoalesced"})


def test_launches_take_the_checks_device():
    runs = []
    gpuadd.check(
        lambda *arrays: runs.append(launching(guarded_add())(*arrays)), shapes=[5], device="T4"
    )
    assert [run.device for run in runs] == ["Tesla T4"]


def test_a_failure_reads_well_under_pytest():
    with pytest.raises(
        AssertionError, match=r"check fails for shape \(1,\): out-of-bounds on line 3"
    ):
        assert gpuadd.check(launching(kernel(f"{INDEX} c[i] = a[i] + b[i];"))).ok


def test_transpose_b():
    assert gpuadd.check(add_transposed(), ndim=2, transpose_b=True).ok
    assert verdict(gpuadd.check(add_transposed(), ndim=2)) == ((3, 5), {"wrong"})
    report = gpuadd.check(add_transposed("i"), ndim=2, transpose_b=True)
    assert verdict(report) == ((3, 5), {"wrong"})

    def spoils_b(a, b, c):
        add_transposed()(a, b, c)
        b[2, 1] = 0

    [changed] = gpuadd.check(spoils_b, shapes=[(2, 3)], transpose_b=True).findings
    assert "b[5] (row 2, column 1)" in changed.message


def test_strict_makes_errors_of_the_advice_on_the_largest_shape():
    report = gpuadd.check(add_transposed(), ndim=2, transpose_b=True, strict=True)
    assert verdict(report) == ((263, 257), {"uncoalesced"})
    assert repr(report).startswith("check fails for shape (263, 257): uncoalesced on line 4")
    assert gpuadd.check(add_transposed("i"), ndim=2, strict=True).ok
    warned = gpuadd.check(each("int unused; c[i] = a[i] + b[i];"), strict=True)
    assert (warned.ok, [x.kind for x in warned.findings]) == (True, ["compiler"])


def test_to_dict():
    fields = json.loads(json.dumps(gpuadd.check(each("c[i] = 0;")).to_dict()))
    assert (fields["ok"], fields["shape"], fields["findings"][0]["kind"]) == (False, [1], "wrong")


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"ndim": 4}, ValueError, "1, 2 or 3"),
        ({"shapes": []}, ValueError, "must be shapes"),
        ({"shapes": [(0, 3)]}, ValueError, "empty"),
        ({"shapes": 1000}, TypeError, r"\[1000\]"),
        ({"shapes": (20, 50), "ndim": 2}, ValueError, "2 axes"),
        ({"transpose_b": True}, ValueError, "pass ndim=2"),
        ({"shapes": range(1, 10**9)}, ValueError, "at most 100,000 shapes"),
        ({"shapes": [np.arange(10**6)]}, ValueError, "at most 64 axes"),
        ({"dtype": "f4,("}, TypeError, "not understood"),
        ({"dtype": "U3"}, TypeError, "cannot add"),
        ({"dtype": "float64"}, TypeError, "not of float64"),
    ],
)
def test_wrong_arguments(keywords, error, words):
    with pytest.raises(error, match=words):
        gpuadd.check(launching(guarded_add()), **keywords)


@pytest.mark.parametrize(
    ("launch", "error"),
    [
        (lambda a, b, c: guarded_add()[a.size / 256, 256](a, b, c, a.size), TypeError),
        (lambda a, b, c: guarded_add()[1, 256](a, b, a.size), TypeError),
        (lambda a, b, c: guarded_add()(1, 256), TypeError),
        (lambda a, b, c: guarded_add()[1, 256](a, b, c, 2**40), OverflowError),
        (lambda a, b, c: misspelt[1, 256](a, b, c, 1), NameError),  # noqa: F821
    ],
)
def test_a_mistakes_traceback_holds_only_the_users_code(launch, error):
    with pytest.raises(error) as caught:
        gpuadd.check(launch)
    assert [str(entry.path) for entry in caught.traceback] == [__file__, __file__]


def test_a_kernel_in_place_of_a_function():
    with pytest.raises(TypeError, match="lambda a, b, c"):
        gpuadd.check(guarded_add())
