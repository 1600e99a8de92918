"""add under torch.compile, where sizes and numbers change between calls and graphs are cached."""

import numpy as np
import pytest
from support import assert_same, not_on_standin, run_python

from gpuadd import add

torch = pytest.importorskip("torch")
pytest.importorskip("gpuadd.torch")
pytestmark = not_on_standin
same = torch.testing.assert_close


@pytest.mark.parametrize("dynamic", [False, True])
def test_it_compiles_whole(random, device, dynamic):
    def function(a, b, number):
        total = add(add(a.T, b, dtype=np.float64), number, block=(8, 4))
        add(1, total, out=total)
        return add(total.sin(), np.ones(1), order="C", dtype="float32") * add(b, b.shape[0])

    backend = "inductor" if device == "cuda" else "aot_eager"  # the CPU's needs a C++ compiler
    compiled = torch.compile(function, fullgraph=True, dynamic=dynamic, backend=backend)
    for rows, number in ((3, 0.5), (5, 2)):
        a, b = random(rows, 4, requires_grad=True), random(rows, requires_grad=True)
        got, expected = compiled(a, b, number), function(a, b, number)
        same(got, expected)
        same(*(torch.autograd.grad(x.sum(), (a, b)) for x in (got, expected)))


CHANGING = {
    "float": [0.1 * n for n in range(1, 13)],
    "int": list(range(12)),
    "special": [0.5, 1.5, -0.0, 1e300, np.inf, 1e-320, 1 + 2**-11 + 2**-40, np.nan],
    "kind": [1, 1.0, True, 2, 2.5, 1j],
    "NumPy's": [np.float64(0.1 * n) for n in range(12)],
    "tensor": [torch.tensor(0.1 * n) for n in range(12)],
}


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("name", CHANGING)
def test_a_changing_number_gives_the_bytes_that_it_gives_uncompiled(random, device, name):
    """Twelve values pass the compiler's limit on recompiling, unless they share a graph."""

    def function(arrays, number):
        out = torch.zeros(1, dtype=torch.cdouble, device=device)
        return [*(add(number, x) for x in arrays), add(number, 1, out=out)]

    x = 9 * random(50)
    arrays = [x, x.half(), x.bfloat16(), x.int(), -0.0 * x.abs().double()]
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    for number in CHANGING[name]:
        for got, expected in zip(compiled(arrays, number), function(arrays, number), strict=True):
            assert got.dtype == expected.dtype
            assert torch.equal(got.view(torch.uint8), expected.view(torch.uint8)), number


def test_changing_keywords(random):
    compiled = torch.compile(lambda x, **keywords: add(x, 0.1, **keywords), backend="aot_eager")
    x = random(3, 4)
    for dtype, order in zip([np.float64, np.float16, "f8", "f2", torch.half], "CFKFC", strict=True):
        keywords = {"dtype": dtype, "order": order}
        same(compiled(x, **keywords), add(x, 0.1, **keywords), rtol=0, atol=0, check_stride=True)


def test_sizes_that_depend_on_the_data(random):
    def function(plus, x):
        return plus(plus(x[x[:, 0] > 0].T, 1), x[0, :, None]).sin()

    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    for _ in range(3):
        x = random(20, 4, requires_grad=True)
        with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
            got, expected = compiled(add, x), function(torch.add, x)
        same(got, expected, check_stride=True)
        same(*(torch.autograd.grad(y.sum(), x) for y in (got, expected)))


def test_a_changing_float_is_never_stale_in_a_cold_or_a_warm_cache(device, tmp_path):
    for first in (0.5, 10.5):
        run_python(
            f"""
            import torch, gpuadd.torch
            functions = [
                lambda plus, x, s: plus(x * s, s),
                lambda plus, x, s: plus(x, s).clamp(max=s + 0.5),
                lambda plus, x, s: plus(x, x.shape[0] > 2),
            ]
            cases = [(gpuadd.add, f) for f in functions] + [(torch.ops.gpuadd.add, functions[0])]
            for plus, function in cases:
                torch.compiler.reset()
                compiled = torch.compile(function, fullgraph=True)
                for step, rows in enumerate([2, 2, 2, 2, 3]):
                    x, s = torch.ones(rows, device="{device}"), {first} + step
                    assert torch.equal(compiled(plus, x, s), function(torch.add, x, s)), s
            """,
            TORCHINDUCTOR_CACHE_DIR=str(tmp_path),
        )
        assert any((tmp_path / "aotautograd").iterdir())


@pytest.mark.parametrize("name", ["float", "int", "NumPy's", "tensor"])
def test_a_cuda_graph_of_the_compilers_replays_no_old_number(gpu, name):
    torch.compiler.reset()
    compiled = torch.compile(lambda x, s: add(x * s, s) * 2, fullgraph=True, mode="reduce-overhead")
    for number in CHANGING[name]:
        x = torch.randn(9, device="cuda", dtype=torch.double)
        same(compiled(x, number), (x * number + number) * 2)


def test_a_compiled_function_may_still_add_numpy_arrays(random):
    compiled = torch.compile(lambda x: (x + 1, add([1, 2], 3)), backend="eager")
    assert_same(compiled(random(1))[1], np.array([4, 5]))


def test_without_the_import_compile_breaks_the_graph(device):
    run_python(f"""
        assert "torch" not in sys.modules
        import torch
        compiled = torch.compile(lambda x: gpuadd.add(x.sin(), x) * 2, backend="aot_eager")
        for size, requires_grad in ((3, False), (4, True), (5, True), (6, False)):
            x = torch.randn(size, device="{device}", requires_grad=requires_grad)
            total = compiled(x)
            torch.testing.assert_close(total, (x.sin() + x) * 2)
            if requires_grad:
                total.sum().backward()
                torch.testing.assert_close(x.grad, (x.cos() + 1) * 2)
        x, double = x.detach(), lambda x: gpuadd.add(x, x)
        for transform, factor in ((torch.vmap, x), (torch.func.jacfwd, torch.eye(6).to(x))):
            assert torch.equal(torch.compile(transform(double), backend="eager")(x), 2 * factor)
        masked = lambda: gpuadd.add([1, 2], 1, np.zeros(2), where=[True, False], device="cpu")
        assert torch.compile(masked, backend="eager")().tolist() == [2, 0]
        assert "gpuadd.torch" not in sys.modules
    """)
