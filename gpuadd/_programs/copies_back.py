"""Checks what a program copies back from the device, and notices a result that it leaves there."""

import numpy as np

from gpuadd._diagnostics.findings import COUNT_BYTES
from gpuadd._display.tables import format_count
from gpuadd._programs.host import Call
from gpuadd._programs.log import Log
from gpuadd._programs.memory import ProgramAllocation
from gpuadd._programs.regions import Region
from gpuadd._programs.uses import Use, Uses


class CopiesBack:
    def __init__(self, log: Log) -> None:
        self._log = log
        # For each allocation that was copied from: the call and its size while every such copy
        # looks too short, or else None.
        self._short_copies: dict[ProgramAllocation, tuple[Call, int] | None] = {}
        # For each allocation that a launch has changed: that launch's call and title, or None once
        # any result in it has been used.
        self._results: dict[ProgramAllocation, tuple[Call, str] | None] = {}

    def on_launch(self, uses: Uses) -> None:
        changed = {x for x, use in uses.items() if use.changes}
        for allocation, use in uses.items():
            if allocation in changed:
                self._results.setdefault(allocation, (use.call, use.launch.title))
            # To update an array in place is not to use it, unless the launch has another effect.
            is_read = use.reads or use.is_atomic
            has_effect = changed != {allocation} or use.launch.output
            if is_read and has_effect and allocation in self._results:
                self._results[allocation] = None

    def on_copy(
        self, call: Call, to: Region, source: Region, writer: Use | None, is_explained: bool
    ) -> None:
        """`writer` changed the source last. If `is_explained`, its unwritten bytes are reported."""
        allocation = source.allocation
        assert allocation
        if allocation in self._results:
            self._results[allocation] = None
        is_back = source.is_on_device and not to.is_on_device
        short = self._short_copies.setdefault(allocation, (call, source.width * source.height))
        if short and not (is_back and _counts_elements(call, to, source, writer)):
            self._short_copies[allocation] = None
        if is_back and not is_explained:
            self._check_written(call, source, None if source.offset else writer)

    def finish(self, has_succeeded: bool) -> None:
        for allocation, short in self._short_copies.items():
            if short:
                (call, count), name = short, allocation.name
                fact = (
                    f"{call.name} brings back {count:,} bytes for the {count:,} elements of "
                    f"{name}, and nothing fetches the rest."
                )
                self._log.error(call, "copy", fact, help=COUNT_BYTES, array=name, access="read")
        # An error may be why a result is not fetched.
        if has_succeeded and not self._log.has_errors:
            self._report_unused()

    def _report_unused(self) -> None:
        for allocation, unused in self._results.items():
            # A library's own allocation has no call in the source.
            if unused and allocation.kind == "device" and allocation.made.text:
                (call, title), name = unused, allocation.name
                fact = f"{title} writes {name}, and nothing reads that or copies it back."
                help = "If it is a result, fetch it with cudaMemcpyDeviceToHost."
                self._log.advise(call, "unused", fact, help=help, array=name)

    def _check_written(self, call: Call, source: Region, writer: Use | None) -> None:
        allocation, written = source.allocation, source.written
        assert allocation
        itemsize = allocation.itemsize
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
            why = "" if self._log.has_errors else _why_partly(writer)
            self._log.advise(call, "unwritten", fact, note, why, **fields, **counts)


def _why_partly(writer: Use | None) -> str:
    if writer and writer.allocation.itemsize:
        threads, written = writer.launch.configuration.threads, writer.unpack("written")
        if written.size == written.end == threads * writer.allocation.itemsize:
            return f"{writer.launch.title} writes the first {threads:,}, as many as it has threads."
    return "That is harmless if the host does not use them, as with padding or a border."


def _counts_elements(call: Call, to: Region, source: Region, writer: Use | None) -> bool:
    """Whether the copy has as many bytes as there are elements to fetch."""
    allocation, array, size = source.allocation, to.host_array, source.width * source.height
    assert allocation
    if source.offset or (array and array.offset) or call.has_sizeof:
        return False
    # An array that the copy just fills was made for a part, unless its own size is a count too.
    if array and array.size == size and (not array.made or array.made.has_sizeof):
        return False
    itemsize = allocation.itemsize or (array.itemsize if array else 0)
    if not itemsize and array and array.size == allocation.size in (4 * size, 8 * size):
        itemsize = allocation.size // size  # no parameter has the type, as for a struct's member
    if not 1 < itemsize < size:
        return False
    if size * itemsize == allocation.size:
        return allocation.written is None or bool(allocation.written[size:].any())
    return bool(writer and size * itemsize == writer.unpack("written").size)
