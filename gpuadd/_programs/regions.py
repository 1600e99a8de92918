"""Region, which is the memory at one end of a copy, or the memory that a memset fills."""

from typing import NamedTuple

from numpy.lib.stride_tricks import as_strided

from gpuadd._hardware.measuring import Array
from gpuadd._programs.host_arrays import HostArray
from gpuadd._programs.memory import ProgramAllocation


class Region(NamedTuple):
    """`height` rows of `width` bytes, which start `pitch` bytes apart."""

    role: str  # source or destination
    address: int
    pitch: int
    width: int
    height: int
    allocation: ProgramAllocation | None
    host_array: HostArray | None = None
    # The __device__ or __constant__ variable that the host code named, where a pointer is needed.
    symbol: ProgramAllocation | None = None

    @property
    def extent(self) -> int:
        return self.pitch * (self.height - 1) + self.width

    @property
    def offset(self) -> int:
        return self.address - self.allocation.address if self.allocation else 0

    @property
    def kind(self) -> str:
        """The kind of memory that it lies in."""
        return self.allocation.kind if self.allocation else "pageable"

    @property
    def is_on_device(self) -> bool:
        return self.kind == "device"

    @property
    def file_offset(self) -> int:
        """Where it lies in the memory file, or 0 if it is the host's own memory."""
        return self.allocation.file_offset + self.offset if self.allocation else 0

    @property
    def written(self) -> Array | None:
        """Whether each of its bytes has been written, or None if all of them have."""
        written = self.allocation.written if self.allocation else None
        return None if written is None else self.rows(written)

    def rows(self, array: Array) -> Array:
        return as_strided(array[self.offset :], (self.height, self.width), (self.pitch, 1))
