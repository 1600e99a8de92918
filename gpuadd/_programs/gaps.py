"""The bytes that a launch has missed because its grid is too small, and the words for that."""

from dataclasses import dataclass

import numpy as np

from gpuadd._device_model.launch import Launch, Shortfall
from gpuadd._diagnostics.findings import Finding
from gpuadd._display.tables import format_count
from gpuadd._hardware.measuring import Array
from gpuadd._programs.host import Call
from gpuadd._programs.larger_grid import LargerGrid
from gpuadd._programs.log import Log
from gpuadd._programs.memory import ProgramAllocation
from gpuadd._programs.uses import Use, Uses


@dataclass
class Gap:
    """The bytes of one allocation that a launch should have read or written, and did not."""

    call: Call
    launch: Launch
    allocation: ProgramAllocation
    access: str  # "read" or "written"
    done: Array  # a bool for each byte that the launch did read or write
    missed: Array
    note: str
    help: str
    results: set[ProgramAllocation]  # what the launch changed, until any of that is copied
    finding: Finding | None = None  # an error that later work may yet take back
    host_read: range | None = None  # the bytes of the first missed element that the host has read

    def is_repeat(self, use: Use) -> bool:
        """Whether a launch differs only in its grid, as when one of the two is to warm up."""
        ours, other = self.launch, use.launch
        return other.function is ours.function and other.arguments == ours.arguments

    def is_chunk(self, use: Use) -> bool:
        """Whether a launch does some of the rest, and does not start again."""
        accessed = use.unpack(self.access)
        is_next_turn = (
            use.call.stack == self.call.stack and use.launch.arguments != self.launch.arguments
        )
        return accessed.meets(self.missed) and (is_next_turn or not accessed.meets(self.done))

    def is_read_by(self, use: Use) -> bool:
        reads = any(use.unpack(x).meets(self.missed) for x in ("read", "atomic"))
        return reads and not self.is_repeat(use)

    def was_covered_by(self, use: Use) -> bool:
        """Whether an earlier launch did the rest. One that only set the whole array up did not."""
        # It may have left fewer inputs than the bound allows, as a reduction's first pass does.
        if self.access == "read" and use.changes and not use.unpack("written").meets(self.missed):
            return True
        accessed, is_same = use.unpack(self.access), use.launch.function is self.launch.function
        is_earlier_pass = (is_same and use.reads) or self.is_repeat(use)
        return accessed.meets(self.missed) and (is_earlier_pass or not accessed.meets(self.done))

    def report(self, log: Log, subject: str) -> Finding:
        """`subject` starts the note that says what became of the missed bytes."""
        unit, name = self.allocation.itemsize or 1, self.allocation.name
        noun = "element" if self.allocation.itemsize else "byte"
        count, index = int(np.count_nonzero(self.missed)) // unit, int(self.missed.argmax()) // unit
        fact = (
            f"{self.launch.title} has too few threads, and misses {format_count(count, noun)} of "
            f"{name}, from {noun} {index:,}."
        )
        counts = {"elements": count, "index": index} if self.allocation.itemsize else {}
        notes = self.note, f"{subject} what it missed."
        return log.error(self.call, "unwritten", fact, *notes, help=self.help, array=name, **counts)


def find_gaps(call: Call, launch: Launch, uses: Uses, larger: LargerGrid) -> list[Gap]:
    """Returns what the larger grid writes and the launch did not, or for a reduction, reads."""
    if not larger.mended:
        return []
    words = explain_shortfall(launch, *larger.mended[0])
    is_reduction = larger.partial or any(x.is_atomic for x in uses.values())
    gaps, results = [], {x for x, use in uses.items() if use.changes}
    for access in ("written", "read") if is_reduction else ("written",):
        for x in larger.allocations:
            missed = larger.find_bytes(x, access)
            done = uses[x].unpack(access).spread(x.size) if x in uses else np.zeros_like(missed)
            missed &= ~done
            if access == "read" and x.written is not None:
                missed &= x.written  # the rest of a partly filled array is no input
            if missed.any() and x not in larger.partial:
                gaps.append(Gap(call, launch, x, access, done, missed, *words, results))
        if gaps:
            break
    return gaps


def lacks_one_block(launch: Launch, shortfall: Shortfall) -> bool:
    block = launch.configuration.block["xyz".index(shortfall.axes[-1])]
    return shortfall.limit - 1 - shortfall.highest <= block


def explain_shortfall(launch: Launch, shortfall: Shortfall, part: str) -> tuple[str, str]:
    """Returns a note and the help. `part` is what is too small: the "grid" or the "block"."""
    configuration, axes = launch.configuration, shortfall.axes
    along = f" along {axes}" if len(axes) == 1 and (configuration.rank > 1 or axes != "x") else ""
    note = (
        f"Its index{along} stops at {shortfall.highest:,}, but the guard on "
        f"{launch.source_map.name(shortfall.location)} lets it reach {shortfall.limit - 1:,}."
    )
    if part == "block":
        return note, (
            "That index comes from threadIdx alone. Use blockIdx in it too, or loop in steps of "
            "blockDim."
        )
    if not lacks_one_block(launch, shortfall):
        return note, f"Launch more blocks{along}, or give the kernel a grid-stride loop."
    columns, rows, _ = configuration.grid
    if (axes, rows - columns) in (("x", 1), ("y", -1)) and along:
        help = f"It needs one more block{along}. Is the count rounded down, or are x and y swapped?"
        return note, help
    return note, "Round the number of blocks up: divide n + block - 1 by block."
