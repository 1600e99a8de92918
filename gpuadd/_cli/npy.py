"""An array in a .npy file, which is mapped into memory only a part at a time."""

import io
import math
import mmap
import os
import stat
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

Tile = tuple[range, ...]

WINDOW_BYTES = 2**26


class Layout:
    """Where each element lies in a file."""

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype[Any], is_fortran: bool, start: int
    ) -> None:
        self.shape, self.dtype, self.is_fortran, self.start = shape, dtype, is_fortran, start
        self.end = start + math.prod(shape) * dtype.itemsize
        self.strides = [
            dtype.itemsize * math.prod(shape[:axis] if is_fortran else shape[axis + 1 :])
            for axis in range(len(shape))
        ]

    def offset(self, index: list[int]) -> int:
        return self.start + sum(i * stride for i, stride in zip(index, self.strides, strict=True))


def _read_layout(file: BinaryIO) -> Layout:
    """ValueError says what is wrong with the file."""
    start = file.read(len(npy.MAGIC_PREFIX))
    if start != npy.MAGIC_PREFIX:
        hints = {
            b"PK\x03\x04": "it is not a .npy file. If it is a .npz archive, unzip it",
            b"\x80": "it is a pickle, which is not safe to load",
        }
        other = "it is not a .npy file" if start else "it is empty"
        raise ValueError(next((hints[x] for x in hints if start.startswith(x)), other))
    file.seek(0)
    try:
        major, _ = npy.read_magic(file)
        read_header = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
        shape, is_fortran, dtype = read_header(file)
        readable = major <= 3 and min(shape, default=0) >= 0
    except Exception:  # the header is Python's syntax, with all the ways that can fail
        readable = False
    if not readable:
        raise ValueError("its header is truncated, damaged or too long")
    if dtype.hasobject:
        raise ValueError("it holds pickled Python objects, which are not safe to load")
    return Layout(shape, dtype, is_fortran, file.tell())


class StoredArray:
    def __init__(self, path: str) -> None:
        self.path = path
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise ValueError(f"{path}: it is not a regular file, so it cannot be mapped")
        self.file = open(path, "rb")  # noqa: SIM115 (close does that)
        try:
            self.layout = _read_layout(self.file)
        except ValueError as error:
            self.close()
            raise ValueError(f"{path}: {error}") from None

    def close(self) -> None:
        self.file.close()

    def require_whole(self) -> None:
        size = os.fstat(self.file.fileno()).st_size
        if size < self.layout.end:
            raise ValueError(
                f"{self.path}: it is truncated, at {size:,} of its {self.layout.end:,} bytes"
            )

    def read(self, tile: Tile) -> NDArray[Any]:
        """Its part of a tile of the shape that it broadcasts to."""
        shape = self.layout.shape
        own = zip(tile[len(tile) - len(shape) :], shape, strict=True)
        return self._read(tuple(part if extent > 1 else range(1) for part, extent in own))

    def _read(self, tile: Tile) -> NDArray[Any]:
        layout, shape = self.layout, [len(part) for part in tile]
        first, last = (layout.offset([part[end] for part in tile]) for end in (0, -1))
        if last - first < WINDOW_BYTES:
            self.require_whole()  # reading a mapped page that has gone would kill the process
            page = first - first % mmap.ALLOCATIONGRANULARITY
            length = last + layout.dtype.itemsize - page
            window = mmap.mmap(self.file.fileno(), length, prot=mmap.PROT_READ, offset=page)
            return np.ndarray(shape, layout.dtype, window, first - page, layout.strides)

        # The tile is scattered over the file, so it is gathered through one window after another.
        axis = max(range(len(tile)), key=lambda axis: layout.strides[axis] * (shape[axis] > 1))
        step = max(WINDOW_BYTES // layout.strides[axis], 1)
        gathered = np.empty(shape, layout.dtype, "F" if layout.is_fortran else "C")
        for start in range(0, shape[axis], step):
            slab = slice(start, start + step)
            part = (*tile[:axis], tile[axis][slab], *tile[axis + 1 :])
            gathered[(slice(None),) * axis + (slab,)] = self._read(part)
        return gathered


def make_header(shape: tuple[int, ...], dtype: np.dtype[Any], is_fortran: bool) -> bytes:
    fields = {"descr": npy.dtype_to_descr(dtype), "fortran_order": is_fortran, "shape": shape}
    header = io.BytesIO()
    npy.write_array_header_1_0(header, fields)
    return header.getvalue()
