"""The simulated GPU's memory. It lies in one file in RAM, which the program can map too.

An allocation's address is never used again, so a pointer to freed memory is always known for one.
A margin on each side keeps an overrun from reaching a neighbour.
"""

import ctypes
import mmap
import os
from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from gpuadd._hardware.indexing import round_up
from gpuadd._hardware.measuring import Array
from gpuadd._programs.host import Call
from gpuadd._programs.log import CallError, Code
from gpuadd._simulator import MAX_BYTES

# Linux puts nothing here unasked, so the host faults if it touches device memory.
ADDRESSES = range(0x4000_0000_0000, 0x5000_0000_0000)
# The nth allocation's margin is this over n, so a million of them still fit.
_FIRST_MARGIN = 2**37
ALL_WRITTEN: Array = np.zeros(0, bool)


def _whole_pages(size: int) -> int:
    return round_up(size, mmap.PAGESIZE)


@dataclass(eq=False)
class Allocation:
    kind: str  # device, managed or pinned
    address: int
    margin: int
    size: int
    file_offset: int
    data: Array
    made: Call
    variable: str | None  # its name, if it is a __device__, __constant__ or __managed__ one
    written: Array  # for each byte, or ALL_WRITTEN
    freed: Call | None = None
    itemsize: int = 0  # once a kernel's parameter has shown it

    @property
    def name(self) -> str:
        return self.variable or self.made.pointer_name or f"the memory from {self.made}"

    @property
    def free_call(self) -> str:
        return "cudaFreeHost" if self.kind == "pinned" else "cudaFree"

    @property
    def pages(self) -> tuple[int, int, int]:
        """The address, bytes and file offset of what the program must map."""
        skipped = self.file_offset % mmap.PAGESIZE
        size = 0 if self.kind == "device" else skipped + self.size
        return self.address - skipped, size, self.file_offset - skipped


class DeviceMemory:
    def __init__(self, capacity: int) -> None:
        self.capacity, self.in_use = capacity, 0
        self.live: dict[int, Allocation] = {}  # by address, in rising order
        self._all: list[Allocation] = []
        self._next_address = ADDRESSES.start
        self._file_size = mmap.PAGESIZE  # so that no offset is 0
        # Some builds of Python, such as conda's, have no os.memfd_create.
        libc = ctypes.CDLL(None, use_errno=True)
        self.file: int = libc.memfd_create(b"gpuadd", 1)  # MFD_CLOEXEC
        if self.file < 0:
            raise OSError(ctypes.get_errno(), "the simulated GPU's memory could not be made")
        self._map_file()

    def close(self) -> None:
        os.ftruncate(self.file, 0)  # at once, whoever may still hold a mapping
        os.close(self.file)

    def _map_file(self) -> None:
        os.ftruncate(self.file, 2 * self._file_size)  # only the pages that are touched take RAM
        self._mapping = mmap.mmap(self.file, 2 * self._file_size)

    def reserve(self, size: int) -> int:
        """Gives the offset of that many new bytes in the file."""
        offset = self._file_size
        self._file_size += _whole_pages(size)
        if self._file_size > len(self._mapping):
            self._map_file()
        return offset

    def view(self, offset: int, size: int) -> Array:
        return np.frombuffer(self._mapping, np.uint8, size, offset)

    def allocate(self, call: Call, kind: str, size: int) -> Allocation:
        if size > (free := min(self.capacity - self.in_use, MAX_BYTES - 1)):
            raise CallError(Code.MemoryAllocation, f"it asks for {size:,} bytes of {free:,}")
        allocation = self.place(call, kind, self.reserve(size), size)
        if kind == "device":
            allocation.written = np.zeros(size, bool)
        self.in_use += size
        return allocation

    def place(
        self, call: Call, kind: str, offset: int, size: int, variable: str | None = None
    ) -> Allocation:
        """Gives an address to a part of the file."""
        margin = _whole_pages(_FIRST_MARGIN // (len(self._all) + 1))
        address = self._next_address + margin + offset % mmap.PAGESIZE
        if address + size + margin not in ADDRESSES:
            raise MemoryError("the program's allocations, freed ones too, have passed about 14 TiB")
        self._next_address = _whole_pages(address + size + margin)
        data = self.view(offset, size)
        made = Allocation(kind, address, margin, size, offset, data, call, variable, ALL_WRITTEN)
        self._all.append(made)
        self.live[address] = made
        return made

    def free(self, call: Call, allocation: Allocation) -> None:
        del self.live[allocation.address]
        self.in_use -= allocation.size
        allocation.freed, allocation.written = call, ALL_WRITTEN
        pages = allocation.file_offset, _whole_pages(allocation.size)
        self._mapping.madvise(mmap.MADV_REMOVE, *pages)

    def find(self, address: int) -> Allocation | None:
        """The allocation that an address is meant for, whether it is live or freed."""
        if not ADDRESSES.start <= address < self._next_address:
            return None
        after = bisect_right(self._all, address, key=lambda x: x.address - x.margin)
        return self._all[max(after - 1, 0)]
