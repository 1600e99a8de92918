"""The simulated GPU's global memory: its allocations, and their addresses.

An address is never used twice, so a pointer to freed memory is always recognised. Each allocation
has an empty margin on both sides. An overrun thus never reaches a neighbour, and its address still
says which allocation it was meant for.
"""

import mmap
from bisect import bisect_right
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from gpuadd import _simulator
from gpuadd._hardware.indexing import round_up
from gpuadd._hardware.measuring import Array

# The addresses of allocations. Linux maps nothing here by default, so a program's host code faults
# if it touches device memory.
ADDRESSES = range(0x3000_0000_0000, 0x5000_0000_0000)


class HostCall(Protocol):
    """A program's call of the CUDA runtime. It prints as "cudaMalloc on line 7"."""

    @property
    def name(self) -> str: ...

    @property
    def pointer_name(self) -> str | None: ...

    @property
    def has_sizeof(self) -> bool: ...


@dataclass(eq=False, kw_only=True)
class Allocation:
    """A Kernel's array, what a program got from cudaMalloc, or a variable that has an address."""

    data: Array  # the contents, as bytes
    written: Array | None = None  # a bool for each byte, or None if all of them are written
    dtype: np.dtype[Any] | None = None  # the elements' type, if it is known
    shape: tuple[int, ...] | None = None  # only a Kernel's array has one
    record_bytes: int = 0  # a struct's size, if it is a Kernel's array of structs (with no dtype)
    label: str | None = None  # its name, unless that comes from the call that made it
    is_variable: bool = False
    variable: int = -1  # its position among a module's variables, if the PTX has it
    symbol_address: int = 0  # what a variable's name gives in the host code
    made: HostCall | None = None
    freed: HostCall | None = None

    # Memory.add sets the next three fields.
    number: int = 0
    address: int = 0
    margin: int = 0
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = self.data.size

    @property
    def name(self) -> str:
        pointer_name = self.label or (self.made and self.made.pointer_name)
        return pointer_name or f"the memory from {self.made}"

    @property
    def itemsize(self) -> int:
        """The bytes of an element, or 0 if that is not known."""
        return 0 if self.dtype is None else self.dtype.itemsize


A = TypeVar("A", bound=Allocation)


class Memory(Generic[A]):
    """The allocations, and the simulator's table of them.

    The table lasts from one launch to the next, so a launch costs nothing for an allocation that
    it does not reach.
    """

    # Whether host code shares the address space, so that a stray pointer may be one of the host's.
    has_host = False

    def __init__(self) -> None:
        self.allocations: list[A] = []  # by number, and so in rising order of address
        self.live_bytes = 0
        self.table = _simulator.new_memory()
        self._next_address = ADDRESSES.start

    @property
    def next_margin(self) -> int:
        """The usual margin for the next allocation.

        Margins shrink, so that a million allocations fit. They also differ from each other, so
        that no single wild index leads from every array into the next.
        """
        return round_up(2**39 // (len(self.allocations) + 4), mmap.PAGESIZE)

    def add(self, allocation: A, offset_in_page: int = 0, margin: int = 0) -> A:
        """Gives an allocation the next address."""
        margin = margin or self.next_margin
        address = self._next_address + margin + offset_in_page
        if address + allocation.size + margin not in ADDRESSES:
            raise MemoryError("the program's allocations, freed ones too, have passed about 25 TiB")
        allocation.address, allocation.margin = address, margin
        return self.add_at_its_address(allocation)

    def add_at_its_address(self, allocation: A) -> A:
        """Adds an allocation that has an address already, above all those that are here."""
        end = allocation.address + allocation.size + allocation.margin
        self._next_address = round_up(end, mmap.PAGESIZE)
        allocation.number = len(self.allocations)
        self.allocations.append(allocation)
        self.live_bytes += allocation.size
        self.update(allocation)
        return allocation

    def update(self, allocation: A) -> None:
        """Tells the simulator of an allocation's new `dtype`, or its new array of `written`."""
        _simulator.put_allocation(
            self.table,
            allocation.number,
            allocation.address,
            allocation.margin,
            None if allocation.freed else allocation.data.data,
            allocation.itemsize,
            None if allocation.written is None else allocation.written.data,
            allocation.variable,
        )

    def free(self, allocation: A, call: HostCall) -> None:
        allocation.freed, allocation.written = call, None
        self.live_bytes -= allocation.size
        self.update(allocation)

    def drop_contents(self) -> None:
        """Releases every allocation's bytes. Their sizes and names remain, but nothing can run."""
        self.table = None
        for allocation in self.allocations:
            allocation.data = np.zeros(0, np.uint8)

    def find(self, address: int) -> A | None:
        """Returns the allocation that an address is meant for, whether that is live or freed."""
        if not ADDRESSES.start <= address < self._next_address:
            return None
        after = bisect_right(self.allocations, address, key=lambda x: x.address - x.margin)
        return self.allocations[max(after - 1, 0)]

    def is_host_address(self, address: int) -> bool:
        return self.has_host and 2**32 <= address < 2**48 and address not in ADDRESSES
