"""Finds a kernel and a copy that disagree about the rows of an array from cudaMallocPitch.

Its rows are padded, so they start a pitch apart. If a kernel and a copy use as many bytes, and only
one of them leaves gaps, the other has ignored the pitch.
"""

import dataclasses

import numpy as np

from gpuadd._diagnostics.findings import Finding
from gpuadd._programs.host import Call
from gpuadd._programs.log import Log
from gpuadd._programs.memory import ProgramAllocation
from gpuadd._programs.regions import Region
from gpuadd._programs.uses import Bytes, Use

_FIND_A_ROW = "Row r starts at (char *)pointer + r * pitch."
_PITCH_UNIT = 512  # cudaMallocPitch rounds a row up to a multiple of this


class Pitches:
    """Each method that returns a bool says whether it has logged an error."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._copies_in: dict[ProgramAllocation, tuple[Call, Region]] = {}

    def on_write(self, call: Call, region: Region) -> None:
        if region.allocation and _is_pitched(region):
            self._copies_in[region.allocation] = call, region

    def on_use(self, use: Use) -> bool:
        copy = self._copies_in.pop(use.allocation, None)
        return bool(copy and self._compare(*copy, use, use.unpack("read"), "read"))

    def on_read(self, call: Call, region: Region, writer: Use | None) -> bool:
        if not (writer and _is_pitched(region)):
            return False
        return self._compare(call, region, writer, writer.unpack("written"), "write")

    def _compare(self, call: Call, region: Region, use: Use, used: Bytes, access: str) -> bool:
        size, name, title = region.width * region.height, use.allocation.name, use.launch.title
        if not used.size or region.extent == used.end:
            return False
        fields = {"access": access, "array": name}
        if region.extent > size:
            # The kernel may leave out a border, so its last byte need only be in the last rows.
            in_padding = (np.flatnonzero(used.mask) + used.start) % region.pitch >= region.width
            if not (in_padding.any() and size - 2 * region.width < used.end <= size):
                return False
            fact = (
                f"{title} {access}s {name} as rows that are {region.width:,} bytes apart, but its "
                f"pitch is {region.pitch:,}."
            )
            self._log.error(use.call, "pitch", fact, help=_FIND_A_ROW, **fields)
            return True
        if used.size != size or not used.mask[0] or used.start or used.end == size:
            return False
        fact = (
            f"{call.name} takes the rows of {name} to lie end to end, but {title} {access}s them a "
            "pitch apart."
        )
        how = "Give it" if "2D" in call.name else "Use a 2D call, such as cudaMemcpy2D, with"
        self._log.error(call, "pitch", fact, help=f"{how} the pitch of {name}.", **fields)
        return True


def explain_overrun(finding: Finding, use: Use) -> Finding:
    """Adds the cause to an overrun, if the kernel has taken a pitch for a count of elements."""
    allocation, used = use.allocation, use.unpack("written" if use.changes else "read")
    if allocation.made.function == "cudaMallocPitch" and allocation.itemsize > 1:
        rows = np.flatnonzero(np.diff(used.mask, prepend=False))[::2]  # where each one starts
        pitch = int(rows[1] - rows[0]) // allocation.itemsize if rows.size > 1 else 0
        if pitch and pitch % _PITCH_UNIT == 0 and pitch in use.launch.integers.values():
            help = f"The pitch, {pitch:,}, is in bytes and not in elements. {_FIND_A_ROW}"
            return dataclasses.replace(finding, help=help)
    return finding


def _is_pitched(region: Region) -> bool:
    allocation = region.allocation
    return bool(allocation and allocation.made.function == "cudaMallocPitch" and not region.offset)
