"""Import, fork, exit, Ctrl-C and the GIL."""

import platform
import threading

import numpy as np
import pytest
from support import needs_standin, not_on_standin, run_python

import gpuadd
from gpuadd import _core


def test_import_starts_no_thread_and_loads_no_driver():
    done = run_python("""
        import subprocess
        state = "print(len(os.listdir('/proc/self/task')), end=' ');"
        state += "print('libcuda.' in open('/proc/self/maps').read())"
        subprocess.run([sys.executable, "-c", "import os, numpy;" + state], check=True)
        exec(state)
    """)
    numpy_alone, with_gpuadd = done.stdout.splitlines()
    assert with_gpuadd == numpy_alone


def test_a_first_add_imports_nothing(device):
    """A child forked during an import would wait for its lock for ever."""
    run_python("""
        modules = set(sys.modules)
        gpuadd.add([1], np.ones(10**6))
        assert set(sys.modules) == modules
    """)


IN_A_CHILD = """
        def in_a_child(work):
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                child = os.fork()
            if child == 0:
                work()
                sys.exit()
            assert os.waitpid(child, 0)[1] == 0
"""


def test_a_child_forked_before_any_add_may_use_the_gpu(gpu):
    code = """
        in_a_child(lambda: print(gpuadd.add(1, 2, device="cuda")))
    """
    assert run_python(IN_A_CHILD + code).stdout == "3\n"


def test_a_child_forked_after_moves_to_the_cpu_and_shares_nothing(gpu):
    code = """
        import pytest
        a = np.arange(10**6)
        held = [gpuadd.add(a, a), gpuadd.pinned_empty(10**6, int)]
        held[1][:] = held[0]
        assert gpuadd.memory_info().host_pinned >= a.nbytes

        def child():
            with pytest.warns(gpuadd.CPUFallbackWarning, match="forked"):
                assert (gpuadd.add(held[0], held[1], out=held[0]) == 4 * a).all()
            with pytest.raises(gpuadd.NoGPUError, match="forked"):
                gpuadd.add(a, a, device="cuda")
            held[1][:] = 0
            held.clear()
            gpuadd.release_memory()
            assert (gpuadd.add(a, 1) == a + 1).all()

        in_a_child(child)
        assert (held[0] == 2 * a).all() and (held[1] == 2 * a).all()
        held[1] += 1
        assert (gpuadd.add(held[1], a, out=held[0], device="cuda") == 3 * a + 1).all()
    """
    run_python(IN_A_CHILD + code, GPUADD_DEVICE=None)


def test_a_child_does_not_see_its_parents_later_sums(gpu):
    run_python("""
        array = gpuadd.pinned_empty(10**6)
        array[:] = 1
        gpuadd.add(array, 0, out=array)
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            os.read(reader, 1)
            os._exit(int((array != 1).any()))
        gpuadd.add(array, array, out=array)
        os.write(writer, b".")
        assert os.waitpid(child, 0)[1] == 0 and (array == 2).all()
    """)


@needs_standin
def test_a_child_forked_after_another_library_started_cuda():
    code = """
        import ctypes
        from standin.control import cudart
        cudart.cudaGetDeviceCount(ctypes.byref(ctypes.c_int()))
        in_a_child(lambda: print(gpuadd.add(1, 2)))
    """
    done = run_python(IN_A_CHILD + code, GPUADD_DEVICE=None)
    assert (done.stdout, "forked" in done.stderr) == ("3\n", True)


@needs_standin
@pytest.mark.skipif(platform.machine() != "x86_64", reason="a personality of x86 Linux")
def test_before_linux_5_9_a_fork_ends_trust_in_pinned_pages():
    code = """
        import ctypes
        ctypes.CDLL(None).personality(0x20000)  # uname then says 2.6
        a = gpuadd.pinned_empty(10**6, "b")
        a[:] = 1
        assert gpuadd.explain(a, a, a).launches == 1
        in_a_child(lambda: None)
        assert gpuadd.explain(a, a, a).launches > 1
        assert (gpuadd.add(a, a, a) == 2).all()
        del a
        assert gpuadd.memory_info().host_pinned == 0
    """
    run_python(IN_A_CHILD + code)


def test_a_reset_context_is_refused_and_not_used(gpu):
    run_python("""
        import ctypes, pytest
        from standin.control import standin
        a = gpuadd.pinned_empty(10**6)
        a[:] = gpuadd.add(np.ones(10**6), 1, device=0)
        if standin:
            standin.resets += 1
        else:
            assert ctypes.CDLL("libcuda.so.1").cuDevicePrimaryCtxReset_v2(0) == 0
        for block in (None, 32):
            with pytest.raises(gpuadd.GPUError, match="reset the GPU's context"):
                gpuadd.add(a, a, out=a, block=block, device=0)
        assert (gpuadd.add(a, a, device="cpu") == 4).all()
    """)


