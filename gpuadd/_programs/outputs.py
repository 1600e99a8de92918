"""Follows what kernels write to where it is used, and checks each copy back."""

import numpy as np

from gpuadd._diagnostics.findings import COUNT_BYTES
from gpuadd._display.tables import format_count
from gpuadd._programs.host import Call
from gpuadd._programs.log import Log
from gpuadd._programs.memory import ProgramAllocation
from gpuadd._programs.regions import Region


class Outputs:
    def __init__(self, log: Log) -> None:
        self._log = log
        # For each allocation that was copied back: the call and its size if the copy looked too
        # short, or else None.
        self._short_copies: dict[ProgramAllocation, tuple[Call, int] | None] = {}

    def on_copy(self, call: Call, to: Region, source: Region) -> None:
        if source.is_on_device and not to.is_on_device:
            self._check_copy_back(call, source)

    def on_fill(self, call: Call, region: Region, value: int) -> None:
        pass

    def finish(self) -> None:
        for allocation, short in self._short_copies.items():
            if short:
                call, count = short
                name = allocation.name
                fact = (
                    f"{call.name} brings back {count:,} bytes of {name}, which has {count:,} "
                    "elements, and nothing fetches the rest."
                )
                self._log.advise(call, "copy", fact, help=COUNT_BYTES, array=name, access="read")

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
