"""Sharing a real GPU with CuPy and PyTorch in one process."""

import importlib.util

import pytest
from support import not_on_standin, run_python

pytestmark = [not_on_standin, pytest.mark.usefixtures("gpu")]


def needs(library):
    return pytest.mark.skipif(not importlib.util.find_spec(library), reason=f"needs {library}")


@needs("cupy")
def test_a_stale_error_is_not_ours_and_a_sticky_one_is_reported():
    run_python("""
        import cupy, pytest
        a = np.arange(10**6)
        with pytest.raises(cupy.cuda.runtime.CUDARuntimeError):
            cupy.cuda.runtime.malloc(2**60)
        assert (gpuadd.add(a, a) == 2 * a).all()

        cupy.RawKernel('extern "C" __global__ void stop() { __trap(); }', "stop")((1,), (1,), ())
        with pytest.raises(cupy.cuda.runtime.CUDARuntimeError):
            cupy.cuda.runtime.deviceSynchronize()
        for block in (None, 256, None):
            with pytest.raises(gpuadd.GPUError, match="any library"):
                gpuadd.add(a, a, block=block)
        assert (gpuadd.add(a, a, device="cpu") == 2 * a).all()
    """)


@needs("cupy")
@pytest.mark.large
def test_arrays_larger_than_the_free_gpu_memory():
    run_python("""
        import cupy, pytest
        a = np.arange(2**27)
        gpuadd.add(a[:10**7], 1)
        cupy.cuda.runtime.malloc(cupy.cuda.runtime.memGetInfo()[0] - 2**28)
        assert (gpuadd.add(a, a) == 2 * a).all()
        with pytest.raises(MemoryError, match=r"asked for, and \\d+ bytes are free"):
            gpuadd.add(a, a, block=256)
        assert gpuadd.add(1, 2, block=256) == 3
    """)


@needs("torch")
def test_a_freed_result_is_safe_in_a_non_blocking_copy():
    run_python("""
        import torch
        a, sent = np.zeros(10**6, "f"), []
        for i in range(6):
            torch.cuda._sleep(10**8)
            sent.append(torch.from_numpy(gpuadd.add(a, i)).cuda(non_blocking=True))
        assert [tensor.unique().item() for tensor in sent] == list(range(6))
    """)


@needs("torch")
def test_a_child_forked_after_pytorch_used_the_gpu():
    code = """
        import torch
        torch.ones(1, device="cuda")
        if os.fork() == 0:
            print(gpuadd.add(1, 2), flush=True)
            os._exit(0)
        os.wait()
        facts, info = torch.cuda.get_device_properties(0), gpuadd.device_query()
        assert (info.name, info.total_memory) == (facts.name, facts.total_memory)
        assert info.multiprocessors == facts.multi_processor_count
        assert info.l2_cache == facts.L2_cache_size
        assert gpuadd.add(1, 2, device=0) == (torch.ones(1, device="cuda") + 2).item()
    """
    done = run_python(code, GPUADD_DEVICE=None)
    assert (done.stdout, "forked" in done.stderr) == ("3\n", True)


# Each has its own process, since JAX's thread would spoil PyTorch's capture.
NEIGHBOURS = {
    "torch": """
        t, stream = torch.zeros(999, device="cuda"), torch.cuda.Stream()

        def neighbour():
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.stream(stream):
                t.zero_()
                graph.capture_begin()
                for _ in range(20):
                    gpuadd.add(t.mul_(1), 1, out=t)
                graph.capture_end()
                graph.replay()
                assert t.unique().item() == 20
    """,
    "jax": """
        import jax
        x = jax.numpy.zeros((64, 64), "i")
        # XLA captures a function of many kernels in a graph of its own, again for new buffers.
        spin = jax.jit(lambda x: jax.lax.fori_loop(0, 9, lambda _, y: y.T + 1, x, unroll=True))
        spin(x)

        def neighbour():
            y = x
            for _ in range(20):
                y = gpuadd.add(spin(y), 1)
            assert (np.asarray(y) == 200).all()
    """,
}


@needs("torch")
@pytest.mark.parametrize("library", [pytest.param(name, marks=needs(name)) for name in NEIGHBOURS])
def test_a_neighbour_is_undisturbed_by_threads_that_add_and_free(library):
    code = f"""
        import torch
        from concurrent.futures import ThreadPoolExecutor
        {NEIGHBOURS[library]}
        def churn(seed):
            rng, rounds = np.random.default_rng(seed), 0
            while time.monotonic() < end:
                a = rng.integers(9, size=int(2 ** rng.uniform(0, 21)))
                d = gpuadd.to_device(a) + 1
                lent = gpuadd.add(torch.from_dlpack(d), 1, out=d)
                assert (gpuadd.add(a, a, block=[None, 256][rounds % 2]) == 2 * a).all()
                assert (lent.to_host() == a + 2).all()
                del d, lent
                if (rounds := rounds + 1) % 16 == 0:
                    gpuadd.release_memory()
            return rounds

        end, turns = time.monotonic() + 10, 0
        with ThreadPoolExecutor() as pool:
            threads = [pool.submit(churn, seed) for seed in range(4)]
            while time.monotonic() < end:
                neighbour()
                turns += 1
        print(min(turns, *(thread.result() for thread in threads)))
    """
    assert int(run_python(code, XLA_PYTHON_CLIENT_PREALLOCATE="false").stdout) > 0
