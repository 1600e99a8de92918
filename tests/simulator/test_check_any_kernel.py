"""check with `inputs` and `reference`, for kernels other than the add."""

import pickle
from functools import cache, partial

import numpy as np
import pytest
from learner import HALF, INDEX, guarded_add, needs_nvrtc
from support import ROOT

import gpuadd

pytestmark = needs_nvrtc

SHAPES = [1, 3, 33, 1000]


@cache
def kernel(statement, kind="float", result=None, before=""):
    parameters = f"const {kind} *x, {result or kind} *out, int n"
    body = f"{INDEX}\nif (i < n) {{ {statement} }}"
    return gpuadd.Kernel(f"{before}\n__global__ void k({parameters}) {{ {body} }}")


def each(statement, *kinds, fill=None):
    def launch(x, out):
        if fill is not None:
            out[:] = fill(x) if callable(fill) else fill
        kernel(statement, *kinds)[-(-x.size // 256), 256](x, out, x.size)

    return launch


def floats(rng, shape):
    return [rng.standard_normal(shape, np.float32)]


def pair(rng, shape):
    return list(rng.random((2, *shape), np.float32))


def digits(rng, shape):
    return [rng.integers(0, 10, shape, np.int32)]


def check(launch, reference, inputs=floats, shapes=SHAPES, **keywords):
    return gpuadd.check(launch, inputs=inputs, reference=reference, shapes=shapes, **keywords)


def errors(report):
    return [x.kind for x in report.findings if x.error]


def histogram(x):
    return np.bincount(x, minlength=16).astype(np.int32)


def twice(x):
    return 2 * x


COPY, DOUBLE, SUM = "out[i] = x[i];", "out[i] = 2 * x[i];", "atomicAdd(out, x[i]);"
COUNT = "atomicAdd(out + x[i], 1);"


def test_saxpy_fills_out_first():
    def launch(a, x, y, out):
        out[:] = y
        saxpy[-(-x.size // 256), 256](a, x, out, x.size)

    body = f"{INDEX} if (i < n) y[i] += a * x[i];"
    saxpy = gpuadd.Kernel(f"__global__ void saxpy(float a, float *x, float *y, int n) {{{body}}}")
    inputs = lambda rng, shape: [rng.random(), *pair(rng, shape)]  # noqa: E731
    report = check(launch, lambda a, x, y: a * x + y, inputs, rtol=1e-6)
    assert repr(report) == "check passes: 4 shapes of float32, simulated"

    (found,) = check(launch, lambda a, x, y: a * x - y, inputs, rtol=1e-6).findings
    assert (found.kind, found.array, found.argument) == ("wrong", "out", 3)
    assert found.message.startswith("The result is wrong in out[0], which is ")


def test_a_reduction_with_the_default_shapes():
    report = check(each(SUM, "int", fill=0), lambda x: x.sum(dtype="i4"), digits, None)
    assert (report.ok, report.shapes_passed, report.counters.atomics) == (True, 24, 300_007)
    assert "for shape (2100011,)" in repr(estimate := report.estimate("T4"))
    assert "<svg" in report.draw().svg
    assert pickle.loads(pickle.dumps(report)).estimate("T4") == estimate


def test_a_fixed_grid_is_outgrown():
    """It covers every default shape, since each thread reads 64 elements, though it writes one."""
    chunks = kernel("for (int j = i; j < min(n, 64 * 8192); j += 8192) atomicOr(out, x[j]);", "int")

    def launch(x, out):
        out[:] = 0
        chunks[32, 256](x, out, x.size)

    def inputs(rng, shape):
        return [np.int32(np.arange(*shape) == shape[0] - 1)]

    report = check(launch, np.max, inputs, None)
    assert (report.shape, errors(report)) == ((2_100_011,), ["wrong"])
    assert "<img" in report._repr_html_()


class TestAMatrixProduct:
    @staticmethod
    def check(inputs, **keywords):
        def launch(a, b, c):
            grid = -(-c.shape[1] // 16), -(-c.shape[0] // 16)
            matmul[grid, (16, 16)](a, b, c, *a.shape, c.shape[1])

        def make(rng, shape):
            return [rng.random(x, np.float32) for x in inputs(*shape)]

        matmul = gpuadd.Kernel(ROOT / "examples/labs/matmul/solution.cu")
        return check(launch, np.matmul, make, None, rtol=1e-4, **keywords)

    def test_with_three_sizes(self):
        report = self.check(lambda m, k, n: [(m, k), (k, n)], ndim=3, strict=True)
        assert (report.ok, report.shapes_passed, report.findings) == (True, 13, ())

    def test_with_one_size_leaves_the_large_shapes_out(self, environment):
        environment.setattr("gpuadd._grading.growth._MOST_WORK", 1e5)
        report = self.check(lambda n: [(n, n), (n, n)])
        assert (report.ok, [x.kind for x in report.findings]) == (True, ["unchecked"])
        assert "from (127,) on" in report.findings[0].fact
        assert "for shape (65,)" in repr(report.estimate())


def test_strict_and_device():
    strided = each("out[i * 33 % n] = 2 * x[i * 33 % n];")
    assert check(strided, twice, shapes=[4096], device="T4").estimate().device == "Tesla T4"
    assert set(errors(check(strided, twice, shapes=[4096], strict=True))) == {"uncoalesced"}


def test_each_keyword_left_out_is_the_adds():
    def add(a, b, c):
        guarded_add()[4, 256](a, b, c, a.size)

    assert gpuadd.check(add, inputs=pair, shapes=SHAPES).ok
    assert gpuadd.check(add, atol=1e-3, shapes=SHAPES).ok
    assert errors(gpuadd.check(add, reference=np.subtract)) == ["wrong"]


class TestComparison:
    @pytest.mark.parametrize(
        ("dtype", "kind", "got", "right"),
        [
            ("f4", "float", [np.nan, np.nan, 1, np.inf, np.inf], [np.nan, 1, np.nan, np.inf, 1]),
            ("f4", "float", [-np.inf, 1, -0.0, 3e38], [np.inf, np.inf, 0, -3e38]),
            ("f8", "double", [100, 110, 90, 111, 1e-9], [111, 100, 100, 100, 0]),
            ("u1", "unsigned char", [0, 255, 9, 10], [255, 0, 10, 9]),
            ("i1", "signed char", [-128, 127, -128], [127, -128, -127]),
            ("f2", "half", [6e4, 1.001], [-6e4, 1]),
            ("c8", "float2", [1 + 1j, 1j], [1 + 1.01j, -1j]),
            ("?", "bool", [True, False], [True, True]),
        ],
    )
    def test_is_numpys(self, dtype, kind, got, right):
        launch = each(COPY, kind, None, HALF if kind == "half" else "")
        for x, y in zip(np.array(got, dtype), np.array(right, dtype), strict=True):
            for rtol, atol in (0, 0), (0.1, 0), (0, 1):
                tolerance = {"rtol": rtol, "atol": atol}
                inputs = partial(lambda x, *_: [np.array([x])], x)
                report = check(launch, partial(lambda y, _: y, y), inputs, [1], **tolerance)
                expected = np.allclose(x.item(), y.item(), equal_nan=True, **tolerance)
                assert report.ok == expected, (x, y, tolerance)

    def test_large_integers_are_exact(self):
        inputs = lambda rng, shape: [rng.integers(2**60, 2**61, shape)]  # noqa: E731
        assert check(each(COPY, "long"), np.copy, inputs).ok
        assert errors(check(each(COPY, "long"), lambda x: x + 1, inputs)) == ["wrong"]

    def test_rounding_is_told_from_a_mistake(self):
        assert "raise rtol or atol" in check(each(SUM, fill=0), np.sum).findings[0].help
        assert check(each(SUM, fill=0), np.sum, atol=1e-3).ok
        assert check(each(SUM, fill=1), np.sum).findings[0].help is None

    def test_no_tolerance_accepts_the_poison(self):
        assert errors(check(each("if (i) out[i] = 0;"), twice, atol=1e35)) == ["unwritten"]

    @pytest.mark.parametrize(
        ("statement", "reference"),
        [(SUM, np.sum), ("atomicMax(out, x[i]);", np.max), ("atomicMin(out, x[i]);", np.min)],
    )
    def test_a_result_that_is_not_filled_first(self, statement, reference):
        report = check(each(statement, "int"), lambda x: np.int32(reference(x)), digits, None)
        assert "fill it first" in report.findings[0].help

    def test_an_empty_result(self):
        assert check(each(""), lambda x: x[:0]).ok


class TestTheFunctionsOwnWork:
    @pytest.mark.parametrize(
        ("launch", "reference", "inputs"),
        [
            (each(COUNT, "int", fill=0), histogram, digits),
            (each("if (x[i] < 0) out[i] = 0;", fill=np.copy), lambda x: x.clip(0), floats),
            (each("if (x[i] < 0) out[i] = 0;", fill=7), lambda x: 7 * np.float32(x > 0), floats),
            (each("atomicMax(out, x[i]);", "int", fill=lambda x: x[-1]), np.max, digits),
            (each("if (x[i] > 9) *out = i;", "int", fill=-1), lambda x: np.int32(-1), digits),
            (
                each("if (x[i] > 4) out[i] = -1;", "int", fill=lambda x: np.arange(x.size)),
                lambda x: np.where(x > 4, -1, np.arange(x.size)).astype("i4"),
                digits,
            ),
            (lambda x, out: each(DOUBLE)(np.pad(x, (0, 9))[:-9], out), twice, floats),
            (lambda x, out: (each(DOUBLE)(x, y := x.copy()), each(COPY)(y, out)), twice, floats),
        ],
        ids=["bins", "in place", "constant", "guess", "not found", "indexes", "copy", "two passes"],
    )
    def test_fills_and_copies_pass(self, launch, reference, inputs):
        assert check(launch, reference, inputs).ok

    @pytest.mark.parametrize(
        ("reference", "inputs", "kind"),
        [
            *[(x, floats, "float") for x in (twice, np.sort, np.max, np.flip)],
            *[(x, digits, "int") for x in (histogram, lambda x: np.int32(x.sum() % 2))],
        ],
    )
    def test_numpy_cannot_compute_the_result(self, reference, inputs, kind):
        def verdict(*steps):
            report = check(lambda x, out: [step(x, out) for step in steps], reference, inputs)
            return errors(report)

        def numpy(x, out):
            out[:] = reference(x)

        def copies_it(x, out):
            each(COPY, kind)(np.array(reference(x), ndmin=1), out)

        def rewrites_out(x, out):
            kernel("atomicAdd(out + i, 0 * *x);", kind)[4, 256](x, out, out.size)

        idle = each("", kind)
        for steps in [numpy], [numpy, idle], [numpy, rewrites_out], [copies_it]:
            assert verdict(*steps) == ["precomputed"]
        assert verdict(rewrites_out, numpy, rewrites_out) == ["precomputed"]
        assert verdict(idle, numpy) == verdict(rewrites_out, numpy) == ["result-changed"]

    def test_numpy_cannot_compute_a_part(self):
        def the_tail(x, out):
            out[32:] = 2 * x[32:]
            each(DOUBLE)(x[:32], out[:32])

        def one_term(x, y, out):
            out[:] = 2 * x
            each("out[i] += x[i];")(y, out)

        def between_kernels(x, out):
            each(COPY)(x, out)
            out.sort()
            each("")(x, x)

        assert errors(check(between_kernels, np.sort)) == ["precomputed"]
        (found,) = check(the_tail, twice).findings
        assert found.message.startswith("The function itself computes out[32],")
        (found,) = check(one_term, lambda x, y: 2 * x + y, pair).findings
        assert (found.kind, found.array) == ("unread", "x")

    def test_an_input_that_the_result_ignores(self):
        assert check(lambda x, y, out: each(DOUBLE)(x, out), lambda x, y: 2 * x, pair).ok

    def test_a_copy_back_is_a_change(self):
        def launch(x, out):
            each(DOUBLE)(x, doubled := np.zeros_like(x))
            out[:] = doubled

        assert "Give the last kernel out itself" in check(launch, twice).findings[0].help

    def test_a_changed_input(self):
        (found,) = check(each("out[i] = ((float *)x)[i] *= 2;"), twice).findings
        assert (found.kind, found.array, found.argument) == ("input-changed", "x", 0)

    def test_the_reference_may_work_in_place(self):
        assert check(each(DOUBLE), lambda x: np.multiply(x, 2, out=x)).ok


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"inputs": [np.ones(3)]}, TypeError, "inputs is a function"),
        ({"inputs": lambda rng, shape: rng.random(shape)}, TypeError, "a list of arrays"),
        ({"inputs": lambda rng, shape: [[1.0]]}, TypeError, "item 0 is list"),
        ({"inputs": lambda shape: []}, TypeError, r"calling inputs\(rng, \(1,\)\)"),
        ({"inputs": pair, "reference": np.add}, TypeError, "each input and then out"),
        ({"reference": np.ones(3)}, TypeError, "reference is a function"),
        ({"reference": lambda x: None}, TypeError, "not NoneType"),
        ({"reference": lambda x: (x, x.sum())}, TypeError, "one array"),
        ({"reference": lambda x: x[2]}, IndexError, r"reference with the inputs for shape \(1,\)"),
        ({"reference": lambda x: x.astype("f8")}, TypeError, "as the result of reference is"),
        ({"rtol": -1}, ValueError, "at least 0"),
        ({"atol": np.nan}, ValueError, "finite"),
        ({"atol": "1e-5"}, TypeError, "atol is a number"),
        ({"dtype": "f8"}, ValueError, "Let inputs make"),
        ({"transpose_b": True}, ValueError, "only for an exact add"),
    ],
)
def test_wrong_arguments(keywords, error, words):
    with pytest.raises(error, match=words):
        check(each(DOUBLE), **{"reference": twice} | keywords)
