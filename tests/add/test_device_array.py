"""to_device, DeviceArray, and the GPU memory behind them."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from standin.control import standin
from support import DATA, DTYPES, assert_same, needs_standin, pinned, random_bits, run_python

import gpuadd
from gpuadd import to_device

pytestmark = pytest.mark.usefixtures("gpu")
MIB = 2**20


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_round_trip_keeps_every_bit(dtype, low_thresholds):
    a = random_bits((7, 9, 40), dtype)
    views = [a, a.T, a[::-1, :, ::2], a.transpose(1, 0, 2), a[0, 0, 0, ...], a[:0], pinned(a)]
    for view in [*views, np.broadcast_to(a[0], a.shape)[:1]]:
        assert_same(to_device(view).to_host(), view.copy("K"))
        assert_same(to_device(to_device(view)).to_host(), view.copy("K"))
    swapped = a.byteswap().view(dtype.newbyteorder())
    assert_same(to_device(swapped).to_host(), a)


def test_a_round_trip_of_many_chunks():
    a = random_bits(20 * MIB + 3, "B")
    assert_same(to_device(a).to_host(), a)


def test_lists_scalars_and_broadcasts_upload():
    for value in ([[1, 2], [3, 4]], 2.5, True, np.broadcast_to(np.arange(3), (4, 3))):
        assert to_device(value).to_host().tolist() == np.asarray(value).tolist()


def test_it_describes_itself():
    a = to_device(np.zeros((3, 4), "h"))
    facts = a.shape, a.dtype, a.strides, a.ndim, a.size, a.nbytes, a.device, len(a)
    assert facts == ((3, 4), np.int16, (8, 2), 2, 12, 24, 0, 3)
    assert repr(a.T) == "DeviceArray(shape=(4, 3), dtype=int16, device=0)"
    with pytest.raises(TypeError):
        gpuadd.DeviceArray()


def test_slices_are_views():
    host = np.arange(60).reshape(3, 4, 5)
    a = to_device(host)
    for key in np.s_[1, (1, 2, 3), -1, ::-1, (..., 2), (None, slice(1, 9), 0), 5:, (), np.int8(2)]:
        view = a[key]
        assert (view.shape, view.strides) == (host[key].shape, host[key].strides)
        assert_same(view.to_host(), np.array(host[key], order="K"))
    a[1:, ::2] += 100
    host[1:, ::2] += 100
    view = a.T[0]
    del a
    assert_same(view.to_host(), host.T[0].copy("K"))


@pytest.mark.parametrize("key", [3, (0, 0, 0), [0, 1], True, np.array([0]), 1.0, "x", (..., ...)])
def test_a_bad_index_is_refused(key):
    with pytest.raises(IndexError):
        to_device(np.zeros((3, 3)))[key]


def test_operators():
    host = np.arange(6, dtype="f")
    a = same = to_device(host)
    for total in (a + a, a + host, host + a, a + list(host)):
        assert total.to_host().tolist() == list(2 * host)
    a += 1
    assert a is same
    assert_same((np.float32(2) + a).to_host(), host + 3)
    with pytest.raises(TypeError, match="Cannot cast"):
        a += 1j


def test_another_class_may_take_the_sum():
    class Own:
        def __radd__(self, other):
            return "its own sum"

    assert to_device([1]) + Own() == "its own sum"
    with pytest.raises(TypeError, match="cannot go there"):
        to_device([1]) + object()


def test_it_is_not_compared_unasked():
    a = to_device([0, 1])
    for compare in (lambda: a[0] == 0, lambda: a != a[:], lambda: np.zeros(2) == a):
        with pytest.raises(TypeError, match="to_host"):
            compare()
    assert {a: 1}[a] == weakref.WeakKeyDictionary({a: 1})[a] == 1
    assert a not in (None, "auto")


@pytest.mark.parametrize(
    "convert",
    [np.asarray, np.sin, bool, lambda a: np.array([a, a]), lambda a: 1 in a, lambda a: list(a[0])],
)
def test_it_never_comes_to_the_host_unasked(convert):
    with pytest.raises(TypeError):
        convert(to_device([1.0]))


def test_out_on_either_side():
    host = np.arange(12).reshape(3, 4)
    a, out = to_device(host), np.zeros((3, 4), ">f4", "F")
    assert gpuadd.add(a, host[0], out=out) is out
    assert (out == host + host[0]).all()
    assert gpuadd.add(2, 3, out=a) is a
    assert (a.to_host() == 5).all()
    gpuadd.add(host, host, out=a)
    host[:] = 0  # it has been read by now
    assert a.to_host().sum() == 132


def test_empty_and_0d_sums_stay_on_the_gpu():
    assert (to_device(np.zeros((0, 3))) + to_device(np.zeros(3))).shape == (0, 3)
    assert_same((to_device(2) + to_device(3.5)).to_host(), np.array(5.5))


def test_what_a_gpu_cannot_hold_is_refused():
    a, masked = to_device([1, 2]), np.ma.array([1, 2], mask=[0, 1])
    for other in (masked, np.array(["x", "y"]), np.ones(2, "g"), np.ones(2, "m8[s]"), [None, 1]):
        with pytest.raises(TypeError, match=r"cannot go there|ufunc 'add'"):
            gpuadd.add(a, other)
        with pytest.raises(TypeError, match="a GPU cannot hold"):
            to_device(other)
    with pytest.raises(ValueError, match=r"(?s)broadcast.*a is a DeviceArray of int64"):
        gpuadd.add(a, [1, 2, 3])


def test_the_operand_chooses_the_device(environment):
    environment.setenv("GPUADD_DEVICE", "cpu")
    a = to_device([1, 2])
    assert gpuadd.add(a, a).device == gpuadd.add(a, a, device="cuda").device == 0
    for device in ("cpu", 1):
        with pytest.raises(ValueError, match="device is"):
            gpuadd.add(a, a, device=device)
    for source in (a, [1, 2]):
        with pytest.raises(ValueError, match="device is 'cpu'"):
            to_device(source, "cpu")
        with pytest.raises(gpuadd.NoGPUError, match="no such GPU"):
            to_device(source, 63)


@needs_standin
def test_two_gpus():
    a, b = to_device([1, 2], 0), to_device([3, 4], "cuda:1")
    with pytest.raises(ValueError, match="a is on GPU 0 and b is on GPU 1"):
        gpuadd.add(a, b)
    total = to_device(a, 1) + b
    assert (total.device, standin.gpu, total.to_host().tolist()) == (1, 1, [4, 6])
    assert to_device(b).device == 1
    assert gpuadd.device_query().index == 0


def test_without_a_gpu_nothing_goes_to_one():
    code = """
        import pytest
        with pytest.raises(gpuadd.NoGPUError, match="no GPU is visible"):
            gpuadd.to_device([1])
    """
    run_python(code, CUDA_VISIBLE_DEVICES="", GPUADD_DEVICE=None)


def test_a_forked_child_can_drop_an_array_but_not_use_it():
    run_python("""
        import pytest
        a, b = gpuadd.to_device(np.arange(10**6)), gpuadd.to_device([1])
        if os.fork() == 0:
            for use in (lambda: a + a, a.to_host):
                with pytest.raises(gpuadd.NoGPUError, match="forked"):
                    use()
            del a, b
            gpuadd.release_memory()
            os._exit(gpuadd.memory_info().gpu_in_use)
        assert os.wait()[1] == 0
        assert (a + b).to_host()[-1] == 10**6
        unfinished_at_exit = a + a
    """)


def test_copies_and_pickles_have_their_own_memory():
    host = random_bits((4, 5), "h")
    a = to_device(host).T
    twins = [copy.copy(a), copy.deepcopy(a), pickle.loads(pickle.dumps(a))]
    a += 1
    for twin in twins:
        assert_same(twin.to_host(), host.T)


def test_a_pickle_of_format_1_opens():
    stored = (DATA / "device_array_1.pickle").read_bytes()
    assert_same(pickle.loads(stored).to_host(), np.arange(6, dtype="f").reshape(2, 3).T)
    with pytest.raises(ValueError, match="later gpuadd"):
        gpuadd.DeviceArray._unpickle(2, np.zeros(1), "float64")


def test_memory_is_counted_reused_and_given_back():
    gc.collect()
    gpuadd.release_memory()
    before = gpuadd.memory_info()
    large, small = to_device(np.zeros(64 * MIB, "b")), to_device(np.zeros(1000, "b"))
    assert gpuadd.memory_info().gpu_in_use == before.gpu_in_use + 64 * MIB + 1024
    address = (small + 1)._describe()["address"]
    assert (small + 2)._describe()["address"] == address
    del large, small
    assert gpuadd.memory_info().gpu_cached >= (1024 if standin else 64 * MIB)
    gpuadd.release_memory()
    assert gpuadd.memory_info() == before


def test_the_cache_keeps_to_its_cap():
    code = """
        a = gpuadd.to_device(np.zeros(2**26, "b"))
        sums = [a + a for _ in range(2 if "standin" in gpuadd.__file__ else 16)]
        del sums
        a[:1].to_host()
        info = gpuadd.memory_info()
        assert info.gpu_in_use == 2**26
        assert info.gpu_cached <= 2**26, info
    """
    run_python(code, GPUADD_CACHE_BYTES=str(2**26))


def test_an_impossible_size_is_refused_at_once():
    line = to_device(np.zeros(2**21, "b"))
    with pytest.raises(MemoryError, match=rf"{2**42} bytes were asked for, and \d+ bytes are free"):
        line[:, None] + line
    with pytest.raises(ValueError, match="too big"):
        line[:, None, None] + np.broadcast_to(np.int8(0), (2**21, 2**21))
    assert not (line[:9] + line[:9]).to_host().any()


@needs_standin
def test_a_gpu_without_pools():
    code = """
        from standin.control import standin
        assert (gpuadd.to_device([1, 2]) + [3, 4]).to_host().tolist() == [4, 6]
        assert standin.device_bytes == 0
    """
    run_python(code, STANDIN_HAS_NO_POOLS="1")