BUSY_THREADS = """
        a = np.ones(300_000, "f")
        kept = [gpuadd.add(a, a) for _ in range(2)]
        def keep_adding(block):
            while True:
                gpuadd.add(a, a, block=block)
        for block in (None, None, 256):
            threading.Thread(target=keep_adding, args=(block,), daemon=True).start()
        time.sleep(0.1)
"""


def test_forks_while_other_threads_add(device):
    code = """
        for _ in range(10):
            in_a_child(lambda: os._exit(int((gpuadd.add(a, 2, device="cpu") != 3).any())))
    """
    run_python(IN_A_CHILD + BUSY_THREADS + code)


@not_on_standin
def test_forks_while_other_threads_wait_for_their_turn():
    """A free-threaded Python hands a contended mutex to a waiting thread, which a child lacks."""
    code = """
        import signal
        def keep_adding():
            while True:
                gpuadd.add([1] * 3000, 1, device="cpu")
        gpuadd.add([1], 1, device="cpu")
        for _ in range(6):
            threading.Thread(target=keep_adding, daemon=True).start()
        for _ in range(20):
            time.sleep(0.005)
            in_a_child(lambda: os._exit(signal.alarm(30) + int(gpuadd.add(1, 2, device="cpu")) - 3))
    """
    run_python(IN_A_CHILD + code)


@pytest.mark.parametrize("attempt", range(3))
def test_exit_with_results_alive_and_threads_inside_add(device, attempt):
    assert run_python(BUSY_THREADS).stderr == ""


@needs_standin
def test_exit_waits_for_a_kernel_in_flight():
    run_python("""
        from standin.control import standin
        a = np.ones(2**25, "b")
        threading.Thread(target=lambda: gpuadd.add(a, a, block=1), daemon=True).start()
        while not standin.launches:
            time.sleep(0.001)
    """)


@not_on_standin
def test_a_thread_with_a_small_stack(device):
    done = run_python("""
        threading.stack_size(128 * 1024)
        a = np.ones(10**6, ">i2")
        def work():
            print([gpuadd.add(a, 0.5, block=block).max().item() for block in (None, 32)])
        threading.Thread(target=work).start()
    """)
    assert done.stdout == "[1.5, 1.5]\n", done.stderr


@pytest.mark.parametrize("launch", ["out=out", "out=out, block=256", "out=a[::-1]"])
def test_ctrl_c_stops_a_long_sum(device, launch):
    run_python(
        f"""
        import pytest, signal
        a, out = np.ones(2**27, np.uint8), np.zeros(2**27, np.uint8)
        gpuadd.add(1, 2)
        tiny = ["cpu_piece_bytes", "min_chunk_bytes", "max_chunk_bytes", "copy_bytes"]
        gpuadd._core.retune(dict.fromkeys(tiny, 16))

        def handler(*_):
            print(gpuadd.add(1, 2))  # a handler may use gpuadd itself
            raise KeyboardInterrupt

        signal.signal(signal.SIGALRM, handler)
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            gpuadd.add(a, a, {launch})
        written = np.count_nonzero(out)
        time.sleep(0.1)
        assert np.count_nonzero(out) == written < len(out) and a.max() == 1
        info = gpuadd.memory_info()
        assert info.gpu_in_use == info.host_in_use == 0

        gpuadd._core.retune({{}})
        assert (gpuadd.add(a[:10**6], 1) == 2).all()
    """,
        GPUADD_NUM_THREADS="2",
    )


def test_python_runs_while_a_sum_does(device, environment):
    environment.setenv("GPUADD_NUM_THREADS", "1")
    _core.retune({"cpu_piece_bytes": 16, "min_chunk_bytes": 4096, "max_chunk_bytes": 4096})
    ones, out = np.ones(2**22, np.uint8), np.zeros(2**22, np.uint8)
    ends = memoryview(out)[:: len(out) - 1]
    seen = set()
    for _ in range(1000):  # on a busy machine, a whole sum often fits in one of the adder's turns
        out[:] = 0
        adder = threading.Thread(target=gpuadd.add, args=(ones, ones, out))
        adder.start()
        while adder.is_alive():
            seen.add(bytes(ends))
        if b"\2\0" in seen:
            break
    assert b"\2\0" in seen, "never saw a sum that had begun and not ended"
