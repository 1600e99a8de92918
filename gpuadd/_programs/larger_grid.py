"""Works out what a launch would have done, if its grid had reached the kernel's own bounds.

The launch is replayed on a copy of the memory, with twice the blocks each time, until more blocks
do nothing more. That holds for any way of indexing. If the larger grid overruns an array or races,
the comparison that it fell short of was no bound, and the grid is right as it is. An index that is
only threadIdx needs larger blocks, so for that the blocks are doubled.
"""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpuadd._device_model.launch import Launch, Shortfall
from gpuadd._device_model.replay import Replay
from gpuadd._hardware.configuration import Configuration
from gpuadd._hardware.indexing import WARP_THREADS
from gpuadd._hardware.measuring import Array
from gpuadd._programs.kernels import read_entry
from gpuadd._programs.memory import ProgramAllocation
from gpuadd._programs.uses import Use, Uses
from gpuadd._programs.watchpoints import unpack_bits
from gpuadd._simulator import MAX_THREADS

# A bit for each byte that was used, by the allocation's address and the kind of access.
_Bitmaps = dict[tuple[int, str], int]

_MOST_BLOCK_THREADS = 1024
_MANY_BLOCKS = 4096  # enough to show how a kernel indexes
# Blocks that a kernel was not written for may wait for ever. So each replay has a time limit, which
# is a few times what its threads should take.
_LEAST_SECONDS, _SECONDS_PER_FUEL = 0.5, 2e-8


def _holds_partial_results(use: Use) -> bool:
    """Whether the launch writes a value for each block, where its guard is on threads."""
    blocks, itemsize = use.launch.configuration.blocks, use.allocation.itemsize or 8
    is_on_threads = all(x.highest >= 2 * blocks for x in use.launch.shortfalls)
    return is_on_threads and 0 < use.unpack("written").size <= blocks * itemsize


