"""A sum that is made again comes from the launch cache, and must be as good as the first."""

import gc
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from standin.control import standin
from support import ALWAYS_TILED, assert_same, not_on_standin, observe, random_bits, random_values
from test_kernel_paths import ARENA_BYTES, draw_sum

import gpuadd
from gpuadd import _core

pytestmark = pytest.mark.usefixtures("gpu")


def hits():
    return _core.launch_cache_info()[0]


@pytest.fixture
def torch():
    return pytest.skip("not on the stand-in") if standin else pytest.importorskip("torch")


@pytest.fixture(params=["gpuadd", "cupy", "torch"])
def library(request):
    """Functions to the GPU and back."""
    if request.param == "gpuadd":
        return gpuadd.to_device, gpuadd.DeviceArray.to_host
    module = request.getfixturevalue(request.param)
    if request.param == "cupy":
        there, back = module.asarray, lambda x: x.get()
    else:
        there, back = lambda x: module.from_numpy(x).cuda(), lambda x: x.cpu().numpy()
    gpuadd.add(there(np.ones(1)), 1)  # the first array of a library switches its fast path on
    return there, back


def turned(x):
    return x.T if hasattr(x, "T") else x.transpose()


SUMS = {
    "contiguous": lambda x, y: (x, y),
    "with itself": lambda x, y: (x, x),
    "a column first": lambda x, y: (x[:, :1], y),
    "a row first": lambda x, y: (x[0], y),
    "one transposed": lambda x, y: (turned(x), y),
    "both transposed": lambda x, y: (turned(x), turned(y)),
    "shifted": lambda x, y: (x[1:, 1:], y[:-1, :-1]),
    "a scalar": lambda x, y: (x, 3),
    "a scalar first": lambda x, y: (2.5, y),
    "into out": lambda x, y: (x[0], x, y),
    "in place": lambda x, y: (x, turned(y), x),
    "interleaved": lambda x, y: (x[:, ::2], 1, x[:, 1::2]),
}


@pytest.mark.parametrize("make", SUMS.values(), ids=SUMS)
def test_the_same_sum_on_other_arrays(library, make):
    there, back = library
    _core.retune(ALWAYS_TILED)
    kept, strides, before = [], set(), hits()
    for seed in range(3):
        x, y = random_values((70, 70), "f", seed), random_values((70, 70), "f", 9 + seed)
        kept.append((there(x), there(y)))
        operands = make(*kept[-1])
        got = gpuadd.add(*operands)
        assert np.array_equal(back(got), np.add(*make(x, y)))
        assert np.array_equal([back(array) for array in kept[-1]], [x, y])
        assert type(got) is type(kept[-1][0])
        assert len(operands) == 2 or got is operands[2]
        strides.add(got.stride() if hasattr(got, "stride") else got.strides)
    assert (hits() - before, len(strides)) == (2, 1)


def test_what_changes_the_plan_is_a_part_of_the_key(library):
    there, back = library
    for _ in range(2):
        for dtype in "ifh":
            x, y = random_values(900, dtype, 1), random_values(900, dtype, 2)
            a, b = there(x), there(y)
            for start in range(3):
                assert_same(back(gpuadd.add(a[start:][:800], b[:800])), x[start:][:800] + y[:800])
            for scalar in (1, 2, 1.0, 0.5, True):
                assert_same(back(gpuadd.add(a, scalar)), x + scalar)
            assert_same(back(gpuadd.add(a, a)), x + x)
            assert_same(back(gpuadd.add(a, b)), x + y)
            assert_same(back(gpuadd.add(a, b, dtype="d")), np.add(x, y, dtype="d"))
        with pytest.raises(OverflowError):
            gpuadd.add(a, 2**40)


def test_an_out_that_overlaps_is_not_taken_for_one_that_did_not(library):
    there, back = library
    expected = random_bits(300_000, "i")
    ours, size = there(expected.copy()), 100_000 - 32
    for start in (200_000, 200_000 - 32, 64, 0, 32, 64):
        for add, x in ((np.add, expected), (gpuadd.add, ours)):
            add(x[:size], x[size : 2 * size], x[start : start + size])
    assert_same(back(ours), expected)


