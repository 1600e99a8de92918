"""Checks a program's copies and memsets, and follows which bytes have been written."""

import re
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from gpuadd._device_model.errors import CallError, Code
from gpuadd._diagnostics.findings import COUNT_BYTES
from gpuadd._display.tables import format_count
from gpuadd._hardware.measuring import Array
from gpuadd._programs.host import Call
from gpuadd._programs.log import Log
from gpuadd._programs.memory import ProgramAllocation, ProgramMemory

_POINTER_BYTES = 8

# cudaMemcpyKind, in order. With the last, CUDA tells the direction from the pointers.
_KINDS = ["HostToHost", "HostToDevice", "DeviceToHost", "DeviceToDevice", "Default"]


class Region(NamedTuple):
    """One end of a copy: `height` rows of `width` bytes, which start `pitch` bytes apart."""

    role: str  # source or destination
    address: int
    pitch: int
    width: int
    height: int
    allocation: ProgramAllocation | None
    heap_size: int = 0  # the size of the host's malloc, if that is known

    @property
    def extent(self) -> int:
        return self.pitch * (self.height - 1) + self.width

    @property
    def offset(self) -> int:
        return self.address - self.allocation.address if self.allocation else 0

    @property
    def is_on_device(self) -> bool:
        return self.allocation is not None and self.allocation.kind == "device"

    @property
    def file_offset(self) -> int:
        """Where it lies in the memory file, or 0 if the host can reach it by its address."""
        if self.allocation and self.is_on_device:
            return self.allocation.file_offset + self.offset
        return 0

    @property
    def written(self) -> Array | None:
        """Whether each of its bytes has been written, or None if all of them have."""
        written = self.allocation.written if self.allocation else None
        return None if written is None else self.rows(written)

    def rows(self, array: Array) -> Array:
        return as_strided(array[self.offset :], (self.height, self.width), (self.pitch, 1))


