"""The kernels for arrays on the GPU: which one runs, and that each is exact at its edges."""

import itertools

import numpy as np
import pytest
from standin.control import standin
from support import (
    ALWAYS_TILED,
    DTYPES,
    TILED_TRANSPOSES,
    Foreign,
    assert_same,
    check_on_gpu,
    observe,
    on_gpu,
    random_bits,
    random_values,
)

import gpuadd
from gpuadd import _core

pytestmark = pytest.mark.usefixtures("gpu")
WIDTHS = ["b", "e", "f", "d", "D"]


@pytest.fixture(autouse=True)
def small_transposes_are_tiled(gpu):
    _core.retune(TILED_TRANSPOSES)


def bits(shape, dtype):
    return random_bits(shape, dtype, 1), random_bits(shape, dtype, 2)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_pair_of_dtypes_on_random_bits(dtype):
    for other in DTYPES:
        check_on_gpu(random_bits(1500, dtype, 1), random_bits(1500, other, 2))
        check_on_gpu(random_bits((9, 67), dtype, 1), random_bits((67, 9), other, 2).T)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_cast_into_out(dtype):
    for stored in DTYPES:
        # NumPy's own answer varies where a float is out of an integer's range.
        make = random_values if stored.kind in "iu" and dtype.kind in "fc" else random_bits
        a, b = make(700, dtype, 1), np.zeros(700, dtype)
        expected, out = np.zeros(700, stored), gpuadd.to_device(np.zeros(700, stored))
        observe(np.add, a, b, out=expected, casting="unsafe")
        assert observe(gpuadd.add, on_gpu(a), on_gpu(b), out=out, casting="unsafe")[0] is out
        assert_same(out.to_host(), expected)
        check_on_gpu(a, b, dtype=stored, casting="unsafe")
        check_on_gpu(a, b, dtype=stored)


def test_negative_floats_become_negative_integers():
    for stored in "bhil":
        check_on_gpu(np.linspace(-60, 60, 99), np.ones(99, "e"), dtype=stored, casting="unsafe")


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_scalar_needs_no_memory_and_one_launch(dtype):
    a = random_bits((3, 1100), dtype)
    for scalar in (True, 3, 2.5, 1j, -0.0, np.int8(-7), np.float64(0.1)):
        check_on_gpu(a, scalar)
        check_on_gpu(scalar, a[:, ::2])
    check_on_gpu(a, 2**70)
    if standin:
        x, launches = gpuadd.to_device(a), standin.launches
        standin.device_limit = 0
        outcome, _ = observe(gpuadd.add, x, np.ones((1, 1), dtype.newbyteorder()), out=x)
        standin.device_limit = 2**62
        assert (outcome, standin.launches) == (x, launches + 1)


@pytest.mark.parametrize("dtype", [*WIDTHS, "F"])
def test_each_operand_at_every_offset(dtype):
    size, arena = 150, random_bits(3 * 4096, "B")
    for which, offset in itertools.product(range(3), range(16)):
        starts = [4096 * i + offset * (i == which) for i in range(3)]
        theirs, ours = arena.copy(), gpuadd.to_device(arena)
        a, b, expected = (np.ndarray(size, dtype, theirs, start) for start in starts)
        observe(np.add, a, b, expected)
        gpuadd.add(*(Foreign(ours, start, dtype, shape=(size,), strides=None) for start in starts))
        ours = ours.to_host()
        got = np.ndarray(size, dtype, ours, starts[2])
        assert_same(got, expected, (a, b))
        got[:] = expected[:] = 0
        assert ours.tobytes() == theirs.tobytes()


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize(
    ("shape", "make", "kernel"),
    [
        (5000, lambda a, b: (a[1:], b[:-1]), "1d"),
        ((9, 1056), lambda a, b: (a, b), "2d"),
        ((9, 1057), lambda a, b: (a, b[0]), "2d"),
        ((9, 1057), lambda a, b: (a, b[:, :1]), "2d"),
        ((9, 1057), lambda a, b: (a[:, :1], b[0]), "2d"),
        ((9, 1057), lambda a, b: (a[1:-1, 1:-1], b[2:, 2:]), "2d"),
        ((1057, 9), lambda a, b: (a.T, b.T), "1d"),
        ((128, 128), lambda a, b: (a, b.T), "tiled"),
        ((131, 131), lambda a, b: (a, b.T), "tiled"),
        ((131, 131), lambda a, b: (a[::-1], b.T[::-1, ::-1]), "tiled"),
        ((9, 9, 9, 9), lambda a, b: (a, b.transpose(0, 3, 1, 2)), "tiled"),
        ((5,) * 6, lambda a, b: (a, b.T[..., ::-1].swapaxes(0, 1)), "tiled"),
        ((40, 50, 3), lambda a, b: (a, b[0, 0]), "general"),
        ((40, 50, 3), lambda a, b: (a[..., :1], b), "general"),
        ((3, 5, 7, 7), lambda a, b: (a, b[0, :, :1, :1]), "general"),
        ((5, 7, 50), lambda a, b: (a[1:, 1:, 1:], b[:-1, :-1, :-1]), "general"),
        (5000, lambda a, b: (a[::2], b[::-2]), "general"),
    ],
)
def test_the_layout_picks_the_kernel(shape, make, kernel, dtype):
    check_on_gpu(*make(*bits(shape, dtype)), kernel)


