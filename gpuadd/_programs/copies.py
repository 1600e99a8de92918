"""Checks a program's copies and memsets, and follows which bytes have been written."""

import re

import numpy as np

from gpuadd._device_model.errors import CallError, Code
from gpuadd._diagnostics.findings import COUNT_BYTES
from gpuadd._hardware.measuring import Array
from gpuadd._programs.dataflow import Dataflow
from gpuadd._programs.host import Call
from gpuadd._programs.host_arrays import HostArray, find_host_array
from gpuadd._programs.log import Log
from gpuadd._programs.lost_pointers import blame_lost_pointer
from gpuadd._programs.memory import ProgramAllocation, ProgramMemory
from gpuadd._programs.regions import Region

_POINTER_BYTES = 8

# cudaMemcpyKind, in order. With the last, CUDA tells the direction from the pointers.
_KINDS = ["HostToHost", "HostToDevice", "DeviceToHost", "DeviceToDevice", "Default"]


class Copier:
    def __init__(self, memory: ProgramMemory, dataflow: Dataflow, log: Log) -> None:
        self._memory, self.dataflow, self._log = memory, dataflow, log
        # The __device__ and __constant__ variables, by the address that the host code uses.
        self.symbols: dict[int, ProgramAllocation] = {}

    def find_region(
        self, call: Call, role: str, address: int, pitch: int, width: int, rows: int, place: bytes
    ) -> Region:
        """Finds what a pointer leads into. `place` is from cudart/host_arrays.c."""
        region = Region(role, address, pitch, width, rows, self._memory.find(address))
        if region.allocation:
            return region
        array = find_host_array(call.host, address, place)
        symbol = self.symbols.get(address - array.offset if array else address)
        return region._replace(host_array=array, symbol=symbol)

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
        moved = min(self._fit_host_array(call, to, source), self._fit_host_array(call, source, to))
        self.dataflow.on_copy(call, to, source)
        self._mark_written(to, source.written)
        return moved

    def fill(self, call: Call, region: Region, value: int) -> None:
        if not (region.width and region.height):
            return
        self._check_bounds(call, region, Code.InvalidValue)
        if not region.allocation:
            raise self._refuse_pointer(call, region, "is given host memory, which is for memset.")
        region.rows(region.allocation.data)[:] = value & 0xFF
        self.dataflow.on_fill(call, region, value)
        self._mark_written(region, None)

    def _report(self, call: Call, region: Region, fact: str, *notes: str, help: str = "") -> None:
        """Logs an error about one end of a copy. The call's name is put before `fact`."""
        access = "read" if region.role == "source" else "write"
        named = region.allocation or region.symbol or region.host_array
        array = named.name if named else None
        fact = f"{call.name} {fact}"
        self._log.error(call, "copy", fact, *notes, help=help, access=access, array=array)

    def _refuse(
        self, call: Call, region: Region, fact: str, note: str = "", code: Code = Code.InvalidValue
    ) -> CallError:
        self._report(call, region, fact, note, f"The call fails with {code}.")
        return CallError(code)

    def _refuse_pointer(self, call: Call, region: Region, fact: str, note: str = "") -> CallError:
        """Refuses a pointer that is not the device's. `fact` is logged if no cause is found."""
        if why := _why_not_a_pointer(call, region):
            self._report(
                call, region, why[0], f"The call fails with {Code.InvalidValue}.", help=why[1]
            )
        elif region.host_array or not blame_lost_pointer(str(call), self._memory, self._log):
            return self._refuse(call, region, fact, note)
        return CallError(Code.InvalidValue)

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
            raise self._refuse_pointer(call, region, f"has a null pointer as its {role}.")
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
            hint = (
                ""
                if region.offset
                else _hint(call, region, allocation.size, allocation.made, region)
            )
            raise self._refuse(call, region, fact, hint)

    def _check_direction(self, call: Call, to: Region, source: Region, kind: str) -> None:
        if kind == "Default":
            # CUDA takes a symbol's name for host memory, so the copy succeeds and does no good.
            for region in (to, source):
                if region.symbol and (why := _why_not_a_pointer(call, region)):
                    self._report(call, region, why[0], help=why[1])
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
            note = (
                f"Either the kind should be cudaMemcpy{sides[0].title()}To{sides[1].title()}, or "
                "the pointers are swapped: the destination comes first, as in an assignment."
            )
            raise self._refuse(call, not_device[0], fact, note)
        if not_device:
            note = "A device pointer must come from cudaMalloc."
            raise self._refuse_pointer(call, not_device[0], fact, note)
        self._report(call, not_host[0], fact, "CUDA does not define what that does.")

    def _check_sizeof(self, call: Call, *ends: Region) -> None:
        found = re.fullmatch(r"sizeof[\s(]+(\w+)[\s)]*", call.argument(2))
        for position, region in enumerate(ends):
            name, array = call.argument(position), region.allocation or region.host_array
            if found and name == found[1] and array and array.size > _POINTER_BYTES:
                fact = (
                    f"{call.name} moves only 8 bytes, since sizeof({name}) is the size of the "
                    "pointer."
                )
                note = f"What it points to has {array.size:,}."
                self._log.advise(call, "copy", fact, note, array=name)

    def _fit_host_array(self, call: Call, region: Region, other: Region) -> tuple[int, int]:
        """Returns the width and height that fit in the host's array, and logs an overrun.

        CUDA cannot see that overrun. Here the copy stops at the end, so that the host's other
        variables are not damaged.
        """
        array, role = region.host_array, region.role
        if array and array.freed:
            freer = array.freed if array.freed.location.line else "the host"
            self._report(call, region, f"has a host array as its {role}, after {freer} freed it.")
            return 0, 0
        if array and _is_pointer_itself(call, array) and region.extent != _POINTER_BYTES:
            fact = (
                f"has &{array.name} as its {role}. That is the 8 bytes of the pointer itself, and "
                f"the copy has {region.extent:,}."
            )
            self._report(call, region, fact, help=f"Pass {array.name}, with no &.")
            return 0, 0
        if not array or region.extent <= (room := array.size - array.offset):
            return region.width, region.height

        start = f", from byte {array.offset:,}" if array.offset else ""
        if array.name:
            lacks = f", {array.name}{start}, but that has only {array.size:,}."
        else:
            lacks = f"{start}, but the host allocated only {array.size:,} there."
        fact = f"needs {region.extent:,} bytes of its {role}{lacks}"
        if array.type.startswith("vector<"):
            help = f"&{array.name} is not the address of its elements: pass {array.name}.data()."
            self._report(call, region, fact, help=help)
            return 0, 0
        if region.width * region.height <= room:
            help = f"If the host's rows lie end to end, its pitch is {region.width:,}."
        else:
            help = "" if array.offset else _hint(call, region, array.size, array.made, other)
        self._report(call, region, fact, help=help)
        if room < region.width:
            return room, 1
        return region.width, (room - region.width) // region.pitch + 1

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