class Copier:
    def __init__(self, memory: ProgramMemory, log: Log) -> None:
        self._memory, self._log = memory, log
        # For each allocation that was copied back: the call and its size if the copy looked too
        # short, or else None.
        self._short_copies: dict[ProgramAllocation, tuple[Call, int] | None] = {}

    def copy(self, call: Call, to: Region, source: Region, kind: int) -> tuple[int, int]:
        """Checks a copy, and returns the width and height that the program may move."""
        self._check_kind(call, kind)
        if not (to.width and to.height):
            return 0, 0
        for region in (to, source):
            self._check_bounds(call, region)
        self._check_direction(call, to, source, _KINDS[kind])
        if to.extent == _POINTER_BYTES:
            self._check_sizeof(call, to, source)
        if source.is_on_device and not to.is_on_device:
            self._check_copy_back(call, source)
        self._mark_written(to, source.written)
        return min(self._fit_heap(call, region) for region in (to, source))

    def fill(self, call: Call, region: Region, value: int) -> None:
        if not (region.width and region.height):
            return
        self._check_bounds(call, region, Code.InvalidValue)
        if not region.allocation:
            raise self._refuse(call, region, "is given host memory, which is for memset.")
        region.rows(region.allocation.data)[:] = value & 0xFF
        self._mark_written(region, None)

    def finish(self) -> None:
        """Logs each copy back whose size looks like a count of elements.

        That waits for the program's end, since a later copy may fetch the rest.
        """
        for allocation, short in self._short_copies.items():
            if short:
                call, count = short
                name = allocation.name
                fact = (
                    f"{call.name} brings back {count:,} bytes of {name}, which has {count:,} "
                    "elements, and nothing fetches the rest."
                )
                self._log.advise(call, "copy", fact, help=COUNT_BYTES, array=name, access="read")

    def _report(self, call: Call, region: Region, fact: str, *notes: str, help: str = "") -> None:
        """Logs an error about one end of a copy. The call's name is put before `fact`."""
        access = "read" if region.role == "source" else "write"
        array = region.allocation.name if region.allocation else None
        fact = f"{call.name} {fact}"
        self._log.error(call, "copy", fact, *notes, help=help, access=access, array=array)

    def _refuse(
        self, call: Call, region: Region, fact: str, note: str = "", code: Code = Code.InvalidValue
    ) -> CallError:
        self._report(call, region, fact, note, f"The call fails with {code}.")
        return CallError(code)

    def _check_kind(self, call: Call, kind: int) -> None:
        name = _KINDS[kind] if 0 <= kind < len(_KINDS) else None
        if (
            not name
            or ("ToSymbol" in call.function and name.endswith("ToHost"))
            or ("FromSymbol" in call.function and name.startswith("Host"))
        ):
            code = Code.InvalidMemcpyDirection
            direction = f"cudaMemcpy{name}" if name else f"the direction {kind}"
            self._log.error(call, "copy", f"{call.name} cannot take {direction}: it gives {code}.")
            raise CallError(code)

    def _check_bounds(
        self, call: Call, region: Region, code_for_pitch: Code = Code.InvalidPitchValue
    ) -> None:
        allocation, role = region.allocation, region.role
        if region.pitch < region.width:
            fact = (
                f"has rows of {region.width:,} bytes, but its {role}'s pitch is only "
                f"{region.pitch:,}."
            )
            code = code_for_pitch if region.height > 1 else Code.InvalidValue
            raise self._refuse(call, region, fact, "Both are in bytes.", code)
        if not region.address:
            raise self._refuse(call, region, f"has a null pointer as its {role}.")
        if allocation and allocation.freed:
            fact = f"has {allocation.name} as its {role}, after {allocation.freed} freed it."
            raise self._refuse(call, region, fact)
        if allocation and not 0 <= region.offset <= allocation.size - region.extent:
            start = f", from byte {region.offset:,}" if region.offset else ""
            origin = f" from {allocation.made}" if allocation.made.pointer_name else ""
            fact = (
                f"needs {region.extent:,} bytes of its {role}, {allocation.name}{start}, but that "
                f"has {allocation.size:,}{origin}."
            )
            raise self._refuse(call, region, fact, _hint(region, allocation.size))

    def _check_direction(self, call: Call, to: Region, source: Region, kind: str) -> None:
        if kind == "Default":
            return
        ends = (source, kind.startswith("Device")), (to, kind.endswith("Device"))
        # A GPU can reach pinned and managed memory, so those pass for either side.
        not_device = [region for region, is_device in ends if is_device and not region.allocation]
        not_host = [region for region, is_device in ends if not is_device and region.is_on_device]
        if not (not_device or not_host):
            return
        sides = ["device" if region.is_on_device else "host" for region in (source, to)]
        fact = (
            f"is told cudaMemcpy{kind}, but its source is in {sides[0]} memory and its "
            f"destination in {sides[1]} memory."
        )
        if not_device and not_host:
            note = "The destination comes first, as in an assignment."
            raise self._refuse(call, not_device[0], fact, note)
        if not_device:
            note = "A device pointer must come from cudaMalloc."
            raise self._refuse(call, not_device[0], fact, note)
        self._report(call, not_host[0], fact, "CUDA does not define what that does.")

    def _check_sizeof(self, call: Call, *ends: Region) -> None:
        found = re.match(r"\w+\s*\(\s*(\w+),\s*(\w+),\s*sizeof[\s(]+(\w+)[\s)]*,", call.text)
        if not found:
            return
        for name, region in zip(found.group(1, 2), ends, strict=True):
            size = region.allocation.size if region.allocation else region.heap_size
            if name == found[3] and size > _POINTER_BYTES:
                fact = (
                    f"{call.name} moves only 8 bytes, since sizeof({name}) is the size of the "
                    "pointer."
                )
                note = f"What it points to has {size:,}."
                self._log.advise(call, "copy", fact, note, array=name)

    def _fit_heap(self, call: Call, region: Region) -> tuple[int, int]:
        """Returns the width and height that fit in the host's malloc, and logs an overrun.

        CUDA cannot see that overrun. Here the copy stops at the end, so that the heap is not
        damaged.
        """
        size = region.heap_size
        if not size or region.extent <= size:
            return region.width, region.height
        fact = (
            f"needs {region.extent:,} bytes of its {region.role}, but the host allocated only "
            f"{size:,} there."
        )
        self._report(call, region, fact, help=_hint(region, size))
        if size < region.width:
            return size, 1
        return region.width, (size - region.width) // region.pitch + 1

    def _check_copy_back(self, call: Call, source: Region) -> None:
        allocation, written = source.allocation, source.written
        assert allocation
        itemsize = allocation.itemsize
        is_short = itemsize > 1 and source.extent * itemsize == allocation.size
        if is_short and not source.offset and not call.has_sizeof:
            self._short_copies.setdefault(allocation, (call, source.extent))
        else:
            self._short_copies[allocation] = None
        if written is None or written.all():
            return

        # Like the simulator, this counts an element as written if its first byte is.
        unit = itemsize if itemsize and source.width % itemsize == 0 else 1
        firsts = written[:, ::unit]
        missing = firsts.size - int(np.count_nonzero(firsts))
        if not missing:
            return
        row, column = divmod(int(firsts.argmin()), firsts.shape[1])
        index = (source.offset + row * source.pitch) // unit + column
        noun, name = "element" if unit == itemsize else "byte", allocation.name
        fields = {"access": "read", "array": name}
        counts = {"elements": missing, "index": index} if unit == itemsize else {}
        if missing == firsts.size:
            fact = (
                f"{call.name} brings back {format_count(missing, noun)} of {name}, which no "
                "kernel, copy or cudaMemset has written."
            )
            self._log.error(call, "unwritten", fact, **fields, **counts)
        else:
            fact = (
                f"{call.name} brings back {format_count(firsts.size, noun)} of {name}, and "
                f"nothing has written {missing:,} of them."
            )
            note = f"The first is {noun} {index:,}."
            help = "Unless they are padding, check that the grid covers the whole array."
            self._log.advise(call, "unwritten", fact, note, help=help, **fields, **counts)

    def _mark_written(self, region: Region, state: Array | None) -> None:
        """Marks a region's bytes as written, or gives them the `state` of a copy's source."""
        allocation = region.allocation
        if not allocation or not region.is_on_device or allocation.is_variable:
            return
        if state is None and region.width * region.height == allocation.size:
            allocation.written = None
        elif allocation.written is None and state is not None:
            allocation.written = np.ones(allocation.size, bool)
        if allocation.written is not None:
            region.rows(allocation.written)[:] = True if state is None else state
        self._memory.update(allocation)


def _hint(region: Region, size: int) -> str:
    looks_like_a_count = not region.offset and region.extent in (2 * size, 4 * size, 8 * size)
    if not looks_like_a_count or (region.allocation and region.allocation.made.has_sizeof):
        return ""
    return f"Is {size:,} a count of elements? {COUNT_BYTES}"