@pytest.mark.parametrize("dtype", WIDTHS)
@pytest.mark.parametrize("rows", [8, 33, 64, 530])
def test_tiles_at_their_edges(dtype, rows):
    for columns in (64, 65, 112, 113, 127, 128, 241):
        a, b = random_bits((rows, columns), dtype, 1), random_bits((columns, rows), dtype, 2)
        check_on_gpu(a, b.T, "tiled")


@pytest.mark.parametrize("dtype", WIDTHS)
def test_both_inputs_across_a_cropped_out(dtype):
    a, b = bits((70, 41), dtype)
    expected = random_bits((43, 75), dtype, 3)
    whole = gpuadd.to_device(expected)
    operands = gpuadd.to_device(a).T, gpuadd.to_device(b).T, whole[1:-1, 2:-3]
    assert gpuadd.explain(*operands).kernel == "tiled"
    gpuadd.add(*operands)
    observe(np.add, a.T, b.T, expected[1:-1, 2:-3])
    padded = [np.pad(x.T, ((1, 1), (2, 3))) for x in (a, b)]
    assert_same(whole.to_host(), expected, padded)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("columns", "kernel"), [(25, "general"), (1056, "tiled"), (1057, "tiled")])
def test_a_large_outer_sum_is_tiled_unless_its_rows_are_short(dtype, columns, kernel):
    _core.retune(ALWAYS_TILED)
    column, row = random_bits((67, 1), dtype, 1), random_bits(columns, dtype, 2)
    check_on_gpu(column, row, kernel)
    check_on_gpu(row, column, kernel)


