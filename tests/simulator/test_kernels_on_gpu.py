"""device="cuda": a user's kernel on the real GPU, in a child process."""

import time

import numpy as np
import pytest
from learner import INDEX, XY, add_transposed, guarded_add, kernel, needs_nvrtc
from support import not_on_standin, random_values

import gpuadd

pytestmark = [needs_nvrtc, not_on_standin, pytest.mark.usefixtures("gpu")]

# The simulator does not wait for these sleeps, and on a GPU they end after about four seconds.
SLOW = "for (int k = 0; k < 4000; k++) __nanosleep(1000000); c[0] = 1;"
# The simulator compiles for compute_75, so only a later GPU takes this branch.
FAULTY = "c[0] = 1;\n#if __CUDA_ARCH__ > 750\nc[1000000000000L + n] = 1;\n#endif"


def operands(size=1000):
    return random_values(size, "f4", 1), random_values(size, "f4", 2), np.zeros(size, "f4")


def launch(a, b, c, block=256):
    guarded_add()[-(-a.size // block), block](a, b, c, a.size)


def assert_still_works():
    a, b, c = operands()
    run = guarded_add()[4, 256](a, b, c, 1000, device="cuda")
    assert (run.ok, run.simulated) == (True, False)
    np.testing.assert_array_equal(c, a + b)
    np.testing.assert_array_equal(gpuadd.add(a, b, device="cuda"), a + b)
    return run


def test_a_right_kernel_is_run_and_timed():
    run = assert_still_works()
    assert run.seconds > 0
    assert f"on the {gpuadd.device_query('cuda').name} in " in repr(run)
    assert run.writes("c").tolist() == [1] * 1000


def test_the_arrays_and_the_output_are_the_gpus():
    which = kernel('c[0] = __CUDA_ARCH__; printf("%d\\n", __CUDA_ARCH__);')
    major, minor = gpuadd.device_query("cuda").compute_capability
    for _ in range(2):
        a, b, c = operands(1)
        run = which[1, 1](a, b, c, 1, device="cuda")
        assert (c[0], run.output) == (100 * major + 10 * minor, f"{c[0]:.0f}\n")


def test_a_wrong_kernel_never_reaches_the_gpu():
    run = kernel(f"{INDEX} c[i] = a[i] + b[i];")[4, 256](*operands(), 1000, device="cuda")
    assert (run.ok, run.simulated, run.seconds) == (False, True, None)


def test_empty_and_repeated_arrays_and_variables():
    assert guarded_add()[1, 32](*operands(0), 0, device="cuda").ok
    a, _, _ = operands()
    doubled = a + a
    guarded_add()[4, 256](a, a, a, 1000, device="cuda")
    np.testing.assert_array_equal(a, doubled)
    counter = gpuadd.Kernel("__device__ int n; __global__ void next(int *c) { *c = ++n; }")
    c = np.zeros(1, "i4")
    assert [(counter[1, 1](c, device="cuda").ok, c[0]) for _ in range(2)] == [(True, 1), (True, 2)]


def test_a_fault_costs_nothing():
    if gpuadd.device_query("cuda").compute_capability == (7, 5):
        pytest.skip("needs a GPU that the simulator does not stand for")
    a, b, c = operands()
    with pytest.raises(gpuadd.GPUError, match=r"add<<<1, 1>>> failed on the GPU.*(?i:illegal)"):
        kernel(FAULTY)[1, 1](a, b, c, 1, device="cuda")
    assert not c.any()
    assert_still_works()


def test_the_time_limit():
    a, b, c = operands()
    with pytest.raises(gpuadd.GPUError, match="time limit"):
        kernel(SLOW)[1, 1](a, b, c, 1, device="cuda", timeout=0.5)
    assert not c.any()
    assert_still_works()


def test_ctrl_c(ctrl_c_after):
    slow, (a, b, c) = kernel(SLOW), operands()
    assert_still_works()
    ctrl_c_after(1)
    with pytest.raises(KeyboardInterrupt):
        slow[1, 1](a, b, c, 1, device="cuda")
    assert not c.any()
    time.sleep(0.1)
    assert_still_works()


def test_registers():
    gpu = gpuadd.device_query("cuda")
    assert 4 < guarded_add().registers("cuda") == guarded_add().registers(gpu.index) < 32
    assert guarded_add().occupancy(256).blocks == gpu.max_threads_per_multiprocessor // 256


def test_check_times_a_passing_add():
    report = gpuadd.check(launch, device="cuda")
    assert (report.ok, report.timed_shape) == (True, (2**26,))
    assert report.gb_per_s > 0 < report.share_of_gpuadd
    assert "of gpuadd's own speed" in repr(report)


def test_check_times_a_transposed_add():
    report = gpuadd.check(add_transposed(), shapes=[(20, 50)], transpose_b=True, device="cuda")
    assert (report.ok, report.timed_shape) == (True, (8192, 8192))
    # With one row, b and b.T lie alike in memory, so only the large array shows the mistake.
    report = gpuadd.check(add_transposed("i"), shapes=[(1, 50)], transpose_b=True, device="cuda")
    assert (report.ok, report.shape) == (False, (1024, 1024))


def test_check_times_a_slow_add_on_a_smaller_array():
    alone = kernel("for (int i = 0; i < n; i++) c[i] = a[i] + b[i];")
    report = gpuadd.check(lambda a, b, c: alone[1, 1](a, b, c, a.size), shapes=[9], device="cuda")
    assert (report.ok, report.timed_shape) == (True, (2**20,))


def test_check_finds_a_grid_that_is_too_small_for_the_large_array():
    def fixed(a, b, c):
        guarded_add()[4096, 256](a, b, c, a.size)

    report = gpuadd.check(fixed, shapes=[1000], device="cuda")
    assert (report.ok, report.shape, report.findings[0].kind) == (False, (2**26,), "wrong")


def test_check_times_several_launches_with_views_and_a_temporary():
    def in_parts(a, b, c):
        half, total, zeros = a.size // 2, np.empty_like(c), np.zeros_like(c)
        launch(a, b, total)
        for part in slice(half), slice(half, None):
            launch(total[part], zeros[part], c[part])

    report = gpuadd.check(in_parts, shapes=[1000], dtype="float32", device="cuda")
    assert report.ok, report


def test_check_passes_an_add_that_copies_but_does_not_time_it():
    report = gpuadd.check(lambda a, b, c: launch(a.copy(), b, c), shapes=[1000], device="cuda")
    assert (report.ok, report.gb_per_s, report.findings[-1].kind) == (True, None, "untimed")


def test_sweep(tmp_path):
    swept = gpuadd.sweep(2**22, launch=launch, blocks=[32, 256, 1024])
    assert [(row.block[0], row.grid[0]) for row in swept.rows] == [
        (32, 2**17),
        (256, 2**14),
        (1024, 2**12),
    ]
    assert swept.rows[0].occupancy < swept.rows[1].occupancy == 1
    swept.save(tmp_path / "sweep.json")
    assert gpuadd.Sweep.load(tmp_path / "sweep.json") == swept


def test_sweep_in_two_dimensions():
    add = kernel(
        f"{XY} if (x < n && y < m) c[y * n + x] = a[y * n + x] + b[y * n + x];", more="int m, int n"
    )

    def launch_2d(a, b, c, block):
        rows, columns = a.shape
        add[(-(-columns // block[0]), -(-rows // block[1])), block](a, b, c, rows, columns)

    swept = gpuadd.sweep((1000, 3000), launch=launch_2d, blocks=[(64, 1), (16, 16), (1, 256)])
    assert [row.kernel for row in swept.rows] == ["2d"] * 3


def test_sweep_refuses_a_wrong_kernel():
    unguarded = kernel(f"{INDEX} c[i] = a[i] + b[i];")
    with pytest.raises(ValueError, match=r"block 32, check fails.*out-of-bounds"):
        gpuadd.sweep(
            2**20, launch=lambda a, b, c, n: unguarded[-(-a.size // n), n](a, b, c, a.size)
        )
    with pytest.raises(gpuadd.LaunchError, match="2,048 threads"):
        gpuadd.sweep(2**20, launch=launch, blocks=[2048])
    with pytest.raises(ValueError, match="per_thread"):
        gpuadd.sweep(2**20, launch=launch, per_thread=4)
