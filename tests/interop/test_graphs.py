"""CUDA graphs, captured with CuPy: what joins one, what is refused, and what leaves it alone."""

import gc
import operator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
from standin.control import standin
from support import Foreign, assert_same, collect_before_capture, needs_standin, random_bits

import gpuadd

A, B = random_bits((70, 70), "i", 1), random_bits((70, 70), "i", 2)
GLOBAL_MODE = 0  # the strictest, and PyTorch's default


class Capture:
    def __init__(self, cupy, non_blocking):
        self.stream = cupy.cuda.Stream(non_blocking=non_blocking)
        self.is_blocking = not non_blocking

    @contextmanager
    def __call__(self):
        """Leaving it raises if the capture was spoiled."""
        collect_before_capture()
        gpuadd.synchronize()
        with self.stream:
            self.stream.begin_capture(GLOBAL_MODE)
            try:
                yield
            finally:
                self.graph = self.stream.end_capture()

    def replay(self):
        self.graph.launch(self.stream)
        self.stream.synchronize()


@pytest.fixture(params=[True, False], ids=["non-blocking", "blocking"])
def capture(request, cupy):
    return Capture(cupy, request.param)


def elsewhere(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


SUMS = {
    "in place": lambda add, a, b: add(a, b, out=a),
    "scalar": lambda add, a, b: add(a, np.int8(3), out=a),
    "overlap": lambda add, a, b: add(a, a.transpose(), out=a),
    "shifted": lambda add, a, b: add(a[:-1], b[0], out=a[1:]),
    "new result": lambda add, a, b: add(add(a, b.transpose()), 1, out=a),
    "empty": lambda add, a, b: (add(a[:0], 1), add(a, 1, out=a)),
}


@pytest.mark.parametrize("name", SUMS)
@pytest.mark.parametrize("block", [None, (8, 8)])
def test_a_sum_runs_on_each_replay_and_not_before(cupy, capture, name, block):
    a, b, expected, kept = cupy.asarray(A), cupy.asarray(B), A.copy(), []

    def add(*operands, **keywords):
        kept.append(gpuadd.add(*operands, **keywords, block=block))
        return kept[-1]

    with capture():
        SUMS[name](add, a, b)
    for _ in range(3):
        assert_same(a.get(), expected)
        capture.replay()
        SUMS[name](np.add, expected, B)


def test_what_cannot_be_captured_is_refused_with_the_capture_unharmed(cupy, capture):
    a, d = cupy.asarray(A), gpuadd.to_device(B)
    foreign = Foreign(d)
    refused = [
        lambda: d.__iadd__(1),
        lambda: d + d,
        lambda: d.__setitem__(0, 5),
        d.copy,
        lambda: gpuadd.zeros(3),
        lambda: gpuadd.to_device(d),
        lambda: gpuadd.to_device(a),
        lambda: gpuadd.add(a, d, out=a),
        lambda: gpuadd.add(a, foreign, out=a),
        lambda: gpuadd.add(a, B, out=a),
        lambda: gpuadd.add(a, a, out=np.empty_like(A)),
    ]
    with capture():
        for call in refused:
            with pytest.raises(ValueError, match="a CUDA graph is being captured"):
                call()
            gpuadd.add(a, 1, out=a)
    capture.replay()
    assert_same(a.get(), A + len(refused))
    assert_same(d.to_host(), B)


def test_a_dlpack_producer_is_not_even_asked(cupy, capture):
    class Producer:
        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self, **keywords):
            pytest.fail("it would queue work for the default stream")

    with capture(), pytest.raises(ValueError, match="a CUDA graph is being captured"):
        gpuadd.add(Producer(), 1)


@pytest.mark.parametrize("on", [operator.call, elsewhere], ids=["here", "elsewhere"])
def test_host_sums_and_frees_leave_a_capture_alone(cupy, capture, on):
    gc.collect()
    gpuadd.release_memory()
    before = gpuadd.memory_info()
    a, large = cupy.asarray(A), random_bits(2**20, "i")
    doomed = [gpuadd.to_device(x) for x in (A, A, A, large, large)]
    doomed += [doomed[0].__dlpack__(), doomed[3].__dlpack__()]
    with capture():
        gpuadd.add(a, 1, out=a)
        for block in (None, 256):
            assert_same(on(partial(gpuadd.add, large, 1, block=block)), large + 1)
        on(partial(gpuadd.pinned_empty, 2**20))
        for call in (doomed.clear, gpuadd.memory_info, gpuadd.release_memory, gpuadd.synchronize):
            on(call)
    capture.replay()
    assert_same(a.get(), A + 1)
    gpuadd.release_memory()
    assert gpuadd.memory_info() == before


def test_another_threads_device_arrays_work_unless_the_stream_is_blocking(cupy, capture):
    d = gpuadd.to_device(A)
    calls = [lambda: d + B, lambda: gpuadd.to_device(A + B)]
    with capture():
        for call in calls:
            if capture.is_blocking:
                with pytest.raises(ValueError, match="on a blocking stream"):
                    elsewhere(call)
            else:
                assert_same(elsewhere(elsewhere(call).to_host), A + B)


def test_an_array_is_exported_into_a_capture(cupy):
    capture, d = Capture(cupy, non_blocking=True), gpuadd.to_device(A)
    with capture():
        assert "dltensor" in repr(d.__dlpack__(stream=capture.stream.ptr))


@needs_standin
def test_a_full_gpu_leaves_a_capture_alone(cupy, environment):
    capture, lent = Capture(cupy, non_blocking=True), Foreign(gpuadd.to_device(A))
    with capture():
        del lent
        environment.setattr(standin, "device_limit", standin.device_bytes)
        gpuadd.synchronize()
        with pytest.raises(MemoryError):
            gpuadd.empty(2**24)


def test_a_sum_that_is_in_the_launch_cache_is_captured_or_refused_as_before(cupy, capture):
    a, own = cupy.asarray(A), gpuadd.to_device(A)
    for _ in range(3):
        gpuadd.add(a, 1, out=a)
        gpuadd.add(own, 1)
    with capture():
        gpuadd.add(a, 1, out=a)
        with pytest.raises(ValueError, match="being captured"):
            gpuadd.add(own, 1)
    capture.replay()
    capture.replay()
    assert_same(a.get(), A + 5)
