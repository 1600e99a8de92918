"""add as one of PyTorch's operations, on tensors on the CPU and on the GPU."""

import ctypes
import itertools
import warnings

import numpy as np
import pytest
from support import DTYPES, assert_same, not_on_standin, random_values, run_python

import gpuadd
from gpuadd import add

torch = pytest.importorskip("torch")
pytest.importorskip("gpuadd.torch")
make_fx = torch.fx.experimental.proxy_tensor.make_fx
pytestmark = not_on_standin
needs_fast_path = pytest.mark.skipif(torch.__version__ < "2.10", reason="needs PyTorch 2.10")
OPERATOR = torch.ops.gpuadd.add
same = torch.testing.assert_close


def triple(x):
    return add(x, x) + x


def test_the_other_operand_need_be_no_tensor(random, device):
    a, host = random(3, requires_grad=True), np.arange(3.0)
    others = [host, host[::-1].astype(">f4"), [1, 2, 3], np.float64(2), True, torch.ones(3)]
    for other in others + ([gpuadd.to_device(host)] if device == "cuda" else []):
        total = add(other, a)
        values = other.to_host() if hasattr(other, "to_host") else np.asarray(other)
        assert_same(total.numpy(force=True), values + a.numpy(force=True))
        assert torch.autograd.grad(total.sum(), a)[0].tolist() == [1, 1, 1]
    with pytest.raises(TypeError, match="MaskedArray is no tensor"):
        add(a, np.ma.array(host))
    with pytest.raises(TypeError, match="tensors in a list"):
        add(a, list(a))
    with pytest.raises(ValueError, match="could not be broadcast"):
        add(a, random(2))
    assert add(a, 2**70).tolist() == [2**70] * 3
    assert add(1.0, 2**70, out=a * 2).tolist() == add(2**70, 1.0, out=a * 2).tolist() == [2**70] * 3
    with pytest.raises(TypeError, match="out must be a tensor"):
        add(a, 1, out=host)
    with pytest.raises(TypeError, match="where= mask"):
        add(a, 1, where=[True, False, True])


def test_a_dual_tensor_keeps_its_tangent(random):
    forward_ad, x = torch.autograd.forward_ad, random(3)
    with forward_ad.dual_level():
        dual = forward_ad.make_dual(x, torch.ones_like(x))
        for function in (triple, lambda x: OPERATOR(x, x) + x):
            assert forward_ad.unpack_dual(function(dual)).tangent.tolist() == [3, 3, 3]


