"""What lets a DeviceArray carry a loop. Each must do what NumPy's own does."""

import itertools

import numpy as np
import pytest
from standin.control import standin
from support import DTYPES, Foreign, assert_same, needs_standin, observe, random_values

import gpuadd
from gpuadd import to_device

pytestmark = pytest.mark.usefixtures("gpu")
HOST = np.arange(120, dtype="i").reshape(4, 5, 6)
VIEWS = [
    lambda a: a,
    lambda a: a.T,
    lambda a: a.transpose(1, 2, 0),
    lambda a: a[::-1, :, ::2],
    lambda a: a[:, 1:2, None],
    lambda a: a[1:3, :4],
    lambda a: a[:0],
    lambda a: a[1, 2, 3, ...],
]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_empty_and_zeros(dtype):
    for shape, order in itertools.product([7, (3, 4, 2), (), (0, 3), [np.int8(2)]], "CF"):
        to_device(np.ones(shape, dtype))  # leaves ones in the memory that is used next
        expected = np.zeros(shape, dtype, order)
        assert_same(gpuadd.zeros(shape, dtype, order).to_host(), expected)
        made = gpuadd.empty(shape, dtype, order)
        assert (made.shape, made.dtype, made.itemsize) == (expected.shape, dtype, dtype.itemsize)
    assert gpuadd.zeros(1).dtype == np.float64


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((-1,), ValueError, "negative"),
        ((2.5,), TypeError, "shape must be"),
        ((3, "U1"), TypeError, "cannot hold"),
        ((3, "f", "K"), ValueError, "order must be"),
        ((2**45,), MemoryError, "bytes were asked for"),
    ],
)
def test_what_cannot_be_made(arguments, error, message):
    with pytest.raises(error, match=message):
        gpuadd.zeros(*arguments)


@pytest.mark.parametrize("key", np.s_[..., 1, 1:3, ::-2, (0, 0, 0, ...), (..., 2), 9:])
@pytest.mark.parametrize(
    "value",
    [
        7,
        2.9,
        True,
        np.float32(-3.5),
        2**40,
        np.int64(2**40),
        np.float64("nan"),
        1j,
        np.ones((1, 1, 1, 1)),
        np.arange(6.0),
        HOST[::-1],
    ],
)
def test_assignment(key, value):
    for place in (lambda x: x, to_device) if isinstance(value, np.ndarray) else (lambda x: x,):
        a, expected = to_device(HOST), HOST.copy()
        refused, _ = observe(expected[key].__setitem__, ..., value)
        got, _ = observe(a.__setitem__, key, place(value))
        assert type(got) is type(refused), (got, refused)
        assert_same(a.to_host(), expected)


def test_assignment_from_an_overlapping_view_and_another_library():
    host = np.arange(90000).reshape(300, 300)
    a = to_device(host)
    a[...] = a.T
    a[1:] = a[:-1]
    a[0] = Foreign(a[:, 7])
    expected = host.T.copy()
    expected[1:] = expected[:-1]
    expected[0] = expected[:, 7]
    assert_same(a.to_host(), expected)
    with pytest.raises(TypeError, match="cannot go there"):
        a[0, :2] = np.ma.array([1, 2], mask=[0, 1])
    with pytest.raises(TypeError, match="cannot go there"):
        a[0, :2] = np.array(["1", "2"])


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("order", "CFAK")
def test_copy_and_astype_keep_numpys_order(view, order):
    a, host = view(to_device(HOST)), view(HOST)
    copies = a.copy(order), a.astype("f", order)
    kept = a.astype("i", order, copy=False)
    assert (kept is a) == (host.astype("i", order, copy=False) is host)
    a += 1
    assert_same(copies[0].to_host(), host.copy(order))
    assert_same(copies[1].to_host(), host.astype("f", order))


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_astype_between_all_dtypes(source):
    host = random_values((5, 40), source)
    for dtype in DTYPES:
        (got, warned), expected = (
            observe(to_device(host).astype, dtype),
            observe(host.astype, dtype),
        )
        assert_same(got.to_host(), expected[0])
        assert warned == expected[1]


@pytest.mark.parametrize("view", VIEWS)
def test_reshape_is_a_view_just_when_numpys_is(view):
    for shape in itertools.chain(
        *(itertools.product([-1, 0, 1, 2, 3, 4, 5], repeat=n) for n in range(4))
    ):
        host = HOST.copy()
        expected, _ = observe(view(host).reshape, shape)
        a = to_device(HOST)
        if isinstance(expected, Exception):
            with pytest.raises(ValueError, match=r"reshape|unknown dimension"):
                view(a).reshape(shape)
            continue
        got = view(a).reshape(shape)
        a += 1000
        host += 1000
        assert (got.shape, got.to_host().tolist()) == (expected.shape, expected.tolist())


def test_transpose_and_item():
    a = to_device(HOST)
    for axes in [(), (None,), (2, 0, 1), ((1, -1, 0),)]:
        assert a.transpose(*axes).strides == HOST.transpose(*axes).strides
    for index in [(7,), (-1,), (1, 2, 3), ((5, 0, -1),), (120,), (), (0, 0), (9, 0, 0)]:
        got, expected = observe(a.T.item, *index)[0], observe(HOST.T.item, *index)[0]
        assert type(got) is type(expected)
        assert isinstance(got, Exception) or got == expected
    assert (a[1, 2, 3].item(), a[1, 2, 3].item(0), a[:1, 0, 1].item()) == (45, 45, 1)
    assert to_device([1.5]).astype("bfloat16").item() == 1.5
    with pytest.raises(ValueError, match="axes"):
        a.transpose(0, 1)


def test_a_loop_stays_on_the_gpu():
    def pascal(library):
        rows = library.zeros((30, 30), "q")
        rows[:, 0] = 1
        for i in range(1, 30):
            rows[i, 1:] = rows[i - 1, 1:] + rows[i - 1, :-1]
        return rows

    assert pascal(gpuadd).to_host().tolist() == pascal(np).tolist()


@needs_standin
def test_synchronize_waits_for_every_stream():
    a = to_device(HOST)
    standin.is_slow = 1
    a += 1
    assert standin.queued == 1
    gpuadd.synchronize()
    assert standin.queued == 0
    standin.is_slow = 0
    gpuadd.synchronize("cpu")
    with pytest.raises(gpuadd.NoGPUError):
        gpuadd.synchronize(63)
