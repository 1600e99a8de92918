"""The file in RAM that holds the simulated GPU's memory, and that the program can map too.

The file only grows, and only its touched pages take RAM. A part of it is mapped here for as long
as an array views that part, so memory that the program has freed does not count against `ulimit`.
"""

import ctypes
import mmap
import os
import weakref
from ctypes import c_int, c_int64, c_size_t, c_ssize_t

import numpy as np

from gpuadd._hardware.indexing import round_up
from gpuadd._hardware.measuring import Array

_WINDOW_BYTES = 2**20  # views that lie in one window share a mapping
_PUNCH_HOLE = 3  # FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE

# Some builds of Python have no os.memfd_create, and each mmap.mmap holds a file descriptor.
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.argtypes = c_ssize_t, c_size_t, c_int, c_int, c_int, c_int64
_libc.mmap.restype = c_ssize_t
_libc.munmap.argtypes = c_ssize_t, c_size_t
_libc.fallocate.argtypes = c_int, c_int, c_int64, c_int64


class MemoryFile:
    def __init__(self) -> None:
        self.number: int = _libc.memfd_create(b"gpuadd", 1)  # MFD_CLOEXEC
        if self.number < 0:
            raise OSError(ctypes.get_errno(), "the simulated GPU's memory could not be made")
        self._size = mmap.PAGESIZE  # so that no offset is 0
        self._mappings = weakref.WeakValueDictionary[range, ctypes.Array[ctypes.c_char]]()

    def close(self) -> None:
        os.ftruncate(self.number, 0)  # this frees the RAM, even if a mapping remains
        os.close(self.number)

    def reserve(self, size: int) -> int:
        """Adds that many bytes to the file, in whole pages, and returns their offset."""
        offset = self._size
        self._size += round_up(size, mmap.PAGESIZE)
        os.ftruncate(self.number, self._size)
        return offset

    def discard(self, offset: int, size: int) -> None:
        """Gives the RAM of some pages back to the system."""
        _libc.fallocate(self.number, _PUNCH_HOLE, offset, round_up(size, mmap.PAGESIZE))

    def view(self, offset: int, size: int) -> Array:
        skipped = offset % _WINDOW_BYTES
        part = range(offset - skipped, round_up(offset + max(size, 1), _WINDOW_BYTES))
        mapping = self._mappings[part] = self._mappings.get(part) or self._map(part)
        return np.frombuffer(memoryview(mapping), np.uint8, size, skipped)

    def _map(self, part: range) -> ctypes.Array[ctypes.c_char]:
        protection = mmap.PROT_READ | mmap.PROT_WRITE
        address = _libc.mmap(0, len(part), protection, mmap.MAP_SHARED, self.number, part.start)
        if address == -1:
            raise MemoryError(f"gpuadd could not map {len(part):,} bytes of the GPU's memory")
        mapping = (ctypes.c_char * len(part)).from_address(address)
        weakref.finalize(mapping, _libc.munmap, address, len(part)).atexit = False
        return mapping
