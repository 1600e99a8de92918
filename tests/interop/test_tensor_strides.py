"""A sum that is a tensor has the strides of PyTorch's a + b, whichever way the call goes."""

import itertools
from random import Random

import numpy as np
import pytest
from support import assert_same, not_on_standin, pytorch_capture

from gpuadd import _core, add

torch = pytest.importorskip("torch")
pytest.importorskip("gpuadd.torch")
FakeTensorMode = torch._subclasses.FakeTensorMode
pytestmark = not_on_standin
OPERATOR = torch.ops.gpuadd.add
DTYPES = [*[torch.float] * 5, torch.half, torch.bfloat16, torch.double, torch.int32, torch.bool]


def draw_strides(rng, shape):
    """Mostly those of a permuted array, which may be channels_last, cropped or expanded."""
    if rng.random() < 0.1:
        return [rng.choice([0, 1, 2, 3, 6]) for _ in shape]
    axes = list(range(len(shape)))
    orders = [axes[::-1], rng.sample(axes, len(axes)), *([[1, 3, 2, 0]] if len(axes) == 4 else [])]
    strides, step, is_dense = [0] * len(shape), 1, rng.random() < 0.6
    for axis in rng.choice(orders):
        if is_dense or rng.random() < 0.8:
            strides[axis] = step
            step *= max(shape[axis], 1) + (not is_dense and rng.random() < 0.3)
    return strides


def draw_pairs(device, count, sizes=(1, 2, 2, 3, 4)):
    def tensor(shape):
        if rng.random() < 0.3:
            shape = [rng.choice([n, n, 1]) for n in shape[rng.randint(0, len(shape)) :]]
        values = torch.randint(9, (4000,), device=device).to(rng.choice(DTYPES))
        return values.as_strided(shape, draw_strides(rng, shape))

    rng = Random(count)
    for _ in range(count):
        shape = rng.choices(sizes, k=rng.choice([0, 1, 2, 3, 3, 4, 4, 4, 5]))
        a = tensor(shape)
        yield a, rng.choices([tensor(shape), a, 2], [8, 1, 1])[0]


def assert_like_pytorchs(got, a, b):
    expected = a + b
    assert got.stride() == expected.stride(), (a.shape, a.stride(), b)
    assert torch.equal(got.to(expected.dtype), expected)


def with_gradient(x):
    return x.detach().requires_grad_() if torch.is_tensor(x) and x.is_floating_point() else x


WAYS = {
    "eager": add,
    "with a keyword": lambda a, b: add(a, b, order="K", block=32),
    "recorded": lambda a, b: add(with_gradient(a), with_gradient(b)),
    "the operator": OPERATOR,
}


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_random_layouts(device, way):
    for a, b in draw_pairs(device, 1500):
        assert_like_pytorchs(way(a, b), a, b)


def test_a_cached_launch(gpu):
    before = _core.launch_cache_info()[0]
    for a, b in draw_pairs("cuda", 500):
        add(a, b)
        assert_like_pytorchs(add(a, b), a, b)
    assert _core.launch_cache_info()[0] - before > 450


def test_a_captured_sum(gpu):
    pairs, graph = list(draw_pairs("cuda", 500)), torch.cuda.CUDAGraph()
    with pytorch_capture(graph):
        totals = [add(a, b) for a, b in pairs]
    graph.replay()
    for total, (a, b) in zip(totals, pairs, strict=True):
        assert_like_pytorchs(total, a, b)


def test_what_the_compiler_expects_with_empty_sums_too(device):
    for a, b in draw_pairs(device, 1000, sizes=(0, 1, 1, 2, 2, 2, 3, 3, 4, 4)):
        with FakeTensorMode(allow_non_fake_inputs=True):
            fake = OPERATOR(a, b)
        assert fake.stride() == OPERATOR(a, b).stride() == (a + b).stride()


@pytest.mark.parametrize("dynamic", [False, True])
def test_compiled_sums(device, dynamic):
    torch.compiler.reset()
    pairs = list(draw_pairs(device, 40 if dynamic else 200))
    backend = "inductor" if device == "cuda" else "aot_eager"
    add_all = torch.compile(
        lambda pairs: [add(a, b) for a, b in pairs],
        fullgraph=True,
        dynamic=dynamic,
        backend=backend,
    )
    for total, (a, b) in zip(add_all(pairs), pairs, strict=True):
        assert_like_pytorchs(total, a, b)


def test_a_models_usual_sums(random):
    image = random(2, 3, 4, 5)
    total = add(image.contiguous(memory_format=torch.channels_last), image)
    assert total.is_contiguous(memory_format=torch.channels_last)
    assert add(random(3, 4).T, random(4, 3)).T.view(-1).shape == (12,)
    assert add(random(2, 8, 5).transpose(1, 2), random(1, 5, 8)).stride() == (40, 1, 5)
    assert add(random(2, 0, 3), random(2, 0, 3)).stride() == (3, 3, 1)


@pytest.mark.parametrize("order", "CFA")
def test_another_order_is_numpys(random, order):
    def views(cube):
        permuted = [cube.permute(axes) for axes in itertools.permutations(range(4))][::3]
        broadcast = [cube[0].mT, cube[:, :1].transpose(0, 3), cube[0, 0, 0].expand(2, 2)]
        return [*permuted, *broadcast, cube[..., 0].permute(2, 1, 0)]

    cube = random(2, 2, 2, 2)
    for (a, x), (b, y) in itertools.product(
        zip(views(cube), views(cube.cpu()), strict=True), repeat=2
    ):
        expected = np.add(x.numpy(), y.numpy(), order=order)
        for plus in (add, OPERATOR):
            assert_same(plus(a, b, order=order).numpy(force=True), expected)
        fake = OPERATOR(
            *(torch.empty_strided(x.shape, x.stride(), device="meta") for x in (a, b)), order=order
        )
        assert_same(torch.zeros_like(fake, device="cpu").numpy(), np.zeros_like(expected))
