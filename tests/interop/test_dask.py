"""Dask arrays: lazily, in NumPy's types, and on a cluster of processes."""

import os
import signal
import warnings
from fractions import Fraction

import numpy as np
import pytest
from support import DTYPES, assert_same, not_on_standin, observe, random_values, run_python

import gpuadd

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")


def never(chunk):
    raise AssertionError("a chunk was computed")


def test_a_warning_points_at_the_users_line():
    with pytest.warns(np.exceptions.ComplexWarning) as caught:
        gpuadd.add(da.ones(4, dtype="D"), 1, dtype="d", casting="unsafe")
    assert caught[0].filename == __file__


def test_nothing_runs_and_cuda_does_not_start():
    code = """
        sys.modules["cupy"] = None  # or Dask would import it, and it loads the driver
        import dask.array as da
        warnings.simplefilter("error")
        x = da.ones((9, 9), chunks=3).map_blocks(lambda chunk: 1 / 0, meta=np.ones((0, 0)))
        total = gpuadd.add(x, x.T, device="cuda:63", block=(4, 4))
        assert (type(total), total.chunks) == (da.Array, x.chunks)
        assert "libcuda" not in open("/proc/self/maps").read()
    """
    run_python(code)


@pytest.mark.parametrize(
    ("a_shape", "a_chunks", "b_shape", "b_chunks"),
    [
        ((30, 40), (7, 40), (30, 40), (30, 9)),
        ((30, 40), 11, (40,), 6),
        ((30, 1), 8, (5, 1, 40), 3),
        ((30, 40), 11, (), ()),
        ((), (), (), ()),
        ((0, 4), 2, (4,), 3),
    ],
)
def test_chunks_are_aligned_and_broadcast(device, a_shape, a_chunks, b_shape, b_chunks):
    a, b = random_values(a_shape, "f", 1), random_values(b_shape, "h", 2)
    x, y = da.from_array(a, a_chunks), da.from_array(b, b_chunks)
    for operands in [(x, y), (y, x), (x, b), (a, y)]:
        total = gpuadd.add(*operands)
        assert (total.shape, total.dtype) == ((a + b).shape, np.float32)
        assert_same(np.asarray(total.compute()), np.asarray(a + b))
    assert gpuadd.add(x, y).chunks == (x + y).chunks


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_dtypes_are_numpys(device, dtype):
    a = random_values(9, dtype)
    x = da.from_array(a, 4)
    for b in (1, 2.5, 1j, True, np.float64(3), np.array(3, "h"), [1] * 9, a.astype("?")):
        total = gpuadd.add(x, b)
        assert total.dtype == np.add(a, b).dtype
        assert_same(total.compute(), np.add(a, b))


@pytest.mark.parametrize(
    ("b", "options", "error"),
    [
        (300, {}, OverflowError),
        (np.ones(4), {}, ValueError),
        ("text", {}, TypeError),
        (1.5, {"dtype": "i"}, TypeError),
        (1, {"block": 2048}, gpuadd.LaunchError),
        (1, {"device": "abacus"}, ValueError),
        (1, {"out": np.ones(9, "b")}, TypeError),
    ],
)
def test_a_mistake_raises_before_any_work(b, options, error):
    x = da.ones(9, dtype="b", chunks=3).map_blocks(never, meta=np.ones(0, "b"))
    with pytest.raises(error):
        gpuadd.add(x, b, **options)


def test_a_lazy_value_that_is_no_array_is_refused():
    x, bag = da.ones(4), pytest.importorskip("dask.bag").from_sequence([1, 2, 3, 4])
    for other in (x.to_delayed()[0], bag, bag.sum()):
        for operands in [(x, other), (other, x)]:
            with pytest.raises(TypeError, match=r"no shape or dtype.*from_delayed"):
                gpuadd.add(*operands)


def test_an_object_is_taken_only_if_it_can_be_added():
    x = da.ones(2, dtype=int)
    for operands in [(x, None), (object(), x), (x, {1: 2})]:
        with pytest.raises(TypeError, match="unsupported operand"):
            gpuadd.add(*operands)
    assert gpuadd.add(x, Fraction(1, 2), device="cpu").compute().tolist() == [Fraction(3, 2)] * 2