TRANSFORMS = {
    "grad": lambda f: torch.func.grad(lambda x: f(x).sum()),
    "jacfwd": torch.func.jacfwd,
    "jacrev": torch.func.jacrev,
    "hessian": torch.func.hessian,
    "grad of grad": lambda f: torch.func.jacrev(torch.func.jacrev(f)),
    "forward twice": lambda f: torch.func.jacfwd(torch.func.jacfwd(f)),
    "vmap": torch.vmap,
    "vmap of grad": lambda f: torch.vmap(torch.func.grad(f)),
    "functionalize": torch.func.functionalize,
    "checkpoint": lambda f: (
        lambda x: torch.autograd.grad(
            torch.utils.checkpoint.checkpoint(f, x.requires_grad_(), use_reentrant=False).sum(), x
        )
    ),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transform_sees_the_sum(random, name):
    x, constant = random(4), random()

    def by(plus):
        return TRANSFORMS[name](lambda x: plus(plus(x * x, x), plus(constant, 1)).sin())(x)

    same(by(add), by(torch.add))


@pytest.mark.parametrize("name", ["grad", "jacfwd", "hessian", "vmap"])
def test_a_compiled_transform_sees_the_sum(random, name):
    x = random(4)
    compiled = torch.compile(
        TRANSFORMS[name](lambda x: triple(x).sin()), fullgraph=True, backend="aot_eager"
    )
    same(compiled(x), TRANSFORMS[name](lambda x: (x + x + x).sin())(x))


def test_vmap_lines_up_the_axes(random):
    a, b = random(3, 5, 4), random(4, 5)
    for axes, operands in (((1, 1), (a, b)), ((None, 1), (a[:, 0], b)), ((1, None), (b, a[:, 0]))):
        same(torch.vmap(add, axes)(*operands), torch.vmap(torch.add, axes)(*operands))


class Triple(torch.nn.Module):
    def forward(self, x):
        return triple(x)


RECORDERS = {
    "jit.trace": lambda x: torch.jit.trace(triple, x),
    "fx": lambda x: torch.fx.symbolic_trace(triple),
    "make_fx": make_fx(triple),
    "symbolic": make_fx(triple, tracing_mode="symbolic"),
    "export": lambda x: torch.export.export(Triple(), (x,), strict=False).module(),
    "strict export": lambda x: torch.export.export(Triple(), (x,), strict=True).module(),
}


@pytest.mark.parametrize("name", RECORDERS)
def test_a_recording_has_the_operator(random, name):
    if name == "jit.trace" and not hasattr(torch.jit, "trace"):
        pytest.skip("this PyTorch has no torch.jit.trace")
    recorded, later = RECORDERS[name](random(5)), random(5)
    assert "gpuadd" in str(recorded.graph)
    same(recorded(later), later + later + later)


def test_modes_and_subclasses_see_the_operator(random):
    seen, x = [], random(3)

    def watch(self, function, types, arguments=(), keywords=None):
        seen.append(str(function))
        return function(*arguments, **keywords or {})

    class Watched(torch.Tensor):
        @classmethod
        def __torch_function__(cls, function, *rest, **keywords):
            seen.append(str(function))
            return super().__torch_function__(function, *rest, **keywords)

    for base, hook in (
        (torch.overrides.TorchFunctionMode, "__torch_function__"),
        (torch.utils._python_dispatch.TorchDispatchMode, "__torch_dispatch__"),
    ):
        with type("Mode", (base,), {hook: watch})():
            total = add(x, x)
        same(total, x + x)
    assert type(add(x, x.as_subclass(Watched))) is Watched
    assert sum("gpuadd.add" in name for name in seen) == 3
    with torch.device(x.device):
        same(add(x, 1), x + 1)
    assert add(x.to("meta"), 1).is_meta


def test_lazy_tensors_have_their_values(random):
    z = random(3, dtype=torch.cfloat)
    for lazy in (z.conj(), z.conj().imag, torch._efficientzerotensor(3, device=z.device)):
        same(add(lazy, z), lazy + z)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_a_weight_is_an_operand_when_gradients_are_off(random, mode):
    weight = torch.nn.Parameter(random(3))
    before, loss = weight.detach().clone(), (weight * weight).sum()
    with mode():
        total = add(weight, 1)
        assert add(weight, total, out=weight) is weight
    assert (type(total), total.requires_grad) == (torch.Tensor, False)
    same(weight.detach(), before + (before + 1))
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_only_a_write_raises_the_version(random, device):
    out = random(3)
    version = out._version
    for operand, keywords in ((random(4), {}), (1j, {}), (1, {"block": 2048})):
        with pytest.raises((ValueError, TypeError, RuntimeError)):
            add(out, operand, out=out, **keywords)
    if device == "cuda":
        gpuadd.explain(out, 1, out=out)
    assert out._version == version
    add(out, 1, out=out)
    assert out._version == version + 1


@pytest.mark.parametrize("requires_grad", [False, True])
@pytest.mark.parametrize(
    ("bytes_left", "message"), [(0, "no memory"), (8000, "outside its storage")]
)
def test_a_tensor_that_has_lost_its_storage_is_refused(device, requires_grad, bytes_left, message):
    # In its own process, since pytest would crash on showing such a tensor.
    run_python(f"""
        import pytest, torch
        whole, ones = torch.ones(2048, device="{device}"), torch.ones(1024, device="{device}")
        part = whole[1024:].requires_grad_({requires_grad})
        whole.untyped_storage().resize_({bytes_left})
        calls = (gpuadd.add, part, 1), (gpuadd.add, ones, part), (gpuadd.to_device, part.detach())
        calls += ((gpuadd.add, ones.clone().requires_grad_(), 1, part),)
        for call, *operands in calls:
            with pytest.raises(ValueError, match="{message}"):
                call(*operands)
        assert gpuadd.add(ones, 1).sum() == 2048
    """)


def test_sparse_and_nested_tensors_are_refused(random):
    x = random(2, 2)
    with warnings.catch_warnings(action="ignore"):
        nested = [
            torch.nested.as_nested_tensor([x, x[:1]], layout=k)
            for k in (torch.strided, torch.jagged)
        ]
        for odd in (x.to_sparse(), x.to_sparse_csr(), *nested):
            with pytest.raises(TypeError, match="gpuadd adds dense tensors"):
                add(odd, x.clone().requires_grad_())


def test_tensors_on_the_cpu_give_a_tensor_of_numpys_dtype(device):
    a = torch.arange(6, dtype=torch.int32).view(2, 3).T
    with warnings.catch_warnings(action="error"):
        for x, y in ((a, a), (a, 0.5), (np.ones(2, "f"), a), (a > 1, a < 4), (a[0, 0], 1)):
            expected = np.add(*(v.numpy() if torch.is_tensor(v) else v for v in (x, y)))
            assert_same(add(x, y).numpy(), np.asarray(expected))
    assert_same(add(a, 1, subok=False), a.numpy() + 1)
    assert add(a, 1, dtype=torch.float16).dtype == torch.float16


def test_bfloat16_and_sums_in_place_need_no_gradient_to_work(random):
    a, b = random(2, 9, 9).bfloat16()
    expected = a.T + b
    same(add(a.T, b), expected, rtol=0, atol=0)
    same(add(a.T.float(), b.float(), dtype=torch.bfloat16), expected, rtol=0, atol=0)
    assert add(a.T, b, out=b) is b
    same(b, expected, rtol=0, atol=0)


@pytest.mark.parametrize("other_requires_grad", [False, True])
def test_an_inference_tensor_is_out_only_in_that_mode(random, other_requires_grad):
    a = random(3, requires_grad=other_requires_grad)
    with torch.inference_mode():
        out = random(3)
        for _ in range(3):  # so that the launch is cached
            assert add(a, 1, out=out) is out
    for keywords in ({}, {"block": 32}):
        with pytest.raises(RuntimeError, match="out is an inference tensor"):
            add(a, 2, out=out, **keywords)
    same(out, a.detach() + 1)
    same(add(out, a), out + a)


@needs_fast_path
@pytest.mark.parametrize("requires_grad", [False, True])
def test_an_inputs_storage_can_still_be_freed(random, requires_grad):
    storage = (x := random(4, requires_grad=requires_grad)).untyped_storage()
    add(x, 1)
    del x
    assert storage.resize_(0).nbytes() == 0


def test_threads_that_meet_their_first_tensors_together(device):
    run_python(f"""
        import torch
        from concurrent.futures import ThreadPoolExecutor
        from gpuadd._interop.tensors import PyTorch
        make, made = PyTorch.__init__, []
        PyTorch.__init__ = lambda *arguments: made.append(time.sleep(0.2) or make(*arguments))
        x = torch.ones(3, 4, device="{device}").T
        with ThreadPoolExecutor(4) as pool:
            totals = list(pool.map(gpuadd.add, [x] * 4, [x.contiguous()] * 4))
        assert ({{total.stride() for total in totals}}, len(made)) == ({{(1, 4)}}, 1)
    """)


def test_too_old_a_pytorch_gets_one_message(device):
    run_python(f"""
        import importlib, pytest, torch
        torch.__version__ = type(torch.__version__)("2.4.1")
        del torch.library.register_vmap
        x = torch.ones(3, device="{device}")
        assert gpuadd.add(x, 1).tolist() == [2, 2, 2]
        vmapped = lambda: torch.vmap(gpuadd.add)(x, x)
        for call in (vmapped, lambda: importlib.import_module("gpuadd.torch"), vmapped):
            with pytest.raises(ImportError, match="needs PyTorch 2.5 or later .* This is 2.4.1"):
                call()
    """)


def test_a_pytorch_without_a_tracer(device):
    run_python(f"""
        import torch
        vars(torch._C).pop("_is_tracing", None)
        torch.jit.is_tracing = lambda: False
        x = torch.ones(3, device="{device}", requires_grad=True)
        for operand in (x, x.detach(), (x.detach() + 0j).conj()):
            assert gpuadd.add(operand, 1).tolist() == [2, 2, 2]
    """)


def test_the_operator_promotes_as_numpy_does(device):
    hosts = [random_values(9, dtype, seed) for seed, dtype in enumerate(DTYPES)]
    for x, y in itertools.product(hosts, [*hosts, True, 2, 0.1, 1j]):
        a, b = (torch.from_numpy(v).to(device) if np.ndim(v) else v for v in (x, y))
        assert_same(OPERATOR(a, b).numpy(force=True), x + y)
        assert OPERATOR(a.to("meta"), b).dtype == OPERATOR(a, b).dtype


@needs_fast_path
def test_this_pytorch_has_what_the_fast_path_needs():
    assert gpuadd._interop.libraries.library_of(torch.nn.Parameter).has_fast_path
    tensor = torch.ones(1)
    assert ctypes.c_void_p.from_address(id(tensor) + object.__basicsize__).value == tensor._cdata


def test_opcheck(random):
    a, b = random(3, 4, requires_grad=True), random(4, 3, dtype=torch.double, requires_grad=True)
    for overload, operands, keywords in [
        (OPERATOR.default, (a, b.T), {}),
        (OPERATOR.default, (b.T, a[0].detach().bfloat16()), {"order": "F", "block": [32]}),
        (
            OPERATOR.default,
            (a.detach().int(), a.detach()),
            {"dtype": torch.half, "casting": "unsafe"},
        ),
        (OPERATOR.default, (a[:0].detach(), torch.tensor(2.0)), {}),
        (OPERATOR.Scalar, (a, 0.5), {"out_dtype": torch.half}),
    ]:
        leaves = [
            x.detach().requires_grad_(x.requires_grad) if torch.is_tensor(x) else x
            for x in operands
        ]
        assert set(torch.library.opcheck(overload, tuple(leaves), keywords).values()) == {"SUCCESS"}