@pytest.mark.parametrize("dtype", "?bB")
@pytest.mark.parametrize("columns", [2, 3, 12, 23, 511])
def test_a_large_matrix_plus_a_short_row(dtype, columns):
    _core.retune({"tiled_size": 1})
    for rows in (2, 77, 300_001 // columns):
        matrix, row = random_bits((rows, columns), dtype, 1), random_bits(columns, dtype, 2)
        check_on_gpu(matrix, row, "periodic")
        check_on_gpu(row, matrix, "periodic")
    check_on_gpu(matrix, row[::-1])
    check_on_gpu(matrix[1:], row)


@pytest.mark.parametrize("columns", [1026, 1160, 4100])
def test_a_contiguous_matrix_whose_rows_would_waste_threads_is_flattened(columns):
    check_on_gpu(*bits((300, columns), "B"), "1d")


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_copy_keeps_every_bit(dtype):
    a = random_bits((67, 48), dtype)
    for view in (a[:, ::2], a[1:, 1:], a.T):
        copy = gpuadd.empty(view.shape, dtype)
        copy[...] = on_gpu(view)
        assert copy.to_host().tobytes() == view.tobytes()


@pytest.mark.parametrize("other", ["b", "h"])
def test_no_load_passes_the_end_of_an_allocation(other):
    # For the sanitizers. An allocation of this size is not rounded up.
    a, b = random_bits(2**20 + 5, "b"), random_bits(2**20 + 4, other)
    assert_same((gpuadd.to_device(a)[1:] + gpuadd.to_device(b)).to_host(), a[1:] + b)


def test_more_axes_than_an_offset_calculator_has():
    a, b = bits((2,) * 18, "b")
    check_on_gpu(a, b.transpose(np.random.default_rng(0).permutation(18)))
    check_on_gpu(a.reshape(*(1,) * 46, *a.shape), b[..., ::-1])


@pytest.mark.parametrize("block", [None, (8, 4)])
def test_out_overlaps_an_input(block):
    for make in (lambda x: (x, x.T, x), lambda x: (x, x[0], x), lambda x: (x[:-1], x[1:], x[1:])):
        expected = random_bits((150, 150), "i")
        got = gpuadd.to_device(expected)
        np.add(*make(expected))
        gpuadd.add(*make(got), block=block)
        assert_same(got.to_host(), expected)


def test_block_runs_exactly_that_launch_on_the_gpu():
    a, b = bits((100, 100), "i")
    for other in (b, b.T, b[0].astype("h"), 7):
        check_on_gpu(a, other, "2d", launch={"block": (16, 16)})
        if standin:
            assert (tuple(standin.grid), tuple(standin.block)) == ((7, 7, 1), (16, 16, 1))
    assert gpuadd.explain(on_gpu(a), b, block=32).route == "device"
    with pytest.raises(gpuadd.LaunchError):
        gpuadd.add(on_gpu(a), b, block=2048)


def test_only_a_sum_that_comes_to_the_host_warns():
    a = gpuadd.to_device(np.full((99, 99), 60000, "e"))
    with np.errstate(all="raise"):
        assert np.isinf((a + a).to_host()).all()
        for b in (a, a.T, a[0], 60000):
            with pytest.raises(FloatingPointError, match="overflow"):
                gpuadd.add(a, b, out=np.empty((99, 99), "e"))
        with pytest.raises(FloatingPointError, match="overflow"):
            gpuadd.add(a, np.float32(60000), out=np.empty((99, 99), "e"))
        assert not gpuadd.add(a, -60000, out=np.ones((99, 99), "e")).any()


@pytest.mark.parametrize(("stored", "computed"), list(itertools.permutations("efdFD", 2)))
def test_the_cast_of_an_input_warns_as_numpys_does(stored, computed):
    part = np.dtype(stored.lower())
    signalling = (np.array([np.inf], part).view(f"u{part.itemsize}") + 1).view(part)[0]
    for value in (1.5, np.inf, np.finfo(part).max / 4, np.finfo(part).tiny / 3, signalling):
        a = np.zeros(9, stored)
        a.real = value
        for ours, theirs in ((gpuadd.to_device(a), a), (a[0], a[0])):
            zeros, keywords = np.zeros(9, computed), {"dtype": computed, "casting": "unsafe"}
            _, expected = observe(np.add, theirs, zeros, zeros.copy(), **keywords)
            _, got = observe(gpuadd.add, ours, on_gpu(zeros), zeros.copy(), **keywords)
            assert got == expected


@pytest.mark.large
def test_past_32_bits():
    side = 65_539  # its square is above 2^32
    column, row = bits(side, "B")
    table = gpuadd.add(gpuadd.to_device(column)[:, None], row)
    table += 1
    turned = gpuadd.add(table, table.T)
    stepped = gpuadd.add(table[::-1, ::2], np.uint8(3), out=table[::-1, ::2])
    flipped = gpuadd.add(turned[:, ::-1], turned)
    for y in (0, 32_767, 32_768, 65_535, 65_536, side - 1):
        expected = column[y] + row + 1 + column + row[y] + 1
        assert_same(turned[y].to_host(), expected)
        assert_same(flipped[y].to_host(), expected[::-1] + expected)
        assert_same(stepped[side - 1 - y].to_host(), column[y] + row[::2] + 4)
    assert_same(turned[:, -1].to_host(), column + row[-1] + column[-1] + row + 2)


@pytest.mark.large
@pytest.mark.parametrize("length", [2**31 - 1, 2**31 + 4099])
def test_one_axis_past_31_bits(length):
    pattern, column = random_bits(1009, "B"), np.array([[3], [7]], "B")
    repeats = gpuadd.add(gpuadd.to_device(np.zeros((length // 1009 + 1, 1), "B")), pattern)
    backwards = Foreign(repeats, offset=length - 1, shape=(length,), strides=(-1,))
    # An index of 2^31 does not fit an int, along a row or down a column.
    assert gpuadd.explain(backwards, column).kernel == "tiled"
    wide = gpuadd.add(backwards, column)
    tall = gpuadd.add(wide.T, 1, order="C")
    for start in (0, 2**30 - 50, 2**31 - 101, length - 100):
        expected = pattern[(length - 1 - np.arange(start, start + 100)) % 1009] + column
        assert_same(wide[:, start : start + 100].to_host(), expected)
        assert_same(tall[start : start + 100].to_host(), np.add(expected.T, 1, order="C"))
