"""Shapes, strides, alignment, and the boundaries of vectors, blocks and chunks."""

import itertools
from functools import partial

import numpy as np
import pytest
from support import DTYPES, assert_same, check, pinned, random_bits, random_values

import gpuadd
from gpuadd import _core

pytestmark = pytest.mark.usefixtures("backend")


def around(*sizes):
    return sorted({size + step for size in sizes for step in (-1, 0, 1)})


def test_the_smallest_sum():
    assert gpuadd.add([2, 5, 3, 1, 0, 6], [5, 3, 2, 0, 4, 1]).tolist() == [7, 8, 5, 1, 4, 7]


@pytest.mark.parametrize("size", [1024, 10_240, 1_000_000])
def test_i_plus_2i_is_3i(size):
    i = np.arange(size, dtype=np.float32)
    assert_same(gpuadd.add(i, 2 * i), 3 * i)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_sizes_around_vectors_warps_and_blocks(dtype):
    for size in around(*(n // dtype.itemsize for n in (16, 32, 64, 128, 256, 512, 4096, 8192))):
        check(random_bits(size, dtype, 1), random_bits(size, dtype, 2))
        check(random_bits((9, size), dtype, 1), random_bits((9, size), dtype, 2))


@pytest.mark.parametrize("power", range(15, 25))
def test_sizes_around_pieces_chunks_threads_and_streaming(power):
    for size in around(2**power // 8):
        check(random_bits(size, "l", 1), random_bits(size, "l", 2))


LAYOUTS = {
    "matrix": lambda x, y: (x, y),
    "fortran": lambda x, y: (x.T, y.T),
    "fortran and row": lambda x, y: (x.T, y[:, 0]),
    "transposed": lambda x, y: (x[:, :131], y[:, :131].T),
    "row": lambda x, y: (x, y[0]),
    "column": lambda x, y: (x, y[:, :1]),
    "outer": lambda x, y: (x[:, :1], y[0]),
    "crops": lambda x, y: (x[1:-1, 1:-1], y[2:, 2:]),
    "shifted": lambda x, y: (x.ravel()[1:], y.ravel()[:-1]),
    "reversed": lambda x, y: (x[::-1, ::-1], y[::-1]),
    "stepped": lambda x, y: (x[::2, ::3], y[::-2, 1::3]),
    "pixels": lambda x, y: (x.reshape(131, -1, 3), y[0, :3]),
    "permuted": lambda x, y: (x.reshape(131, 10, 30).transpose(1, 2, 0), y[:30, :131]),
    "batches": lambda x, y: (x.reshape(131, 3, 100), y[:, None, :100]),
    "windows": lambda x, y: (np.lib.stride_tricks.sliding_window_view(x[0], 100), y[0, :100]),
    "both repeat": lambda x, y: (np.broadcast_to(x[0, 0], (70, 300)), y[0, 0]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("place", [np.asarray, pinned], ids=["pageable", "pinned"])
def test_layouts(layout, place):
    for a, b in ["BB", "ee", "ff", "DD", "hd"]:
        x, y = place(random_bits((131, 300), a, 1)), place(random_bits((131, 300), b, 2))
        check(*LAYOUTS[layout](x, y))


@pytest.mark.parametrize("dtype", ["B", "e", "f", "F", "D"])
@pytest.mark.parametrize("place", [np.asarray, pinned], ids=["pageable", "pinned"])
def test_each_operand_at_each_offset_and_nothing_else_written(low_thresholds, dtype, place):
    size = 150 * np.dtype(dtype).itemsize
    for which, offset in itertools.product(range(3), [*range(16), 48, 112]):
        memory = place(np.full((3, size + 256), 0xEE, np.uint8))
        starts = [offset if i == which else 0 for i in range(3)]
        a, b, out = (memory[i, at : at + size].view(dtype) for i, at in enumerate(starts))
        a[:], b[:] = random_values(150, dtype, 1), random_values(150, dtype, 2)
        expected = memory.copy()
        expected[2, starts[2] : starts[2] + size] = (a + b).view(np.uint8)
        gpuadd.add(a, b, out=out)
        assert_same(memory, expected)


def test_a_field_of_a_packed_record():
    records = np.zeros(1000, "u1,f8")
    records["f1"] = random_values(1000, "d")
    check(records["f1"], records["f0"], lambda: np.zeros(1000, "u1,f8")["f1"])


def test_empty_and_0d():
    check(np.ones((0, 3)), np.ones(3))
    check(np.ones((4, 0, 3), "f"), 1, launch={"block": (4, 4)})
    check(np.ones(0), np.ones(1), partial(np.ones, (5, 0)))
    check(np.array(1.5), np.array(2, "b"))
    check(np.array(1.5), 2, launch={"block": 32})
    check(np.array(1.5), 2, partial(np.zeros, ()))


def test_64_axes():
    a = random_values(2**6, "i").reshape((2, *[1] * 9) * 6 + (1,) * 4)
    check(a, a.T)
    check(a, a.T, launch={"block": (4, 4, 2)})


def test_inputs_broadcast_up_to_out():
    check(np.arange(300), 1, partial(np.zeros, (4, 5, 300), order="F"))
    check(1, 2, partial(np.zeros, (40, 300), int))


def test_read_only_data_and_memory_maps(tmp_path):
    values = random_values((300, 301), "f")
    np.save(tmp_path / "a.npy", values)
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r")
    check(mapped, np.frombuffer(values.tobytes(), "f").reshape(300, 301))
    out = np.lib.format.open_memmap(tmp_path / "c.npy", "w+", "f", (300, 301))
    assert gpuadd.add(mapped, mapped, out=out) is out
    out.flush()
    assert_same(np.load(tmp_path / "c.npy"), values + values)


def repeated(x):
    return np.lib.stride_tricks.as_strided(x, (3, len(x)), (0, x.strides[0]))


OVERLAPS = {
    "in place": lambda x: (x, x, x),
    "transposed": lambda x: (x, x.T, x),
    "own row": lambda x: (x, x[0], x),
    "own element": lambda x: (x, x[5, 5, ...], x),
    "ahead": lambda x: (x.ravel()[:-1], x.ravel()[1:], x.ravel()[1:]),
    "behind": lambda x: (x.ravel()[:-1], x.ravel()[1:], x.ravel()[:-1]),
    "reversed": lambda x: (x[::-1], 1, x),
    "interleaved": lambda x: (x[:, ::2], 1, x[:, 1::2]),
    "narrower input": lambda x: (x.ravel().view("h")[: x.size], 1, x.ravel()),
    "same bytes, other type": lambda x: (x.view("I"), 1, x),
    "out repeats": lambda x: (x[1:4], x[4:7], repeated(x[0])),
    "out repeats an input": lambda x: (repeated(x[0]), 1, repeated(x[0])),
}


@pytest.mark.parametrize("overlap", OVERLAPS)
@pytest.mark.parametrize("launch", [{}, {"block": 256}], ids=["tuned", "textbook"])
def test_overlap_is_as_if_the_inputs_were_copied(overlap, launch):
    expected = random_bits((600, 600), "i")
    got = pinned(expected)
    np.add(*OVERLAPS[overlap](expected))
    gpuadd.add(*OVERLAPS[overlap](got), **launch)
    assert_same(got, expected)


@pytest.mark.parametrize("dtype", "bhfdD")
def test_transposes_at_the_edges_of_their_blocks(dtype):
    for rows, columns in itertools.product((2, 7, 8, 15, 16, 17, 70), repeat=2):
        a, b = (
            random_values((3, rows, columns), dtype, 1),
            random_values((3, columns, rows), dtype, 2),
        )
        assert_same(gpuadd.add(a, b.mT), a + b.mT)


@pytest.mark.parametrize("dtypes", ["BB", "ff", "hd"])
def test_stacks_of_small_cropped_matrices(dtypes):
    for rows, columns in itertools.product(around(8, 18), (2, 3, 7, 9)):
        a, b = (random_bits((40, 20, 9), dtype, seed) for seed, dtype in enumerate(dtypes))
        check(a[:, :rows, :columns], b[:, -rows:, -columns:])


@pytest.mark.parametrize("dtype", "b?efD")
@pytest.mark.parametrize("shift", [1, 5, 700])
def test_one_thread_needs_no_temporary_for_an_input_ahead_of_out(environment, dtype, shift):
    environment.setenv("GPUADD_NUM_THREADS", "1")
    _core.retune({"cpu_piece_bytes": 256, "non_temporal_bytes": 256})
    for make, steps in [
        (lambda x: (x[shift:], 1, x[:-shift]), 1),
        (lambda x: (x[shift::3], x[:-shift:3], x[:-shift:3]), 1),
        (lambda x: (x[shift:][::-1], 1, x[:-shift][::-1]), 1),
        (lambda x: (x[:-shift], x[shift:], x[shift:]), 2),
    ]:
        expected, got = (random_values(3000, dtype) for _ in range(2))
        np.add(*make(expected), casting="unsafe")
        assert len(gpuadd.explain(*make(got), casting="unsafe", device="cpu").steps) == steps
        gpuadd.add(*make(got), casting="unsafe", device="cpu")
        assert_same(got, expected)


@pytest.mark.parametrize("dtype", "B?efD")
@pytest.mark.parametrize("non_temporal_bytes", [1, 2**30])
def test_a_long_row_may_start_and_end_anywhere_in_a_cache_line(dtype, non_temporal_bytes):
    _core.retune({"non_temporal_bytes": non_temporal_bytes})
    for start, length in itertools.product((0, 1, 31, 33, 63), (4160, 4161, 4199)):
        # out comes last, since one that lies just before an input gets ordinary stores.
        expected = random_values((3, 12_000), dtype)
        got = expected.copy()
        for add, (a, b, out) in ((np.add, expected), (gpuadd.add, got)):
            add(a[:length], b[1 : length + 1], out[start : start + length])
            add(a[:1], b[:length], out[start + 6400 : start + 6400 + length])
        assert_same(got, expected)
