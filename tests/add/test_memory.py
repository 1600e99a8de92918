"""The result cache, pinned arrays, and what gpuadd holds."""

import gc

import numpy as np
import pytest
from support import assert_same, not_on_standin, random_bits, run_python

import gpuadd
from gpuadd import _core

MIB = 2**20
A = random_bits(MIB, np.uint8)


@pytest.fixture(autouse=True)
def nothing_held():
    gc.collect()
    gpuadd.release_memory()


def test_a_freed_result_is_reused_and_a_live_one_is_not(device):
    before = gpuadd.memory_info().host_in_use
    view = gpuadd.add(A, 1)[5:]
    second = gpuadd.add(A, 2)
    assert_same(view, A[5:] + 1)
    assert gpuadd.memory_info().host_in_use == before + 2 * MIB
    address = second.ctypes.data
    del second
    assert gpuadd.memory_info().host_cached == MIB
    assert gpuadd.add(A[1:], 3).ctypes.data == address


def test_release_memory_gives_everything_back(device):
    before = gpuadd.memory_info()
    for _ in range(3):
        gpuadd.add(A, A)
    held = gpuadd.memory_info()
    assert (held.host_cached, held.gpu_in_use) == (MIB, 0)
    assert (held.host_staging > 0) == (device == "cuda")
    gpuadd.release_memory()
    assert gpuadd.memory_info() == before
    assert_same(gpuadd.add(A, A), A + A)


@pytest.mark.parametrize("cap", [0, 3 * MIB])
def test_the_cache_keeps_to_its_cap(device, environment, cap):
    environment.setenv("GPUADD_CACHE_BYTES", str(cap))
    _core.retune({})
    results = [gpuadd.add(A, i) for i in range(6)]
    del results
    info = gpuadd.memory_info()
    assert info.host_cached == info.cache_limit == cap


def test_a_result_is_never_pinned(gpu):
    before = gpuadd.memory_info().host_pinned
    gpuadd.pinned_empty(MIB, np.uint8)
    for _ in range(3):
        result = gpuadd.add(A, 9)
        assert_same(result, A + 9)
        assert gpuadd.memory_info().host_pinned == before


@pytest.mark.parametrize(
    ("views", "copies"),
    [
        (lambda x: (x, x, x), False),
        (lambda x: (x[:, 0], x[:, 1], x[:, 2]), False),
        (lambda x: (x[::-1, :4], 1, x[:, 4:]), False),
        (lambda x: (x[:, :5], 1, x[:, 3:]), True),
        (lambda x: (x[1:, 0], 1, x[:-1, 0]), True),
    ],
)
def test_only_a_true_overlap_costs_a_copy(device, three_threads, views, copies):
    _core.retune({"cached_result_bytes": 1})
    got, expected = (A.reshape(-1, 8).copy() for _ in range(2))
    gpuadd.add(*views(got))
    np.add(*views(expected))
    assert_same(got, expected)
    assert (gpuadd.memory_info().host_cached > 0) == copies


def test_a_result_is_an_ordinary_array(device):
    result = gpuadd.add(A, 1)
    assert result.flags.owndata
    assert result.base is None
    result.resize(3 * MIB, refcheck=False)
    assert_same(result, np.append(A + 1, np.zeros(2 * MIB, np.uint8)))
    result.resize(5, refcheck=False)
    assert_same(result, A[:5] + 1)


def test_other_arrays_never_come_from_the_cache(device):
    with pytest.raises(ValueError, match="broadcast"):
        gpuadd.add(A, A[1:])
    gpuadd.add(A, A)
    assert np._core.multiarray.get_handler_name(np.empty(MIB)) == "default_allocator"


@pytest.mark.parametrize("shape", [(), 0, 5, (3, 1000, 1000)])
def test_pinned_empty(device, shape):
    before = gpuadd.memory_info().host_pinned
    array = gpuadd.pinned_empty(shape, "f4")
    assert (array.shape, array.dtype) == (np.empty(shape).shape, np.float32)
    assert (gpuadd.memory_info().host_pinned > before) == (device == "cuda")
    array[...] = 2
    assert (gpuadd.add(array, array, out=array) == 4).all()


def test_pinned_empty_refuses_what_cannot_be(device):
    with pytest.raises(ValueError, match="negative"):
        gpuadd.pinned_empty(-1)
    with pytest.raises(TypeError, match="Python objects"):
        gpuadd.pinned_empty(1, object)
    with pytest.raises(MemoryError, match=f"{2**53} bytes were asked for"):
        gpuadd.pinned_empty(2**50)


@not_on_standin
def test_when_host_memory_runs_out_the_cache_goes_first(device):
    run_python("""
        import pytest, resource
        a = np.ones(2**26, np.uint8)
        gpuadd.add(a, a)
        mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped + 2**24, resource.RLIM_INFINITY))
        kept = gpuadd.add(a[: 3 * 2**24], 1)
        with pytest.raises(MemoryError, match="67108864 bytes were asked for"):
            gpuadd.add(a, a)
        del kept
        assert gpuadd.add(a, a).min() == 2 and a.max() == 1
    """)


@not_on_standin
def test_memory_levels_off_over_calls_from_short_lived_threads(device):
    run_python(
        """
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

        def churn(threads):
            for sizes in rng.integers(1, len(a), (threads, 5)):
                work = lambda: [gpuadd.add(a[:n], a[:n].view("b")).size for n in sizes]
                thread = threading.Thread(target=work)
                thread.start()
                thread.join()

        a, rng = np.ones(2**20, np.uint8), np.random.default_rng(0)
        churn(100)
        before = resident() - gpuadd.memory_info().host_staging
        churn(500)
        info = gpuadd.memory_info()
        assert info.host_in_use == 0 and info.host_cached <= 2**25
        assert resident() - info.host_staging < before + 2**24
        """,
        GPUADD_CACHE_BYTES=str(2**25),
    )


def test_each_size_finds_its_own_among_many_cached_results():
    sizes = [MIB // 4 + step * MIB // 16 for step in range(12)]
    results = [gpuadd.add(A[:size], 1, device="cpu") for size in sizes]
    addresses = [result.ctypes.data for result in results]
    del results
    again = [gpuadd.add(A[:size], 2, device="cpu") for size in sizes]
    assert [result.ctypes.data for result in again] == addresses