class LargerGrid:
    def __init__(self, launch: Launch, uses: Uses, deadline: float) -> None:
        self._launch, self._deadline = launch, deadline
        # More blocks may reach more of the arrays that one line allocated, such as a matrix's rows.
        stacks = {x.made.stack for x in uses}
        self.allocations = [
            x
            for x in launch.memory.allocations
            if isinstance(x, ProgramAllocation) and not x.freed
            if x.made.stack in stacks or x in launch.passed.values()
        ]
        self.partial = {x for x, use in uses.items() if _holds_partial_results(use)}
        self._partial_addresses = {x.address for x in self.partial}
        self._configuration = launch.configuration
        self._bitmaps = self._add_footprints({}, launch)
        self._beyond_blocks: Shortfall | None = None
        self.mended = list(self._grow())

    def _grow(self) -> Iterator[tuple[Shortfall, str]]:
        """Yields each shortfall that a larger "grid" or a larger "block" mends, with that word."""
        for axis, name in enumerate("xyz"):
            for shortfall in sorted(self._launch.shortfalls, key=lambda x: -x.limit):
                if name in shortfall.axes and (part := self._mend(axis, shortfall)):
                    yield shortfall, part
                    break

    def _mend(self, axis: int, shortfall: Shortfall) -> str | None:
        part = "grid" if self._depends_on_block_index(axis, shortfall) else "block"
        if part == "block" and self._spaces_blocks_by_size(axis):
            return None
        if part == "block" and shortfall.limit > _MOST_BLOCK_THREADS:
            self._beyond_blocks = shortfall
            return part
        configuration, bitmaps = self._configuration, self._bitmaps
        while launch := self._replay(larger := _double(configuration, part, axis)):
            if self._goes_wrong(launch):
                return None
            if (grown := self._add_footprints(bitmaps, launch)) == bitmaps:
                break
            if configuration.blocks < _MANY_BLOCKS <= larger.blocks:
                larger = self._merge_blocks(launch)
            configuration, bitmaps = larger, grown
        has_grown = bitmaps != self._bitmaps
        self._configuration, self._bitmaps = configuration, bitmaps
        return part if has_grown else None

    def _merge_blocks(self, launch: Launch) -> Configuration:
        """Returns the launch's threads in blocks that fill a warp, if they then use the same bytes.

        A block of one thread takes as long to simulate as a whole warp does. So a warm-up of
        <<<1, 1>>> would otherwise cost many times as much as the real launch.
        """
        given = launch.configuration
        is_vector = given.rank == 1 and all(x.axes == "x" for x in self._launch.shortfalls)
        if not is_vector or given.block_threads >= WARP_THREADS or given.blocks % WARP_THREADS:
            return given
        merged = given._replace(
            grid=(given.blocks // WARP_THREADS, 1, 1),
            block=(given.block_threads * WARP_THREADS, 1, 1),
        )
        if not (other := self._replay(merged)) or self._goes_wrong(other):
            return given
        is_same = self._add_footprints({}, other) == self._add_footprints({}, launch)
        return merged if is_same else given

    def _depends_on_block_index(self, axis: int, shortfall: Shortfall) -> bool:
        """Whether a grid of one block, or of two if it has one, falls short in another way."""
        given = self._launch.configuration
        probe = given._replace(grid=(1, 1, 1))
        launch = self._replay(_double(probe, "grid", axis) if given.grid[axis] == 1 else probe)
        return not launch or shortfall not in launch.shortfalls

    def _spaces_blocks_by_size(self, axis: int) -> bool:
        """Whether the kernel uses blockDim, so that larger blocks would start in other places."""
        code = read_entry(self._launch.function)
        return self._configuration.grid[axis] > 1 and f"%ntid.{'xyz'[axis]}" in code

    def _replay(self, configuration: Configuration) -> Launch | None:
        """Returns None for a launch that the simulator cannot run."""
        given = self._launch
        if configuration.block_threads > _MOST_BLOCK_THREADS or configuration.threads > MAX_THREADS:
            return None
        launch = Launch(given.function, configuration, given.arguments, given.memory, given.limits)
        replay = Replay(launch, {x: x.data for x in self.allocations}, given.function.module.data)
        fuel = given.fuel * configuration.threads / given.configuration.threads
        deadline = min(self._deadline, time.monotonic() + _LEAST_SECONDS + _SECONDS_PER_FUEL * fuel)
        try:
            return replay.run(maps_accesses=True, deadline=deadline)
        except NotImplementedError:  # only the added threads reach that instruction
            return None

    def _goes_wrong(self, launch: Launch) -> bool:
        """An array of partial results is only as long as the grid, so it may be overrun."""
        if launch.fault or not launch.has_finished:
            return True
        addresses = _addresses(launch)
        sites = (x.site for x in launch.violations if x.cause in ("OUT_OF_BOUNDS", "RACE"))
        return any(addresses.get(x.array) not in self._partial_addresses for x in sites)

    def _add_footprints(self, bitmaps: _Bitmaps, launch: Launch) -> _Bitmaps:
        """A replay starts from the launch's results, so it may skip what the launch has done.

        Partial results are left out, since each further block would add one.
        """
        addresses, added = _addresses(launch), dict(bitmaps)
        for index, footprint in launch.footprints.items():
            if (address := addresses.get(index)) and address not in self._partial_addresses:
                for access in "read", "written", "atomic":
                    if (bitmap := getattr(footprint, access)) is not None:
                        bits = int.from_bytes(bitmap, "little") << footprint.start
                        added[address, access] = bits | added.get((address, access), 0)
        return added

    def find_bytes(self, allocation: ProgramAllocation, access: str) -> Array:
        """Returns whether the larger grid has "read", or "written", each byte of an allocation."""
        bits = self._bitmaps.get((allocation.address, access), 0)
        mask = unpack_bits(bits, allocation.size)
        if shortfall := self._beyond_blocks:
            # No block is large enough to replay. So each run of an element for each thread is
            # taken to go on up to the limit.
            edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
            for start, end in edges.reshape(-1, 2):
                if end - start == (shortfall.highest + 1) * allocation.itemsize:
                    mask[start : start + shortfall.limit * allocation.itemsize] = True
        return mask


def _double(configuration: Configuration, part: str, axis: int) -> Configuration:
    dims = [2 * x if i == axis else x for i, x in enumerate(getattr(configuration, part))]
    doubled: dict[str, Any] = {part: tuple(dims)}
    return configuration._replace(**doubled)


def _addresses(launch: Launch) -> dict[int, int]:
    """Returns each allocation's address by its index, which differs in a replay."""
    first = len(launch.function.module.variables)
    allocations = launch.memory.allocations
    return {x.variable if x.variable >= 0 else first + x.number: x.address for x in allocations}
