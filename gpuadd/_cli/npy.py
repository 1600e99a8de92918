"""An array in a .npy file, which is read a part at a time."""

import io
import math
import operator
import os
import stat
import sys
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from gpuadd._shapes import MAX_AXES

Tile = tuple[range, ...]

WINDOW_BYTES = 2**20
NEAR_BYTES = 2**14  # reading through a gap of this size takes no longer than one more call


class Layout:
    """Where each element lies in a file."""

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype[Any], is_fortran: bool, start: int
    ) -> None:
        if len(shape) > MAX_AXES:
            raise ValueError(f"it has {len(shape)} axes, and an array has at most {MAX_AXES}")
        if math.prod(n or 1 for n in (*shape, dtype.itemsize)) > sys.maxsize:
            raise ValueError(f"the shape {shape} is too large for an array of {dtype}")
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
    shape, is_fortran, dtype = _read_header(file)
    if any(type(extent) is not int or extent < 0 for extent in shape):
        raise ValueError(f"its header is damaged: no array has the shape {shape}")
    if dtype.hasobject:
        raise ValueError("it holds pickled Python objects, which are not safe to load")
    if dtype.subdtype:
        raise ValueError(f"its dtype, {dtype}, has axes, which belong in its shape")
    return Layout(shape, dtype, is_fortran, file.tell())


def _read_header(file: BinaryIO) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    try:
        major, minor = npy.read_magic(file)
        if major in (1, 2, 3):
            return (npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0)(file)
        cause = f"it is in version {major}.{minor} of the .npy format, and gpuadd reads 1 to 3"
    except Exception as error:  # the header is Python's syntax, with all the ways that can fail
        if isinstance(error.__cause__, TypeError):
            cause = f"NumPy has no such dtype ({error.__cause__}). Save it as another, like float32"
        elif "max_header_size" in str(error):
            cause = "its header is longer than NumPy reads"
        else:
            cause = "its header is truncated or damaged"
    raise ValueError(cause)


class StoredArray:
    """The file is never mapped, as touching a page that was truncated away kills the process."""

    def __init__(self, path: str) -> None:
        self.path = path
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise ValueError(f"{path}: it is not a regular file, so it cannot be read in tiles")
        self.file = open(path, "rb")  # noqa: SIM115 (close does that)
        self._opened = os.fstat(self.file.fileno())
        self._buffer = np.empty(0, np.uint8)
        try:
            self.layout = _read_layout(self.file)
        except ValueError as error:
            self.close()
            raise ValueError(f"{path}: {error}") from None

    def close(self) -> None:
        self.file.close()

    def require_intact(self) -> None:
        now, opened = os.fstat(self.file.fileno()), self._opened
        if now.st_size < self.layout.end:
            raise ValueError(
                f"{self.path}: it is truncated, at {now.st_size:,} of its {self.layout.end:,} bytes"
            )
        # A writer can put the time of modification back, but not the time of change.
        if (now.st_mtime_ns, now.st_ctime_ns) != (opened.st_mtime_ns, opened.st_ctime_ns):
            raise self._changed()

    def require_replaceable(self, path: str) -> None:
        """Refuses to have this file overwritten if it holds more than the array that is read.

        numpy.save can write several arrays to one file, and all but the first would be lost.
        """
        later_bytes = self._opened.st_size - self.layout.end
        if later_bytes and os.path.exists(path) and os.path.samestat(os.stat(path), self._opened):
            raise ValueError(
                f"{self.path}: it has more after its first array ({later_bytes:,} bytes), which "
                "writing the sum there would lose. Choose another output"
            )

    def _changed(self) -> ValueError:
        return ValueError(f"{self.path}: it changed while it was being read")

    def read(self, tile: Tile) -> NDArray[Any]:
        """Its part of a tile of the shape that it broadcasts to. The next read overwrites that."""
        layout = self.layout
        own = zip(tile[len(tile) - len(layout.shape) :], layout.shape, strict=True)
        parts = [part if extent > 1 else range(1) for part, extent in own]
        order = slice(None, None, -1 if layout.is_fortran else 1)
        shape = [len(part) for part in parts[order]]
        size = math.prod(shape) * layout.dtype.itemsize
        if len(self._buffer) < size:
            self._buffer = np.empty(size, np.uint8)
        values: NDArray[Any] = np.ndarray(shape, layout.dtype, self._buffer)
        self._gather(values, layout.offset([part[0] for part in parts]), layout.strides[order])
        self.require_intact()
        return values.T if layout.is_fortran else values

    def _gather(self, values: NDArray[Any], offset: int, strides: list[int]) -> None:
        """Fills a contiguous array from elements that have those strides in the file."""
        if _span(values, strides) == values.nbytes:
            self._read_into(values, offset)
        elif strides[0] > NEAR_BYTES:
            for i in range(len(values)):
                self._gather(values[i, ...], offset + i * strides[0], strides[1:])
        else:
            step = WINDOW_BYTES // strides[0]
            for i in range(0, len(values), step):
                slab = values[i : i + step]
                window = np.empty(_span(slab, strides), np.uint8)
                self._read_into(window, offset + i * strides[0])
                slab[...] = np.ndarray(slab.shape, slab.dtype, window, 0, strides)

    def _read_into(self, values: NDArray[Any], offset: int) -> None:
        try:
            size = os.preadv(self.file.fileno(), [values.ravel().view(np.uint8).data], offset)
        except OSError as error:  # with a number, it would be taken for the output's
            raise OSError(f"{self.path}: {error.strerror}") from None
        if size < values.nbytes:
            self.require_intact()
            raise self._changed()


def _span(values: NDArray[Any], strides: list[int]) -> int:
    """The bytes from the start of the first element to the end of the last."""
    return values.itemsize + sum(map(operator.mul, values.shape, strides)) - sum(strides)


def make_header(shape: tuple[int, ...], dtype: np.dtype[Any], is_fortran: bool) -> bytes:
    fields = {"descr": npy.dtype_to_descr(dtype), "fortran_order": is_fortran, "shape": shape}
    header = io.BytesIO()
    npy.write_array_header_1_0(header, fields)
    return header.getvalue()
