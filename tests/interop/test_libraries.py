"""The arrays of PyTorch, CuPy, JAX and Numba, on a real GPU."""

import itertools
import os
import time

import numpy as np
import pytest
from support import (
    DTYPES,
    assert_same,
    collect_before_capture,
    not_on_standin,
    observe,
    pytorch_capture,
    random_bits,
    run_python,
)

import gpuadd

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
pytestmark = [not_on_standin, pytest.mark.usefixtures("gpu")]
LIBRARIES = ["torch", "cupy", "jax", "numba.cuda", "gpuadd"]
A, B = random_bits((70, 90), "i", 1), random_bits((70, 90), "i", 2)
SPIN_CYCLES = 400_000_000  # a fifth of a second or more


def upload(name, array):
    library = pytest.importorskip(name)
    if name == "torch":
        return library.from_numpy(array).cuda()
    return getattr(library, {"cupy": "asarray", "jax": "device_put"}.get(name, "to_device"))(array)


def download(array):
    """By the array's own library, so that its own ordering counts."""
    if hasattr(array, "cpu"):
        return array.cpu().numpy()
    method = next((m for m in ("to_host", "copy_to_host", "get") if hasattr(array, m)), None)
    return getattr(array, method)() if method else np.asarray(array)


def assert_values(array, expected, inputs=()):
    assert_same(np.array(download(array), order="C"), np.array(expected, order="C"), inputs)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize(("first", "second"), list(itertools.product(LIBRARIES, repeat=2)))
def test_the_first_library_gets_the_result(first, second):
    a, b = upload(first, A), upload(second, B)
    for total in (gpuadd.add(a, b), gpuadd.add(B, a)):
        assert type(total) is (gpuadd.DeviceArray if first == "numba.cuda" else type(a))
        assert_values(total, A + B)
    if second != "jax":
        assert gpuadd.add(a, B[0], out=b) is b
        assert_values(b, A + B[0])
    assert_same(gpuadd.to_device(a).to_host(), A)
    assert_same(gpuadd.add(a, 1, out=np.empty_like(A)), A + 1)


@pytest.mark.parametrize("name", ["torch", "cupy", "numba.cuda"])
def test_promotion_and_bits_are_numpys(name):
    hosts = [random_bits(300, dtype, seed) for seed, dtype in enumerate(DTYPES)]
    hosts[0] = hosts[1] > 0
    arrays = [(host, upload(name, host)) for host in hosts]
    for (x, a), (y, b) in itertools.product(arrays, repeat=2):
        assert_values(gpuadd.add(a, b), observe(np.add, x, y)[0], (x, y))


@pytest.mark.parametrize("name", ["torch", "cupy", "jax"])
def test_views_empties_and_0d_arrays(name):
    a, b = upload(name, A), upload(name, B)
    for make in (
        lambda a, b: (a.T, b.T),
        lambda a, b: (a[:, :70], b[:, 20:].T),
        lambda a, b: (a[0, :70], b.T),
        lambda a, b: (a[1:, ::2], b[0, :45]),
        lambda a, b: (a[:0], b[0]),
        lambda a, b: (a[3, 4], b[0, 0]),
    ):
        assert_values(gpuadd.add(*make(a, b)), np.add(*make(A, B)))
    assert_values(gpuadd.add(a[0, :70], B.T), A[0, :70] + B.T)


def test_the_memory_order_is_numpys_unless_the_result_is_a_tensor(torch, cupy):
    tensor, array = upload("torch", A), upload("cupy", A)
    for other in (0.5, B.T.copy(), upload("torch", B.T.copy()), upload("cupy", B.T.copy())):
        assert gpuadd.add(tensor.T, other).stride() == (1, 90)
        expected = A.T + (other if np.isscalar(other) else B.T.copy())
        assert gpuadd.add(array.T, other).strides == expected.strides


def test_a_pytorch_without_the_quick_allocator():
    pytest.importorskip("torch")
    run_python("""
        import torch
        del torch._C._dynamo.guards._empty_strided_cuda
        a = torch.arange(6, device="cuda").view(2, 3).T
        total = gpuadd.add(a, a[0])
        assert (total.tolist(), total.stride()) == ([[0, 6], [1, 7], [2, 8]], (1, 3))
    """)