def test_an_error_describes_the_users_arrays():
    x = da.ones((4, 6), dtype="f")
    for b, options in [(1, {"dtype": "i"}), (np.ones(5), {}), (1, {"block": 2048})]:
        with pytest.raises((TypeError, ValueError)) as caught:
            gpuadd.add(x, b, **options)
        [note] = caught.value.__notes__
        assert "a is an Array of float32 of shape (4, 6)" in note
    assert str(caught.value).endswith("block=1024 works")


def test_the_keywords_reach_each_chunk(device):
    x = da.full(9, 100, dtype="b", chunks=4)
    assert_same(gpuadd.add(x, x, dtype="h", block=32, per_thread=2).compute(), np.full(9, 200, "h"))
    with pytest.raises(gpuadd.NoGPUError):
        gpuadd.add(x, x, device=63).compute()


def test_out_becomes_the_sum_in_its_own_dtype(device):
    x, out = da.full(9, 100, dtype="b", chunks=4), da.zeros(9, dtype="i", chunks=5)
    assert gpuadd.add(x, x, out) is out
    assert_same(out.compute(), np.full(9, -56, "i"))
    assert gpuadd.add(x[:0], 1, x[:0]).shape == (0,)
    with pytest.raises(ValueError, match="shapes"):
        gpuadd.add(x[None], 1, out)
    masked = da.ma.masked_equal(da.arange(4, chunks=2), 1)
    assert gpuadd.add(masked, 1, masked).compute().tolist() == [1, None, 3, 4]


def test_the_same_sum_has_the_same_name():
    x = da.ones(9, chunks=3)
    names = [gpuadd.add(x, *rest).name for rest in ([1], [1], [1.0], [2])]
    assert len({*names, gpuadd.add(x, 1, dtype="f").name}) == 4


def test_masks_and_unknown_sizes_are_kept(device):
    a = np.ma.masked_less(np.arange(9), 3)
    assert gpuadd.add(1, da.from_array(a, 4)).compute().tolist() == (1 + a).tolist()
    x = da.arange(9, chunks=4)
    assert gpuadd.add(x[x > 5], x[x > 5]).compute().tolist() == [12, 14, 16]


def test_a_class_that_wraps_dask_comes_first():
    class Labelled:
        def __array_ufunc__(self, *_, **__):
            return "labelled"

    assert observe(gpuadd.add, Labelled(), da.ones(3), device="cpu")[0] == "labelled"
    with pytest.raises(TypeError, match="its own plan"):
        gpuadd.explain(da.ones(3), 1)


def die_once(chunk, marker, block_id=None):
    if block_id == (5, 2) and not os.path.exists(marker):
        with open(marker, "w") as file:
            file.write(str(os.getpid()))
        os.kill(os.getpid(), signal.SIGKILL)
    return chunk


def report():
    memory = gpuadd.memory_info()
    return memory.cache_limit, memory.host_staging > 0, memory.host_cached + memory.host_in_use > 0


@not_on_standin
def test_a_cluster_survives_the_death_of_a_worker(device, tmp_path, environment):
    environment.syspath_prepend(os.path.dirname(__file__))
    a, b = random_values((2400, 1200), "f", 1), random_values(1200, "d", 2)
    x = da.from_array(a, 300).map_blocks(die_once, str(tmp_path / "died"), meta=a[:0, :0])
    sizes = {"n_workers": 2, "threads_per_worker": 2, "memory_limit": 2**32}
    places = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with (
        warnings.catch_warnings(action="ignore"),  # of the graph's size
        distributed.LocalCluster(**sizes, **places) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert [limit for limit, *_ in client.run(report).values()] == [2**29] * 2
        first_workers = client.run(os.getpid).values()
        assert_same(gpuadd.add(x, da.from_array(b, 600)).compute(), a + b)
        assert int((tmp_path / "died").read_text()) in first_workers
        assert (2**29, device == "cuda", True) in client.run(report).values()
