"""CUDA calls that fail, on the stand-in for cudart."""

import gc
import itertools
import pickle
import warnings
from dataclasses import replace

import numpy as np
import pytest
from standin.control import standin
from support import (
    LOW_THRESHOLDS,
    Foreign,
    assert_same,
    needs_standin,
    observe,
    pinned,
    random_bits,
    run_python,
)

import gpuadd
from gpuadd import _core

pytestmark = [needs_standin, pytest.mark.usefixtures("gpu", "low_thresholds")]
OUT_OF_MEMORY, ILLEGAL_ADDRESS, UNKNOWN = 2, 700, 999
A, B = random_bits((7, 40), "i", 1), random_bits(40, "h", 2)


@pytest.fixture(autouse=True)
def healthy_standin():
    gc.collect()
    gpuadd.release_memory()
    yield
    standin.calls_until_failure = standin.sticky_failure = 0
    standin.device_limit = standin.pinned_limit = 2**62


def add_pinned(a, b):
    a = pinned(a)
    return gpuadd.add(a, pinned(b.astype("i")), out=a)


def add_on_gpu(a, b):
    """Takes every kind of step: an upload, a contiguous copy for the block, and a download."""
    foreign = Foreign(gpuadd.to_device(a), stream=2)
    out = gpuadd.add(foreign, b, out=np.empty_like(a), block=(8, 4))
    gpuadd.add(foreign, gpuadd.zeros(1, "i"), out=np.empty_like(a))  # on two streams
    return (gpuadd.to_device(out.T).T + 0)[:, ::-1].to_host()[:, ::-1].copy()


PIPELINE = {
    "cudaHostRegister",
    "cudaHostGetDevicePointer",
    "cudaLaunchKernelExC",
    "cudaStreamSynchronize",
}
SUMS = {
    "device": (
        add_on_gpu,
        {
            "cudaMallocFromPoolAsync",
            "cudaMemcpyAsync",
            "cudaStreamWaitEvent",
            "cudaStreamIsCapturing",
        },
    ),
    "staged": (gpuadd.add, PIPELINE),
    "pinned": (add_pinned, PIPELINE),
    "textbook": (
        lambda a, b: gpuadd.add(a, b, block=(8, 4)),
        {"cudaMalloc", "cudaMemsetAsync", "cudaMemcpy", "cudaLaunchKernelExC", "cudaFree"},
    ),
}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("code", [OUT_OF_MEMORY, UNKNOWN])
@pytest.mark.parametrize("route", SUMS)
def test_each_call_fails_in_turn(route, code, threads):
    _core.retune(LOW_THRESHOLDS | {"staging_threads": threads})
    add, must_fail = SUMS[route]
    a, b, failed = A.copy(), B.copy(), set()
    assert_same(add(a, b), A + B)  # makes the streams, which stay
    gpuadd.release_memory()
    before = gpuadd.memory_info()
    for turn in itertools.count(1):
        held = standin.device_bytes, standin.pinned_bytes, standin.events
        standin.failed_call, standin.failure, standin.calls_until_failure = None, code, turn
        outcome, _ = observe(add, a, b)
        standin.calls_until_failure = 0
        if standin.failed_call is None:
            break
        call = standin.failed_call.decode()
        failed.add(call)

        if isinstance(outcome, gpuadd.GPUError):
            assert (outcome.name, outcome.step) == ("cudaErrorUnknown", call)
        elif not (code == OUT_OF_MEMORY and isinstance(outcome, MemoryError)):
            assert_same(outcome, A + B)
        del outcome
        assert standin.queued <= (route == "device")  # a call before the failed one stays queued
        assert_same(a, A)
        assert_same(add(a, b), A + B)
        gc.collect(0)
        gpuadd.release_memory()
        assert replace(gpuadd.memory_info(), gpu_cached=before.gpu_cached) == before
        # Nothing can be freed on a GPU that can no longer be made current.
        if call not in ("cudaSetDevice", "cuCtxGetCurrent", "cuCtxGetId"):
            assert (standin.device_bytes, standin.pinned_bytes, standin.events) == held
    # With several threads, the order of the calls varies and a turn may miss one.
    assert failed >= must_fail or threads > 1