def _hint(call: Call, region: Region, size: int, made: Call | None, sized: Region) -> str:
    """Asks whether `made` was given a count of elements. `sized` may know their type."""
    itemsize = sized.allocation.itemsize if sized.allocation else 0
    factors = (itemsize,) if itemsize else (2, 4, 8) if call.has_sizeof else ()
    if not made or made.has_sizeof or not made.text or region.extent / size not in factors:
        return ""
    return f"Is {size:,} a count of elements? {COUNT_BYTES}"


def _is_pointer_itself(call: Call, array: HostArray) -> bool:
    """Whether the call has &p, where p is a pointer."""
    text = call.text if array.type == "pointer" else None
    return bool(text and re.search(rf"&[\s(]*{array.name}\b", text.statement))


def _why_not_a_pointer(call: Call, region: Region) -> tuple[str, str] | None:
    """Returns the fact and the help, for a variable that is given in place of a device pointer."""
    if region.symbol:
        name, way = region.symbol.name, "From" if region.role == "source" else "To"
        fact = (
            f"has {name} as its {region.role}, but the host's name for a __device__ or "
            "__constant__ variable is not a device pointer."
        )
        other = f"cudaMemcpy{way}Symbol, or " if "Memcpy" in call.function else ""
        return fact, f"Use {other}a pointer from cudaGetSymbolAddress."
    if (array := region.host_array) and _is_pointer_itself(call, array):
        fact = f"has &{array.name} as its {region.role}, which is where the host keeps the pointer."
        return fact, f"Pass {array.name}, with no &."
    return None
