"""A program's part of the simulated GPU's memory. It is one file in RAM, which the program maps."""

import ctypes
import mmap
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuadd._device_model.errors import CallError, Code
from gpuadd._device_model.memory import Allocation, Memory
from gpuadd._hardware.indexing import round_up
from gpuadd._hardware.measuring import Array
from gpuadd._programs.host import Call
from gpuadd._simulator import MAX_BYTES


@dataclass(eq=False, kw_only=True)
class ProgramAllocation(Allocation):
    made: Call
    kind: str  # "device", "managed" or "pinned"
    file_offset: int

    @property
    def free_call(self) -> str:
        return "cudaFreeHost" if self.kind == "pinned" else "cudaFree"

    @property
    def pages(self) -> tuple[int, int, int]:
        """The address, size and file offset of what the program must map."""
        skipped = self.file_offset % mmap.PAGESIZE
        size = 0 if self.kind == "device" else skipped + self.size
        return self.address - skipped, size, self.file_offset - skipped


class ProgramMemory(Memory[ProgramAllocation]):
    has_host = True

    def __init__(self, capacity: int) -> None:
        super().__init__()
        # Both are in bytes. A module's variables do not count as in use.
        self.capacity, self.in_use = capacity, 0
        self._file_size = mmap.PAGESIZE  # so that no offset is 0
        # Some builds of Python, such as conda's, have no os.memfd_create.
        libc = ctypes.CDLL(None, use_errno=True)
        self.file: int = libc.memfd_create(b"gpuadd", 1)  # MFD_CLOEXEC
        if self.file < 0:
            raise OSError(ctypes.get_errno(), "the simulated GPU's memory could not be made")
        self._map_file()

    def close(self) -> None:
        self.drop_contents()
        del self._mapping  # it has a descriptor of its own, which closes with its last view
        os.ftruncate(self.file, 0)  # this frees the RAM, even if a mapping remains
        os.close(self.file)

    def _map_file(self) -> None:
        os.ftruncate(self.file, 2 * self._file_size)  # only the pages that are touched take RAM
        self._mapping = mmap.mmap(self.file, 2 * self._file_size)

    def reserve(self, size: int) -> int:
        """Adds that many bytes to the file, and returns their offset."""
        offset = self._file_size
        self._file_size += round_up(size, mmap.PAGESIZE)
        if self._file_size > len(self._mapping):
            self._map_file()
        return offset

    def view(self, offset: int, size: int) -> Array:
        return np.frombuffer(self._mapping, np.uint8, size, offset)

    def place(self, offset: int, size: int, **fields: Any) -> ProgramAllocation:
        """Makes an allocation of a part of the file."""
        allocation = ProgramAllocation(data=self.view(offset, size), file_offset=offset, **fields)
        return self.add(allocation, offset % mmap.PAGESIZE)

    def allocate(self, call: Call, kind: str, size: int) -> ProgramAllocation:
        if size > (free := min(self.capacity - self.in_use, MAX_BYTES - 1)):
            raise CallError(Code.MemoryAllocation, f"it asks for {size:,} bytes of {free:,}")
        # The host's writes to managed and pinned memory cannot be seen, so all of it counts as
        # written.
        written = np.zeros(size, bool) if kind == "device" else None
        allocation = self.place(self.reserve(size), size, made=call, kind=kind, written=written)
        self.in_use += size
        return allocation

    def release(self, call: Call, allocation: ProgramAllocation) -> None:
        """Frees an allocation, and gives its pages back to the system."""
        self.free(allocation, call)
        self.in_use -= allocation.size
        pages = allocation.file_offset, round_up(allocation.size, mmap.PAGESIZE)
        self._mapping.madvise(mmap.MADV_REMOVE, *pages)

    def find_unfreed(self) -> list[ProgramAllocation]:
        """The allocations that the program has made and not freed."""
        return [x for x in self.allocations if not (x.freed or x.is_variable)]