@pytest.mark.parametrize("dtype", "Bed")
def test_random_layouts_at_other_addresses(dtype):
    rng, item, before = random.Random(dtype), np.dtype(dtype).itemsize, hits()
    _core.retune(ALWAYS_TILED)
    theirs = random_values((3 * ARENA_BYTES + 1024) // item, dtype)
    ours = gpuadd.to_device(theirs)
    for _ in range(60):
        views = draw_sum(rng, 3 * dtype, 5000)[: rng.choice([2, 3])]
        for shift in (0, 128, 512):
            moved = [view | {"offset": view["offset"] + shift} for view in views]
            expected, _ = observe(np.add, *(np.ndarray(buffer=theirs, **view) for view in moved))
            operands = (
                ours[view["offset"] // item :]._as_strided(
                    tuple(view["shape"]), tuple(view["strides"])
                )
                for view in moved
            )
            assert np.array_equal(gpuadd.add(*operands).to_host(), expected)
    assert hits() - before >= 120
    assert_same(ours.to_host(), theirs)


def test_a_reversed_out_takes_the_long_way():
    for seed in range(2):
        x = random_bits(999, "i", seed)
        a, out = gpuadd.to_device(x), gpuadd.empty(999, "i")
        gpuadd.add(a, a[::-1], out[::-1])
        assert_same(out.to_host(), x + x[::-1])


def test_the_cache_is_emptied_when_full_while_other_threads_use_it():
    x = random_bits(9, "l")
    a = gpuadd.to_device(x)

    def add_each(scalars):
        return all(np.array_equal((a + n).to_host(), x + n) for n in scalars)

    with ThreadPoolExecutor(3) as pool:
        assert all(pool.map(add_each, [range(1500), [7] * 1500, range(-1500, 0)]))
    assert 0 < _core.launch_cache_info()[1] <= 1024


def test_a_result_of_a_few_megabytes_is_reused_only_for_its_own_size():
    gc.collect()
    a = gpuadd.zeros(2**20, "f")
    before = gpuadd.memory_info().gpu_in_use
    address = (a[9:] + 1)._describe()["address"]
    larger, same = a + 1, a[9:] + 2
    assert same._describe()["address"] == address != larger._describe()["address"]
    assert gpuadd.memory_info().gpu_in_use - before == larger.nbytes + same.nbytes


def test_a_cupy_array_must_still_lie_in_its_memory(cupy):
    large, small = (cupy.asarray(np.zeros(size, "f")) for size in (256, 128))
    for _ in range(3):
        gpuadd.add(large, 1)
    with pytest.raises(ValueError, match="outside its storage"):
        gpuadd.add(cupy.ndarray((256,), "f", small.data), 1)


@not_on_standin
def test_pytorch_still_sees_what_it_must(torch):
    a, b, out = (torch.randn(99, device="cuda") for _ in range(3))
    for version in range(1, 4):
        gpuadd.add(a, b)
        assert gpuadd.add(a, b, out=out)._version == version
    assert gpuadd.add(a.clone().requires_grad_(), b).grad_fn is not None
    assert torch.equal(gpuadd.add(a._neg_view(), b), b - a)
    assert torch.equal(torch.vmap(gpuadd.add)(a[None], b[None])[0], a + b)
    with torch.inference_mode():
        inference = a.clone()
        assert torch.equal(gpuadd.add(a, b, out=inference), a + b)
    a.untyped_storage().resize_(4)
    with pytest.raises(ValueError, match="outside its storage"):
        gpuadd.add(a, b)


@not_on_standin
def test_a_repeated_sum_follows_pytorchs_current_stream(torch):
    a, b = (torch.ones(99, device="cuda") for _ in range(2))
    for _ in range(2):
        gpuadd.add(a, b)
    torch.cuda.synchronize()
    before = hits()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**8)
        a.fill_(5)
        assert gpuadd.add(a, b).tolist() == [6] * 99
    assert hits() == before + 1
