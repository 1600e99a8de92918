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
