"""Which kernel runs, block= and per_thread=, and the limits on blocks and grids."""

import numpy as np
import pytest
from standin.control import standin
from support import DTYPES, assert_same, check, pinned, random_bits

import gpuadd
from gpuadd import _core


def zeros(shape, dtype="f"):
    return np.zeros(shape, dtype)


@pytest.mark.parametrize(
    ("shape", "kernel", "reason"),
    [
        (10_000, "1d", "one row"),
        ((1000, 1000), "2d", "2D grid"),
        ((1, 5000), "2d", "2D grid"),
        ((100, 64), "2d", "2D grid"),
        ((100, 63), "1d", "too short"),
        ((20, 30, 400), "1d", "one row"),
    ],
)
def test_the_shape_picks_the_kernel(gpu, shape, kernel, reason):
    plan = gpuadd.explain(zeros(shape), zeros(shape))
    assert (plan.route, plan.kernel, plan.per_thread) == ("staged", kernel, 4)
    assert reason in plan.reason
    if standin and plan.launches == 1:
        gpuadd.add(zeros(shape), zeros(shape))
        assert (tuple(standin.grid), tuple(standin.block)) == (plan.grid, plan.block)


def test_pinned_arrays_are_not_cut_into_chunks(gpu):
    a = pinned(zeros(10**6))
    assert gpuadd.explain(a, a, a).launches == 1
    assert gpuadd.explain(a, zeros(10**6), a).launches > 1


@pytest.mark.parametrize(
    ("shape", "block", "per_thread", "kernel", "grid"),
    [
        (12, 4, None, "1d", (3, 1, 1)),
        (1024, 1024, None, "1d", (1, 1, 1)),
        (1024, 256, None, "1d", (4, 1, 1)),
        (10_240, 1024, None, "1d", (10, 1, 1)),
        (1_000_000, 1024, None, "1d", (977, 1, 1)),
        (1_000_000, (1024, 1, 1), 3, "1d", (326, 1, 1)),
        (1000, 1, 1000, "1d", (1, 1, 1)),
        ((1000, 1000), 256, None, "1d", (3907, 1, 1)),
        ((1000, 1000), (16, 16), None, "2d", (63, 63, 1)),
        ((30, 1000), (16, 16, 1), 4, "2d", (16, 2, 1)),
        ((30, 1000), (256,), None, "2d", (4, 30, 1)),
        ((5, 7, 33), (16, 16), None, "2d", (3, 3, 1)),
        ((9, 17, 33), (8, 8, 4), None, "3d", (5, 3, 3)),
        ((2, 9, 17, 33), [8, 1, 4], 2, "3d", (3, 17, 5)),
    ],
)
def test_block_runs_exactly_that_launch(gpu, shape, block, per_thread, kernel, grid):
    a, b = random_bits(shape, "i", 1), random_bits(shape, "i", 2)
    launch = {"block": block, "per_thread": per_thread}
    check(a, b, launch=launch)
    plan = gpuadd.explain(a, b, **launch)
    padded = (*np.atleast_1d(block), 1, 1)[:3]
    assert (plan.route, plan.kernel) == ("copied", kernel)
    assert (plan.grid, plan.block, plan.per_thread) == (grid, padded, per_thread or 1)
    if standin:
        assert (tuple(standin.grid), tuple(standin.block)) == (grid, padded)


@pytest.mark.parametrize("block", [1024, 33, (32, 32), (1, 1024), (4, 4, 64)])
def test_every_dtype_runs_the_largest_blocks(device, block):
    for dtype in DTYPES:
        check(
            random_bits((5, 9, 35), dtype, 1),
            random_bits((9, 1), dtype, 2),
            launch={"block": block},
        )


@pytest.mark.parametrize("rows", [65_535, 65_536, 65_537])
def test_grids_at_the_y_and_z_limits(device, rows):
    a, b = random_bits((rows, 3), "b", 1), random_bits(3, "b", 2)
    check(a, b, launch={"block": (4, 1)})
    check(a.T, b[:, None], launch={"block": (32, 2)})
    check(a[None], a[:2, None], launch={"block": (4, 1, 2)})
    check(a.reshape(-1, 1, 1)[: 2 * rows], b, launch={"block": (2, 1, 2)})


def test_a_tall_view_past_the_y_limit(device):
    a, b = random_bits((65_536 * 32 + 1, 4), "b", 1)[:, :3], random_bits(3, "b", 2)
    check(a, b)
    check(a.T, b[:, None])
    check(a, b, launch={"block": (2, 32)})


def test_the_2d_kernel_past_the_y_limit(gpu):
    rows_are_never_short = {"short_row_bytes": 1, "short_device_row_bytes": 1}
    _core.retune({"copy_bytes": 2**30, "costly_rows_bytes": 2**30} | rows_are_never_short)
    a = pinned(random_bits((65_535 * 8 + 9, 3), "b"))
    expected = a + a[0]
    row = pinned(a[0])
    there = gpuadd.to_device(a)
    assert gpuadd.explain(there, row).grid[1] == 65_535
    assert_same((there + row).to_host(), expected)
    assert_same(gpuadd.add(a, row, out=a), expected)


@pytest.mark.parametrize(
    ("shape", "launch", "message"),
    [
        (10**6, {"block": 10**6}, "1024 threads along x. block=1024 works, on a grid of 977"),
        (10, {"block": 10**30}, "1024 threads along x"),
        (10, {"block": 2**64 + 32}, f"block={2**64 + 32} cannot run"),
        ((9, 9), {"block": (4, -(2**70))}, rf"block=\(4, -{2**70}\) cannot run"),
        (10, {"block": 0}, "from 1 to 1024"),
        (10, {"block": -32}, "from 1 to 1024"),
        (0, {"block": 2048}, "from 1 to 1024"),
        ((99, 99), {"block": (64, 64)}, r"4096 threads.* 1024 .*\(32, 32\) works.* \(4, 4\)"),
        ((9, 9), {"block": (4, 0)}, "along y"),
        ((9, 9, 9), {"block": (1, 1, 65)}, r"64 threads along z. block=\(1, 1, 64\) works"),
        (10, {"block": (16, 16)}, "y above 1 needs an array of 2 axes"),
        ((9, 9), {"block": (4, 4, 4)}, "z above 1 needs an array of 3 axes"),
        (10, {"block": ()}, "one to three"),
        (10, {"block": (1, 1, 1, 1)}, "one to three"),
        (10, {"per_thread": 4}, "needs a block"),
        (10, {"block": 32, "per_thread": 0}, "per_thread must be from 1"),
        (10, {"block": 32, "per_thread": 2**63}, f"per_thread must be from 1 .* not {2**63}"),
    ],
)
def test_an_impossible_launch_is_refused(device, shape, launch, message):
    out = zeros(shape)
    with pytest.raises(gpuadd.LaunchError, match=message):
        gpuadd.add(out, 1, out=out, **launch)
    assert not out.any()


@pytest.mark.parametrize("block", [2.5, "32", True, (16, 1.0), (16, None)])
def test_a_block_must_be_whole_numbers(device, block):
    with pytest.raises(TypeError, match="block must be an int"):
        gpuadd.add(zeros((4, 4)), 1, block=block)
