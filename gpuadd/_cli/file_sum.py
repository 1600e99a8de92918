"""`gpuadd add`: the sum of two .npy files, a tile at a time."""

import errno
import fcntl
import math
import os
import shutil
from contextlib import closing
from itertools import zip_longest
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from gpuadd import _core
from gpuadd._cli.npy import Layout, StoredArray, Tile, make_header
from gpuadd._display.progress import with_progress
from gpuadd._files import replacing

TILE_BYTES = 2**20  # small enough to stay in the CPU's cache from the read to the write
TRANSPOSED_TILE_BYTES = 2**25  # large enough for long runs in both orders


def _orders(*layouts: Layout) -> set[bool]:
    """Whether each is in Fortran's order, among those for which that makes a difference."""
    return {x.is_fortran for x in layouts if sum(extent > 1 for extent in x.shape) > 1}


def _describe(*inputs: StoredArray) -> str:
    return " and ".join(f"{x.path} ({x.layout.dtype}, {x.layout.shape})" for x in inputs)


def _find_dtype(a: StoredArray, b: StoredArray, asked: str | None) -> np.dtype[Any]:
    empties = np.empty(0, a.layout.dtype), np.empty(0, b.layout.dtype)
    try:
        dtype: np.dtype[Any] = np.add(*empties, dtype=asked).dtype
    except (SyntaxError, TypeError, ValueError) as error:  # NumPy parses a dtype as Python
        why = "" if asked is None else f" in {asked}: {error}"
        raise TypeError(f"the dtypes of {_describe(a, b)} have no sum{why}") from None
    if dtype.hasobject:
        raise TypeError(f"a .npy file holds the dtype {asked} only as a pickle. Choose another")
    return dtype


def _lay_out_sum(a: StoredArray, b: StoredArray, asked: str | None) -> tuple[Layout, bytes]:
    # np.broadcast_shapes stops at 32 axes, and arrays have up to 64.
    axes = list(zip_longest(a.layout.shape[::-1], b.layout.shape[::-1], fillvalue=1))[::-1]
    if any(x != y and 1 not in (x, y) for x, y in axes):
        raise ValueError(f"the shapes of {_describe(a, b)} do not broadcast")
    shape = tuple(y if x == 1 else x for x, y in axes)
    dtype = _find_dtype(a, b, asked)
    is_fortran = _orders(a.layout, b.layout) == {True}
    header = make_header(shape, dtype, is_fortran)
    return Layout(shape, dtype, is_fortran, len(header)), header


def _choose_tile(out: Layout, elements: int, transposed: bool) -> list[int]:
    """Long runs of out; and if an input has the other order, runs of that which are as long."""
    tile = [1] * len(out.shape)

    def grow(axes: range, most: int) -> None:
        for axis in axes:
            tile[axis] = min(out.shape[axis], max(tile[axis] * most // math.prod(tile), tile[axis]))
            if tile[axis] < out.shape[axis]:
                return

    fastest_first = range(len(tile))[:: 1 if out.is_fortran else -1]
    if transposed:
        grow(fastest_first[::-1], math.isqrt(elements))
    grow(fastest_first, elements)
    return tile


def _write_tile(file: BinaryIO, out: Layout, tile: Tile, values: NDArray[Any], at: int) -> int:
    """Takes and gives the position in out, so that tiles in order need no seek, and suit a pipe."""
    order = slice(None, None, -1 if out.is_fortran else 1)
    parts, shape = tile[order], out.shape[order]
    cut_axes = [axis for axis, part in enumerate(parts) if len(part) < shape[axis]]
    outer = parts[: max(cut_axes, default=0)]
    data = np.ascontiguousarray(values.T if out.is_fortran else values).reshape(-1).view(np.uint8)
    runs = data.reshape(math.prod(map(len, outer)), -1)
    for steps, run in zip(np.ndindex(*map(len, outer)), runs, strict=True):
        index = [part[i] for part, i in zip(outer, steps, strict=True)]
        offset = out.offset([*index, *(part[0] for part in parts[len(outer) :])][order])
        if offset != at:
            file.seek(offset - at, os.SEEK_CUR)
        at = offset + file.write(run.data)
    return at


def _can_seek(file: BinaryIO) -> bool:
    """With O_APPEND a seek succeeds, but each write goes to the end."""
    return file.seekable() and not fcntl.fcntl(file, fcntl.F_GETFL) & os.O_APPEND


def _require_space(file: BinaryIO, needed: int) -> None:
    if os.path.isfile(file.fileno()):
        free = shutil.disk_usage(file.fileno()).free
        if 0 < free < needed:  # some file systems always answer 0
            cause = f"No space left on device for {needed:,} bytes, with {free:,} free"
            raise OSError(errno.ENOSPC, cause)


def add_files(
    a_path: str, b_path: str, out_path: str, device: str | None = None, dtype: str | None = None
) -> None:
    _core.choose_gpu(device)  # raises before anything is written, and for an empty sum too
    with closing(StoredArray(a_path)) as a, closing(StoredArray(b_path)) as b:
        for stored in (a, b):
            stored.require_intact()
            stored.require_replaceable(out_path)
        out, header = _lay_out_sum(a, b, dtype)
        with replacing(out_path) as file:
            _require_space(file, out.end)
            at = file.write(header)
            if out.end == out.start:
                return
            transposed = len(_orders(a.layout, b.layout)) > 1
            itemsize = max(x.dtype.itemsize for x in (a.layout, b.layout, out))
            elements = max((TRANSPOSED_TILE_BYTES if transposed else TILE_BYTES) // itemsize, 1)
            sizes = _choose_tile(out, elements, transposed and _can_seek(file))
            starts = [range(0, extent, size) for extent, size in zip(out.shape, sizes, strict=True)]
            counts = [len(along) for along in starts]
            with closing(with_progress(range(math.prod(counts)), "Adding")) as numbers:
                for number in numbers:
                    place = np.unravel_index(number, counts, "F" if out.is_fortran else "C")
                    tile = tuple(
                        range(along[i], min(along[i] + along.step, along.stop))
                        for along, i in zip(starts, place, strict=True)
                    )
                    total = _core.add(a.read(tile), b.read(tile), dtype=dtype, device=device)
                    at = _write_tile(file, out, tile, np.asarray(total, out.dtype), at)