def test_each_call_of_a_first_add_fails_in_turn():
    code = """
        from standin.control import standin
        for turn in range(1, 40):
            if os.fork() == 0:
                standin.failure, standin.calls_until_failure = 999, turn
                for _ in range(2):
                    try:
                        assert gpuadd.add(1, 2, device=0) == 3
                    except gpuadd.GPUError as error:
                        assert "cudaErrorUnknown" in str(error)
                print(standin.failed_call, flush=True)
                os._exit(0)
            assert os.wait()[1] == 0
    """
    failed = run_python(code).stdout
    assert "cudaGetDeviceCount" in failed
    assert "cudaStreamCreateWithFlags" in failed


@pytest.mark.filterwarnings("ignore:gpuadd could not page-lock")
@pytest.mark.parametrize("limit", [0, 7 * 2**20], ids=["no buffers", "one pair"])
def test_without_pinned_memory_the_sum_still_runs_on_the_gpu(limit):
    standin.pinned_limit = standin.pinned_bytes + limit
    launches = standin.launches
    a = random_bits((70, 400), "i")
    expected = a + a[0]
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert_same(gpuadd.add(a, a[0].copy(), out=a), expected)
    assert limit or "could not page-lock its staging buffers" in str(caught[0].message)
    assert all(warning.filename == __file__ for warning in caught)
    assert standin.launches > launches
    with np.errstate(over="raise"), pytest.raises(FloatingPointError):
        gpuadd.add(np.full(999, 60000, "e"), 60000)
    with pytest.raises(MemoryError, match=f"page-locked memory: {2**24} bytes were asked for"):
        gpuadd.pinned_empty(2**24, "b")


@pytest.mark.parametrize("gpu_index", [0, 1])
def test_the_pipeline_serves_pinned_memory_that_has_another_address_on_the_gpu(gpu_index):
    """The stand-in's GPUs each map it elsewhere, as under WSL2, and abort on a host pointer."""
    a, out = pinned(A), pinned(A)
    for operands in [(A, B), (a, B), (a[::-1, 3:], a[:, :-3]), (a, a, out)]:
        mallocs = standin.mallocs
        assert_same(gpuadd.add(*operands, device=gpu_index), operands[0] + operands[1])
        assert gpuadd.explain(*operands, device=gpu_index).function.startswith(
            standin.kernel.decode()
        )
        assert (standin.gpu, standin.mallocs) == (gpu_index, mallocs)


def test_only_block_needs_gpu_memory():
    standin.device_limit = standin.device_bytes + 100
    assert_same(gpuadd.add(A, B), A + B)
    with pytest.raises(
        MemoryError, match=r"GPU 0: \d+ bytes were asked for, and 100 bytes are free"
    ):
        gpuadd.add(A, B, block=32)
    standin.device_limit = standin.device_bytes + 3000  # room for two of the three arrays
    with pytest.raises(MemoryError, match="3360 bytes were asked for, and 3000 bytes are free"):
        gpuadd.add(A, B, block=32)


@pytest.mark.parametrize("block", [None, 32])
def test_after_a_sticky_fault_every_gpu_call_raises(block):
    standin.sticky_failure = ILLEGAL_ADDRESS
    for _ in range(2):
        with pytest.raises(gpuadd.GPUError, match=r"any library.*restart") as caught:
            gpuadd.add(A, B, block=block)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.name, error.step[:4]) == ("cudaErrorIllegalAddress", "cuda")
    assert_same(gpuadd.add(A, B, device="cpu"), A + B)


def test_an_empty_sum_launches_nothing():
    launches = standin.launches
    assert gpuadd.add(A[:0], B).shape == gpuadd.add(A[:0], B, block=32).shape == (0, 40)
    assert standin.launches == launches


def test_device_arrays_move_without_pinned_memory():
    standin.pinned_limit = standin.pinned_bytes
    with pytest.warns(UserWarning, match="could not page-lock"):
        assert_same((gpuadd.to_device(A.T) + B[:, None]).to_host(), (A + B).T)


def test_a_full_gpu_empties_its_cache_before_it_refuses():
    a = gpuadd.to_device(A)
    standin.device_limit = standin.device_bytes + 2048
    for part in (a, a[:1], a[:4], a):
        assert_same((part + 1).to_host(), part.to_host() + 1)
    kept = a + a
    with pytest.raises(MemoryError, match="1120 bytes were asked for, and 0 bytes are free"):
        kept + a


def test_block_empties_the_cache_before_it_refuses():
    gpuadd.to_device(np.zeros(4096, "b"))
    standin.device_limit = standin.device_bytes
    assert_same(gpuadd.add(A, B, block=32), A + B)
