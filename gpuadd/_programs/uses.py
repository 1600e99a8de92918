"""The bytes of each allocation that a launch has used."""

from typing import NamedTuple

import numpy as np

from gpuadd._device_model.launch import Footprint, Launch
from gpuadd._device_model.memory import Allocation
from gpuadd._hardware.measuring import Array
from gpuadd._programs.host import Call
from gpuadd._programs.memory import ProgramAllocation


class Bytes(NamedTuple):
    """Some of an allocation's bytes. `mask` has a bool for each byte from `start` on."""

    start: int
    mask: Array

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.mask))

    @property
    def end(self) -> int:
        """The offset just past the last of them, or 0 if there are none."""
        return self.start + self.mask.size - int(self.mask[::-1].argmax()) if self.mask.size else 0

    def window(self, whole: Array) -> Array:
        """Returns the part that `mask` stands for, of an array with an item for each byte."""
        return whole[self.start :][: self.mask.size]

    def meets(self, whole: Array) -> bool:
        return bool((self.window(whole) & self.mask).any())

    def remove_from(self, whole: Array) -> None:
        self.window(whole)[self.mask] = False

    def spread(self, size: int) -> Array:
        """Returns a bool for each byte of the allocation."""
        whole = np.zeros(size, bool)
        self.window(whole)[:] = self.mask
        return whole


class Use(NamedTuple):
    """What one launch did with one allocation. An atomic counts as neither a read nor a write."""

    call: Call
    launch: Launch
    allocation: ProgramAllocation
    footprint: Footprint

    @property
    def reads(self) -> bool:
        return self.footprint.read is not None

    @property
    def is_atomic(self) -> bool:
        return self.footprint.atomic is not None

    @property
    def changes(self) -> bool:
        return self.footprint.written is not None or self.is_atomic

    def unpack(self, access: str) -> Bytes:
        """Returns the bytes that were "read", "written" or "atomic"."""
        start, bitmap = self.footprint.start, getattr(self.footprint, access)
        if bitmap is None:
            return Bytes(0, np.zeros(0, bool))
        bits = np.unpackbits(bitmap, bitorder="little")
        return Bytes(start, bits[: self.allocation.size - start].view(bool))


Uses = dict[ProgramAllocation, Use]


def find_uses(call: Call, launch: Launch) -> Uses:
    """A variable that is declared inside a kernel has no allocation, and is left out."""
    arrays = ((find_allocation(launch, i), x) for i, x in sorted(launch.footprints.items()))
    return {x: Use(call, launch, x, used) for x, used in arrays if isinstance(x, ProgramAllocation)}


def find_allocation(launch: Launch, index: int) -> Allocation | None:
    """Returns the allocation that an array's index in the launch stands for, if it has one."""
    module = launch.function.module
    if index >= len(module.variables):
        return launch.memory.allocations[index - len(module.variables)]
    return next((x for x in module.allocations if x.variable == index), None)