def test_tensors_that_cannot_be_lent(torch):
    a = torch.ones(4, device="cuda")
    with pytest.raises(BufferError, match="detach"):
        gpuadd.to_device(a.clone().requires_grad_())
    for lazy in ((a + 1j).conj(), (a + 1j).conj().imag):
        with pytest.raises(BufferError, match="resolve_conj"):
            gpuadd.to_device(lazy)
    with pytest.raises(TypeError, match="float8"):
        gpuadd.add(a.to(torch.float8_e4m3fn), 1)
    with pytest.raises(ValueError, match="stride of 0"):
        gpuadd.add(a, 1, out=a[:1].expand(4))
    with pytest.raises(MemoryError):
        gpuadd.add(a[:1].expand(2**40), 1)
    assert gpuadd.add(a, torch.ones(4)).tolist() == [2] * 4
    assert gpuadd.add(a, torch.tensor(0.5, dtype=torch.bfloat16)).tolist() == [1.5] * 4


def test_a_pytorch_without_the_exchange_api(torch):
    run_python("""
        import torch
        del torch.Tensor.__dlpack_c_exchange_api__
        a = torch.arange(6.0, device="cuda").view(2, 3).T
        for x in (a, torch.nn.Parameter(a)):
            assert gpuadd.add(x, a[0]).tolist() == [[0, 6], [1, 7], [2, 8]]
    """)


def test_what_jax_cannot_do():
    a = upload("jax", A)
    with pytest.raises(TypeError, match="float64, which JAX cannot hold"):
        gpuadd.add(a, 0.5)
    with pytest.raises(ValueError, match="read-only"):
        gpuadd.add(a, 1, out=a)
    assert_values(gpuadd.add(a, 1) + 1, A + 2)


def test_a_jax_operand_can_be_donated_right_after():
    jax = pytest.importorskip("jax")
    a = upload("jax", A) + 0
    total = gpuadd.add(a, 1)
    assert_values(jax.jit(lambda x: x * 0, donate_argnums=0)(a), A * 0)
    assert a.is_deleted()
    assert_values(jax.jit(lambda x: x + 1, donate_argnums=0)(total), A + 2)


def test_bfloat16_is_pytorchs(torch):
    a, b = torch.randn(2, 300, 300, device="cuda").bfloat16()
    for other in (b, b.T, b[0], 0.1, 2, b > 0):
        total = gpuadd.add(a, other)
        assert total.dtype == torch.bfloat16
        assert torch.equal(total, (a.float() + other).bfloat16())
    assert torch.equal(gpuadd.add(a, b.half()), a.float() + b.half())
    assert torch.equal(torch.from_dlpack(gpuadd.to_device(a) + b), a + b)


@pytest.mark.parametrize("name", ["cupy", "jax"])
def test_bfloat16_in_other_libraries(name):
    host = np.arange(9).astype(pytest.importorskip("ml_dtypes").bfloat16)
    total = download(gpuadd.add(upload(name, host), 0.5))
    assert (total.dtype, total.tolist()) == (host.dtype, list(np.arange(9) + 0.5))


def test_other_libraries_import_a_device_array(torch, cupy):
    jax, cuda = pytest.importorskip("jax"), pytest.importorskip("numba.cuda")
    for consume in (torch.from_dlpack, cupy.from_dlpack, cupy.asarray, jax.numpy.from_dlpack):
        assert_values(consume(gpuadd.to_device(A) + B), A + B)
    a = gpuadd.to_device(A)
    torch.from_dlpack(a.T).add_(1)
    assert_values(cuda.as_cuda_array(a), A + 1)


class Side:
    """A non-blocking stream that is current for one library, and that a test can keep busy."""

    def __init__(self, name):
        self.torch = pytest.importorskip("torch")
        self.stream = self.torch.cuda.Stream()
        self.name = name

    def stall(self):
        with self.torch.cuda.stream(self.stream):
            self.torch.cuda._sleep(SPIN_CYCLES)

    def current(self):
        if self.name == "torch":
            return self.torch.cuda.stream(self.stream)
        return pytest.importorskip("cupy").cuda.ExternalStream(self.stream.cuda_stream)


@pytest.mark.parametrize("name", ["torch", "cupy"])
@pytest.mark.parametrize("partner", ["same", "gpuadd", "jax"])
@pytest.mark.parametrize("busy", ["its stream", "the default stream"])
def test_an_operand_is_written_just_before_and_just_after(torch, name, partner, busy):
    side, other = Side(name), upload(name if partner == "same" else partner, B)
    for timed in (False, True):  # loading a kernel may wait for the GPU
        with side.current():
            a = upload(name, A)
        torch.cuda.synchronize()
        if timed:
            side.stall() if busy == "its stream" else torch.cuda._sleep(SPIN_CYCLES)
        with side.current():
            a += 1
            start = time.perf_counter()
            totals = gpuadd.add(other, a), gpuadd.add(a, other)
            seconds = time.perf_counter() - start
            still_busy = not (
                side.stream if busy == "its stream" else torch.cuda.default_stream()
            ).query()
            a *= 0
            del a
            for total in totals:
                assert_values(total, A + 1 + B)
            del totals, total
    assert still_busy or partner == "jax", f"the calls waited {seconds} s for the GPU"


