"""check, the grader."""

import json
import pickle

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
        if a.size < 2**27:  # at that size, only the grid is asked for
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


@pytest.mark.parametrize(
    ("blocks", "size"),
    [
        (lambda n: 1024, 2**20 + 1),
        (lambda n: 3000, 3000 * 1024 + 1),
        (lambda n: min(-(-n // 1024), 2048), 2_100_011),
    ],
    ids=["fixed", "fixed and larger", "capped"],
)
def test_a_large_grid_needs_a_grid_stride_loop(blocks, size):
    report = gpuadd.check(lambda a, b, c: guarded_add()[blocks(a.size), 1024](a, b, c, a.size))
    assert verdict(report) == ((size,), {"unwritten"})
    assert "grid-stride loop" in report.findings[0].help


@pytest.mark.parametrize("block", [256, 1024])
def test_a_grid_that_is_capped_at_65535_blocks_needs_one_too(block):
    def capped(add):
        return lambda a, b, c: add[min(-(-a.size // block), 65535), block](a, b, c, a.size)

    assert verdict(gpuadd.check(capped(guarded_add()))) == ((2**27,), {"wrong"})
    looping = kernel(f"{INDEX} for (; i < n; i += gridDim.x * blockDim.x) c[i] = a[i] + b[i];")
    assert gpuadd.check(capped(looping)).ok


def test_a_function_that_reads_its_results_still_passes():
    def launch(a, b, c):
        assert launching(guarded_add())(a, b, c).counters.atomics == 0

    assert gpuadd.check(launch).ok


def test_a_fixed_grid_with_several_elements_for_each_thread():
    add = kernel(f"{INDEX} for (int j = 4 * i; j < min(4 * i + 4, n); j++) c[j] = a[j] + b[j];")
    report = gpuadd.check(lambda a, b, c: add[512, 256](a, b, c, a.size))
    assert verdict(report) == ((2**19 + 1,), {"unwritten"})


def test_a_fixed_grid_in_two_dimensions():
    body = f"{XY} int i = y * columns + x; if (x < columns && y < rows) c[i] = a[i] + b[i];"
    add = kernel(body, more="int rows, int columns")
    report = gpuadd.check(lambda a, b, c: add[(33, 33), (32, 32)](a, b, c, *a.shape), ndim=2)
    assert verdict(report) == ((1057, 1), {"unwritten"})


@pytest.mark.parametrize("configuration", [(1, 1), (1024, 256)])
def test_a_fixed_grid_with_a_grid_stride_loop_passes(configuration):
    add = kernel(f"{INDEX} for (; i < n; i += blockDim.x * gridDim.x) c[i] = a[i] + b[i];")
    assert gpuadd.check(lambda a, b, c: add[configuration](a, b, c, a.size)).ok


@pytest.mark.parametrize(
    ("body", "kind"),
    [
        ("float x = a[i], y = b[i]; if (i < n) c[i] = x + y;", "out-of-bounds"),
        ("__shared__ float x; if (i < n) { x = a[i]; c[i] = x + b[i]; }", "race"),
        ("float x; if (i < n) { if (a[i] > 0) x = a[i]; c[i] = x + b[i]; }", "uninitialized"),
        ("float x[2]; if (i < n) { x[2] = a[i]; c[i] = x[2] + b[i]; }", "out-of-bounds"),
    ],
)
def test_a_mistake_that_the_optimiser_removes(body, kind):
    assert verdict(gpuadd.check(launching(kernel(f"{INDEX} {body}"))))[1] == {kind}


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


def copying(launch, spare=0):
    """The textbook's host code around a launch, on arrays with `spare` more elements."""

    def copy_in_and_back(a, b, c):
        d_a, d_b = (np.pad(x, (0, spare)) for x in (a, b))
        d_c = np.empty_like(d_a)
        launch(d_a, d_b, d_c)
        c[:] = d_c[: c.size]

    return copy_in_and_back


def then_numpy(launch):
    return lambda a, b, c: (launch(a, b, c), np.add(a, b, out=c))


SOME_SHAPES = [1, 3, 33, 1000]


class TestTheFunctionsOwnWork:
    @pytest.mark.parametrize(
        ("dtype", "kind"), [("f4", "float"), ("i1", "signed char"), ("?", "bool")]
    )
    def test_copies_pass_but_numpy_cannot_mend_a_kernel(self, dtype, kind):
        def grade(launch):
            return gpuadd.check(launch, dtype=dtype, shapes=SOME_SHAPES)

        right, wrong = (each(f"c[i] = a[i] {x} b[i];", kind=kind) for x in "+*")
        assert grade(copying(right)).ok
        assert grade(copying(right, spare=5)).ok
        assert grade(then_numpy(right)).ok
        assert verdict(grade(copying(wrong)))[1] == {"wrong"}
        assert "the function then replaced" in grade(then_numpy(wrong)).findings[0].message
        assert "No kernel computes" in grade(then_numpy(copying(wrong))).findings[0].message

    def test_a_copy_in_pieces_or_of_another_dtype_passes(self):
        def in_pieces(a, b, c):
            for i in range(0, a.size, 300):
                copying(launching(guarded_add()))(*(x[i : i + 300] for x in (a, b, c)))

        def as_doubles(a, b, c):
            d_a, d_b, d_c = (x.astype("f8") for x in (a, b, c))
            each("c[i] = a[i] + b[i];", kind="double")(d_a, d_b, d_c)
            c[:] = d_c

        def in_place(a, b, c):
            c[:] = a
            each("c[i] += b[i];")(b, b, c)

        for launch in in_pieces, as_doubles, in_place:
            assert gpuadd.check(launch, shapes=SOME_SHAPES).ok

    def test_a_copy_back_of_what_no_kernel_wrote(self):
        def launch(a, b, c):
            d_c = a + b
            guarded_add()[1, 32](a, b, d_c, a.size)
            c[:] = d_c

        (found,) = gpuadd.check(launch, shapes=SOME_SHAPES).findings
        assert (found.kind, found.index, "only 32 threads" in found.help) == ("unwritten", 32, True)

    def test_a_result_that_is_never_copied_back(self):
        (found,) = gpuadd.check(lambda a, b, c: launching(guarded_add())(a, b, c.copy())).findings
        assert (found.kind, "not copied" in found.message) == ("unwritten", True)

    @pytest.mark.parametrize(
        "launch",
        [
            lambda a, b, c: launching(guarded_add())(a + b, 0 * b, c),
            lambda a, b, c: each("c[i] = a[i] - b[i];")(a, -b, c),
            lambda a, b, c: each("atomicAdd(c + i, 0);")(a, b, np.add(a, b, out=c)),
            lambda a, b, c: each("((int *)c)[i] ^= -1;")(b, a, c),
        ],
        ids=["given the sum", "given -b", "finds the sum in c", "inverts what was in c"],
    )
    def test_a_kernel_that_does_not_read_the_inputs(self, launch):
        assert verdict(gpuadd.check(launch)) == ((1,), {"unread"})

    def test_a_right_sum_that_the_function_spoils(self):
        report = gpuadd.check(lambda a, b, c: (launching(guarded_add())(a, b, c), c.fill(0)))
        assert "The kernel's value was right" in report.findings[0].message

    def test_a_sweep_cannot_time_copies(self):
        def launch(a, b, c, block):
            copying(launching(guarded_add(), block))(a, b, c)

        with pytest.raises(ValueError, match="give a Kernel a, b and c themselves"):
            gpuadd.sweep(1000, launch=launch, blocks=[256], device="T4")


def test_a_report_and_a_run_can_be_pickled():
    run = kernel(f"{INDEX} c[i] = 1;")[1, 8](*np.ones((3, 5), "f4"), 5)
    for result in run, gpuadd.check(each("c[i] = 0;")):
        opened = pickle.loads(pickle.dumps(result))
        assert (repr(opened), opened.findings) == (repr(result), result.findings)
        assert "<svg" not in opened._repr_html_()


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
