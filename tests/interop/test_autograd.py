"""Gradients through add, by autograd's own node and by the operator."""

import gc
import itertools
import weakref

import pytest
from support import not_on_standin, run_python

from gpuadd import add

torch = pytest.importorskip("torch")
checkpoint = pytest.importorskip("torch.utils.checkpoint").checkpoint
pytest.importorskip("gpuadd.torch")
pytestmark = not_on_standin
needs_node = pytest.mark.skipif(torch.__version__ < "2.10", reason="the node needs PyTorch 2.10")
same = torch.testing.assert_close


@pytest.fixture(params=["add", "operator"])
def plus(request):
    return add if request.param == "add" else torch.ops.gpuadd.add


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
@pytest.mark.parametrize(
    "shapes", [((3, 4), (3, 4)), ((2, 1, 4), (3, 1)), ((), (5,)), ((0, 2), (2,))]
)
def test_derivatives_match_finite_differences(random, dtype, shapes):
    a = random(*shapes[0], dtype=dtype, requires_grad=True)
    b = random(*shapes[1], dtype=torch.float64, requires_grad=True)
    for function in (add, lambda a, b: add(b, a) ** 2, lambda a, b: add(2, a) * add(b, 1j)):
        checks = {"check_batched_grad": a.numel() > 0}
        assert torch.autograd.gradcheck(function, (a, b), check_forward_ad=True, **checks)
        assert torch.autograd.gradgradcheck(function, (a, b), check_fwd_over_rev=True)


def test_a_gradient_has_its_operands_dtype(random):
    for one, other in itertools.product([torch.half, torch.bfloat16, torch.double], repeat=2):
        a, b = (
            random(3, 4, dtype=one, requires_grad=True),
            random(4, dtype=other, requires_grad=True),
        )
        total, weights = add(a, b), random(3, 4)
        same(total, a + b, rtol=0, atol=0)
        got, expected = (torch.autograd.grad((x * weights).sum(), (a, b)) for x in (total, a + b))
        same(got, expected, rtol=0, atol=0)
    assert not add(a, 1, dtype=torch.int32, casting="unsafe").requires_grad


def test_a_gradient_flows_through_out(random):
    a, b = random(3, requires_grad=True), random(3, requires_grad=True)
    out = a * 2
    assert add(out, b, out=out) is out
    same(torch.autograd.grad(out.sum(), (a, b)), (torch.full_like(a, 2), torch.ones_like(b)))
    with pytest.raises(RuntimeError, match="leaf Variable"):
        add(a, 1, out=a)
    with pytest.raises(TypeError, match="Cannot cast"):
        add(a, 1, out=torch.zeros_like(a, dtype=torch.int32))


@needs_node
def test_the_operator_is_kept_for_what_autograd_alone_cannot_do(random, device):
    def is_short(total):
        return type(total.grad_fn).__name__ == "AddBackward"

    a, b = random(3, requires_grad=True), torch.nn.Parameter(random(2, 3))
    out = b * 2
    short = [add(a, b), add(a.detach(), b), add(2, a), add(a, 0.5), add(a.half(), b.detach().int())]
    short += [add(a, b, order="F", block=32), add(a, out, out=out), add(a + 1j, b + 1j)]
    with torch.device(device):
        short.append(add(a, b))
    assert all(map(is_short, short))
    for total in (add(a, 1j), add(a, b + 1j), add(a, b, dtype=torch.cfloat), add(a, [1, 2, 3])):
        assert total.requires_grad
        assert not is_short(total)


@needs_node
def test_the_first_sum_of_a_process_loads_no_operator(device):
    run_python(f"""
        import torch
        x = torch.ones(3, device="{device}", requires_grad=True)
        gpuadd.add(x, x).sum().backward()
        assert x.grad.tolist() == [2, 2, 2]
        assert "gpuadd._interop.torch_operator" not in sys.modules
    """)


def test_a_cpu_tensor_beside_one_on_the_gpu_gets_its_gradient(gpu):
    x = torch.randn(2, 3, device="cuda")
    for shape, dtype, x_requires_grad, step in itertools.product(
        [(), (3,)], [torch.float, torch.bfloat16], [False, True], [1, -1]
    ):
        host = torch.ones(shape, dtype=dtype, requires_grad=True)
        leaf = x.clone().requires_grad_(x_requires_grad)
        total = add(*(host, leaf)[::step])
        same(total, x + 1)
        total.sum().backward()
        same(host.grad, torch.full_like(host, 6 / host.numel()))
        assert not x_requires_grad or leaf.grad.tolist() == [[1] * 3] * 2


