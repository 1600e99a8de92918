"""Sums past 2^31 and 2^32 elements."""

import numpy as np
import pytest
from support import random_bits

import gpuadd
from gpuadd import _core, _settings

pytestmark = [
    pytest.mark.slow,
    pytest.mark.large,
    pytest.mark.skipif(_settings.usable_memory() < 12 * 2**30, reason="needs 12 GiB of memory"),
]
SIDE = 46_349  # its square is just past 2^31


@pytest.fixture(autouse=True)
def release_afterwards():
    yield
    gpuadd.release_memory()


def skip_unless_it_fits(device, block, size):
    if block and (device == "cpu" or gpuadd.device_query().total_memory < 4 * size):
        pytest.skip("block= needs a GPU that holds all three arrays")


def assert_outer_sum(result, column, row):
    for start in range(0, len(column), 256):
        assert np.array_equal(result[start : start + 256], column[start : start + 256] + row)


@pytest.mark.parametrize("block", [None, 1, (32, 8)])
def test_an_outer_sum_past_2_31(device, block):
    """With block=1, the grid is past its x limit too."""
    skip_unless_it_fits(device, block, SIDE**2)
    column, row = random_bits((SIDE, 1), "B", 1), random_bits(SIDE, "B", 2)
    assert_outer_sum(gpuadd.add(column, row, block=block), column, row)


@pytest.mark.parametrize("how", ["pageable", "textbook", "one launch"])
def test_in_place_past_2_32_adds_each_element_once(device, how):
    column, row = random_bits((65_539, 1), "B", 1), random_bits(65_537, "B", 2)
    shape = len(column), len(row)
    block = 1024 if how == "textbook" else None
    skip_unless_it_fits(device, block, shape[0] * shape[1])
    if how == "one launch":
        _core.retune({"copy_bytes": 2**40, "cpu_piece_bytes": 2**40})
    x = gpuadd.pinned_empty(shape, "B") if how == "one launch" else np.empty(shape, "B")
    gpuadd.add(column, row, out=x, device="cpu")
    flat = x.reshape(-1)
    gpuadd.add(flat, flat, out=flat, block=block)
    assert_outer_sum(x, 2 * column, 2 * row)
    gpuadd.add(x, x, out=x, block=block and (32, 32))
    assert_outer_sum(x, 4 * column, 4 * row)
