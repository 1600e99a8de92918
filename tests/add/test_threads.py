"""Calls from many threads at once. These also run under the thread sanitizer."""

import sysconfig
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import Foreign, assert_same, random_bits, run_python

import gpuadd
from gpuadd import _core


def mixed_sum(seed):
    size = 1 + seed * 97 % 3000
    a, b = random_bits((3, size), "i", seed), random_bits(size, "ihl"[seed % 3], seed + 1)
    assert_same(gpuadd.add(a, b, block=64 if seed % 5 == 0 else None), a + b)
    if seed % 16 == 0:
        gpuadd.release_memory()


def test_many_callers_share_the_pool_the_staging_buffers_and_the_cache(device, low_thresholds):
    with ThreadPoolExecutor(40) as callers:
        list(callers.map(mixed_sum, range(200)))


def device_sum(seed):
    a, b = random_bits((5, 1 + seed * 97 % 900), "i", seed), random_bits(5, "h", seed + 1)
    total = gpuadd.to_device(a).T + b
    total += Foreign(total, stream=2)
    assert_same(total.to_host(), 2 * (a.T + b))
    if seed % 16 == 0:
        gpuadd.release_memory()


def test_many_callers_share_the_gpus_memory(gpu, low_thresholds):
    with ThreadPoolExecutor(12) as callers:
        list(callers.map(device_sum, range(200)))


def test_more_helpers_than_one_thread_wakes(device, environment):
    environment.setenv("GPUADD_NUM_THREADS", "23")
    _core.retune({"cpu_thread_bytes": 64, "cpu_piece_bytes": 64, "min_chunk_bytes": 64})
    for seed in range(1, 60):
        mixed_sum(seed)


@pytest.mark.skipif(not sysconfig.get_config_var("Py_GIL_DISABLED"), reason="this Python has a GIL")
def test_a_free_threaded_python_stays_so():
    run_python("import gpuadd._simulator; assert not sys._is_gil_enabled()")


def test_eight_threads_make_the_first_call_at_once(device):
    run_python("""
        from concurrent.futures import ThreadPoolExecutor
        gate = threading.Barrier(8)

        def work(i):
            a = np.arange(1 + 3000 * (63 - i))
            if i < 8:
                gate.wait()
            return np.array_equal(gpuadd.add(a, i), a + i)

        with ThreadPoolExecutor(8) as callers:
            assert all(callers.map(work, range(64)))
    """)