def test_each_leaf_has_a_gradient_of_its_own(random, plus):
    a, b = random(3, requires_grad=True), random(3, requires_grad=True)
    for _ in range(2):
        (plus(a, b) * 2).sum().backward()
    a.grad.zero_()
    assert b.grad.tolist() == [4, 4, 4]


def test_no_gradient_stays_none(random, plus):
    class Stop(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x.clone())
        backward = staticmethod(lambda ctx, gradient: None)

    a = random(3, requires_grad=True)
    Stop.apply(plus(a, a)).sum().backward()
    assert a.grad is None


def test_hooks_see_what_they_see_with_pytorchs_add(random, plus):
    def watch(add):
        a, b, seen = x.clone().requires_grad_(), x[0].clone().requires_grad_(), []
        total = add(a, b)
        total.retain_grad()
        total.register_hook(lambda gradient: gradient * 2)
        total.grad_fn.register_prehook(lambda outputs: (outputs[0] + 1,))
        total.grad_fn.register_hook(lambda inputs, outputs: seen.append((inputs[:2], outputs)))
        b.register_hook(seen.append)
        total.sin().sum().backward()
        return seen, total.grad, a.grad, b.grad

    x = random(2, 3)
    same(watch(plus), watch(torch.add), rtol=0, atol=0)


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_checkpointing(random, plus, use_reentrant):
    def gradients(add):
        a, b = x.clone().requires_grad_(), x[0].clone().requires_grad_()
        block = lambda a, b: add(add(a.sin(), b).cos(), a)  # noqa: E731
        checkpoint(block, a, b, use_reentrant=use_reentrant).sum().backward()
        return a.grad, b.grad

    x = random(2, 3)
    same(gradients(plus), gradients(torch.add), rtol=0, atol=0)


def test_compiled_autograd(random, plus):
    for rows in (2, 3):
        a, b = random(rows, 3, requires_grad=True), random(3, requires_grad=True)
        loss = plus(plus(a, b).sin(), 2).sum()
        with torch._dynamo.compiled_autograd._enable(torch.compile(backend="aot_eager")):
            loss.backward()
        expected = (a + b).cos()
        same((a.grad, b.grad), (expected, expected.sum(0)))


def test_anomaly_mode_shows_the_line_of_the_sum(random, plus):
    a = random(3, requires_grad=True)
    with torch.autograd.set_detect_anomaly(True):
        total = plus(a, 1)
        with (
            pytest.warns(UserWarning, match=r"total = plus\(a, 1\)"),
            pytest.raises(RuntimeError, match="nan values"),
        ):
            total.backward(torch.full_like(a, torch.nan))


def test_a_sum_keeps_no_input_alive(random, plus):
    inner = random(3, requires_grad=True) * 2
    total, watcher = plus(inner, inner), weakref.ref(inner)
    del inner
    gc.collect()
    assert total.requires_grad
    assert watcher() is None


def test_nothing_is_recorded_in_inference_mode(random, plus):
    a = random(3, requires_grad=True)
    with torch.inference_mode(), torch.enable_grad():
        assert not plus(a, a).requires_grad


def test_a_parameter_is_a_constant_of_a_transform(random):
    weight, x = random(3, requires_grad=True), random(2, 3)
    total = torch.vmap(lambda row: row * add(weight, weight))(x)
    same(torch.autograd.grad(total.sum(), weight)[0], 2 * x.sum(0))


IN_PLACE = {
    "broadcast": lambda y, b: (y, b),
    "itself": lambda y, b: (y, y),
    "its own row": lambda y, b: (y, y[0]),
    "a number": lambda y, b: (y, 2),
    "a view": lambda y, b: (y[1:], b),
}


@pytest.mark.parametrize("make", IN_PLACE.values(), ids=IN_PLACE)
@pytest.mark.parametrize("step", [1, -1])
def test_derivatives_of_a_sum_in_place(random, make, step):
    def function(a, b):
        y = a.sin()
        earlier_view, (out, other) = y.T, make(y, b)
        assert add(*(out, other)[::step], out=out) is out
        return earlier_view.cos()

    a, b = (random(*shape, dtype=torch.double, requires_grad=True) for shape in ((2, 3), (3,)))
    assert torch.autograd.gradcheck(function, (a, b))
    assert torch.autograd.gradgradcheck(function, (a, b))


def test_a_sum_in_place_is_refused_where_pytorchs_is(random):
    a = random(2, 3, requires_grad=True)
    for out in (a, a[0], (a * 2).unbind()[0]):
        before = out.detach().clone()
        with pytest.raises(RuntimeError, match=r"in-?place"):
            add(out, 1, out=out)
        same(out.detach(), before)
    saved = a.exp()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        add(saved, 1, out=saved).sum().backward()
