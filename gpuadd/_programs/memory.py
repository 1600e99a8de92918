"""A program's part of the simulated GPU's memory. It lies in a file that the program maps."""

import mmap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuadd._device_model.errors import CallError, Code
from gpuadd._device_model.memory import Allocation, Memory
from gpuadd._hardware.indexing import round_up
from gpuadd._hardware.measuring import Array
from gpuadd._programs.host import Call
from gpuadd._programs.memory_file import MemoryFile
from gpuadd._programs.watchpoints import Watchpoints
from gpuadd._simulator import MAX_BYTES

# Linux gives a process about 65,000 mappings. Once the program has this many, its small
# allocations are packed: they are mapped with their margins, so that Linux joins the mappings.
_MOST_MAPPINGS = 2**14
_LARGEST_PACKED = 2**20


@dataclass(eq=False, kw_only=True)
class ProgramAllocation(Allocation):
    made: Call
    kind: str  # "device", "managed" or "pinned"
    file_offset: int
    # Only managed and pinned memory has these. Their flags follow its bytes in the file.
    watchpoints: Watchpoints | None = None
    flags_offset: int = 0  # from the allocation's start
    is_packed: bool = False

    @property
    def free_call(self) -> str:
        return "cudaFreeHost" if self.kind == "pinned" else "cudaFree"

    @property
    def is_stream_ordered(self) -> bool:
        return "Async" in self.made.function

    @property
    def extent(self) -> int:
        """The bytes from its start to the end of its flags, if it has any."""
        return self.flags_offset + self.size + 1 if self.flags_offset else self.size

    @property
    def pages(self) -> tuple[int, int, int]:
        """The address, size and file offset of what the program must map."""
        if self.is_packed:
            return self.address - self.margin, 3 * self.margin, self.file_offset - self.margin
        skipped = self.file_offset % mmap.PAGESIZE
        size = 0 if self.kind == "device" else skipped + self.extent
        return self.address - skipped, size, self.file_offset - skipped


class ProgramMemory(Memory[ProgramAllocation]):
    """The memory of a program's simulated GPU.

    For a HostFunction, `arrays` has the arrays that it is called with, by name. `copies` then
    collects the bytes of each copy that the function makes from the device.
    """

    has_host = True

    def __init__(self, capacity: int, arrays: Mapping[str, Array]) -> None:
        super().__init__()
        self.arrays, self.copies = arrays, set[bytes]()
        # Both are in bytes. A module's variables do not count as in use.
        self.capacity, self.in_use = capacity, 0
        self._mappings = 0  # the live allocations that have a mapping of their own in the program
        self._file = MemoryFile()
        self.file, self.reserve, self.view = self._file.number, self._file.reserve, self._file.view

    def close(self) -> None:
        self.drop_contents()
        for allocation in self.allocations:
            allocation.watchpoints = None
        self._file.close()

    def place(self, offset: int, size: int, **fields: Any) -> ProgramAllocation:
        """Makes an allocation for a variable, which lies at that offset in the file."""
        allocation = ProgramAllocation(data=self.view(offset, size), file_offset=offset, **fields)
        if allocation.kind != "device":
            self._watch(allocation, self.reserve(size + 1) - offset)
        return self.add(allocation, offset % mmap.PAGESIZE)

    def allocate(self, call: Call, kind: str, size: int) -> ProgramAllocation:
        """Raises CallError if the GPU is full, and MemoryError if this process is."""
        if size > (free := min(self.capacity - self.in_use, MAX_BYTES - 1)):
            raise CallError(Code.MemoryAllocation, f"it asks for {size:,} bytes of {free:,}")
        is_packed = self._mappings >= _MOST_MAPPINGS and size <= _LARGEST_PACKED
        span = round_up(size + 1, mmap.PAGESIZE)
        offset = self.reserve(3 * span) + span  # the room on either side is for margins or flags
        allocation = ProgramAllocation(
            data=self.view(offset, size),
            # The host's writes are not recorded, so managed and pinned memory counts as written.
            written=np.zeros(size, bool) if kind == "device" else None,
            made=call,
            kind=kind,
            file_offset=offset,
            is_packed=is_packed,
        )
        margin = self.next_margin
        if kind != "device":
            self._watch(allocation, size)
            self._mappings += not is_packed
            margin = max(margin, span)
        self.in_use += size
        return self.add(allocation, margin=span if is_packed else margin)

    def _watch(self, allocation: ProgramAllocation, flags_offset: int) -> None:
        flags = self.view(allocation.file_offset + flags_offset, allocation.size + 1)
        allocation.watchpoints, allocation.flags_offset = Watchpoints(flags), flags_offset

    def release(self, call: Call, allocation: ProgramAllocation) -> int:
        """Frees an allocation. Returns the number of bytes that the program must unmap."""
        self.free(allocation, call)
        self.in_use -= allocation.size
        self._file.discard(allocation.file_offset, allocation.extent)
        allocation.data, allocation.watchpoints = np.zeros(0, np.uint8), None
        unmapped = 0 if allocation.is_packed else allocation.pages[1]
        self._mappings -= unmapped > 0
        return unmapped

    def find_live(self, address: int) -> ProgramAllocation | None:
        """Returns the allocation that holds this very byte, unless it has been freed."""
        found = self.find(address)
        if found and not found.freed and 0 <= address - found.address < found.size:
            return found
        return None

    def find_unfreed(self) -> list[ProgramAllocation]:
        """The allocations that the program has made and not freed."""
        return [x for x in self.allocations if not (x.freed or x.is_variable)]