def test_a_numba_array_on_its_own_stream(torch):
    cuda, side = pytest.importorskip("numba.cuda"), Side("torch")
    a = cuda.to_device(A, stream=cuda.external_stream(side.stream.cuda_stream))
    tensor = torch.as_tensor(a, device="cuda")
    side.stall()
    with side.current():
        tensor += 1
        total = gpuadd.add(gpuadd.to_device(B), a)
        tensor *= 0
    assert_values(total, A + 1 + B)
    assert_values(gpuadd.add(cuda.to_device(A, stream=cuda.default_stream()), 1), A + 1)


def test_a_busy_stream_holds_up_no_other(torch):
    side, tensor = Side("torch"), upload("torch", A)
    for stalled in (False, True):
        if stalled:
            side.stall()
        imported = torch.from_dlpack(gpuadd.to_device(A) + B)
        assert_values(gpuadd.add(imported, tensor), A + B + A)
        del imported
        assert_values(gpuadd.to_device(A).T + B.T, (A + B).T)
    assert not side.stream.query()
    torch.cuda.synchronize()


def test_exported_memory_outlives_the_consumers_queued_work(torch):
    side = Side("torch")
    for _ in range(2):
        with side.current():
            imported = torch.from_dlpack(gpuadd.to_device(A) + B)
            side.stall()
            later = imported + 1
            del imported
            overwriters = [gpuadd.to_device(B) for _ in range(4)]
            assert_values(later, A + B + 1)
        del overwriters


def test_synchronize_waits_for_another_librarys_stream(torch):
    side = Side("torch")
    side.stall()
    gpuadd.synchronize()
    assert side.stream.query()


def test_an_array_of_another_context(cupy):
    pytest.importorskip("cuda.bindings")
    run_python("""
        import types
        from cuda.bindings import driver as cu
        gpuadd.zeros(1) + 1
        _, context = cu.cuCtxCreate(None, 0, 0)
        _, address = cu.cuMemAlloc(2**30)
        for value in range(1, 4):
            for earlier in (*[0] * 100, value):
                cu.cuMemsetD32Async(address, earlier, 2**28, 0)
            fields = {"shape": (4,), "typestr": "<i4", "version": 3, "stream": 1}
            fields["data"] = int(address) + 2**30 - 16, False
            total = gpuadd.add(types.SimpleNamespace(__cuda_array_interface__=fields), 10)
            assert total.to_host().tolist() == [value + 10] * 4
            assert int(cu.cuCtxGetCurrent()[1]) == int(context)
    """)


@pytest.mark.parametrize("block", [None, (8, 8)])
def test_pytorch_captures_sums_with_temporaries(torch, block):
    a, graph, expected = upload("torch", A[:, :70].copy()), torch.cuda.CUDAGraph(), A[:, :70]
    d = gpuadd.to_device(B)
    with pytorch_capture(graph):
        gpuadd.add(a, a.T, out=a, block=block)
        with pytest.raises(ValueError, match="a is neither a tensor nor a CuPy array"):
            d += 1
        with pytest.raises(ValueError, match="b is an array on the host"):
            gpuadd.add(a, torch.ones(70))
        total = gpuadd.add(a, 0.5, block=block)
    for _ in range(3):
        graph.replay()
        expected = expected + expected.T
        assert_values(total, expected + 0.5)


def test_a_cupy_array_joins_pytorchs_capture(torch, cupy):
    a, b, graph = upload("torch", A), upload("cupy", B), torch.cuda.CUDAGraph()
    jax_array = upload("jax", A)
    with pytorch_capture(graph):
        gpuadd.add(b, 1, out=b)
        total = gpuadd.add(a, b)
        with pytest.raises(ValueError, match="Pass out="):
            gpuadd.add(b, a)
        with pytest.raises(ValueError, match="neither a tensor nor a CuPy array"):
            gpuadd.add(a, jax_array)
    for turn in (1, 2):
        graph.replay()
        assert_values(total, A + B + turn)


def test_a_tensor_joins_cupys_capture(torch, cupy):
    a, stream = upload("torch", A), cupy.cuda.Stream()
    collect_before_capture()
    with stream:
        stream.begin_capture()
        gpuadd.add(a, 1, out=a)
        graph = stream.end_capture()
        for _ in range(3):
            graph.launch()
    stream.synchronize()
    assert_values(a, A + 3)
