"""Works out what a launch would have done, if its grid had reached the kernel's own bounds.

The launch is replayed on a copy of the memory, with twice the blocks each time, until more blocks
do nothing more. That holds for any way of indexing. If the larger grid overruns an array or races,
the comparison that it fell short of was no bound, and the grid is right as it is. An index that is
only threadIdx needs larger blocks, so those are tried next.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gpuadd._device_model.launch import Footprint, Launch, Shortfall
from gpuadd._device_model.replay import Replay
from gpuadd._hardware.configuration import Configuration
from gpuadd._hardware.measuring import Array
from gpuadd._programs.memory import ProgramAllocation
from gpuadd._programs.uses import Use, Uses, unpack

_Footprints = dict[int, Footprint]  # by the allocation's address

_MOST_THREADS = 2**28
_MOST_BLOCK_THREADS = 1024


def _holds_partial_results(use: Use) -> bool:
    """Whether the launch writes a value for each block, where its guard is on threads."""
    blocks = use.launch.configuration.blocks
    is_on_threads = all(x.highest >= 2 * blocks for x in use.launch.shortfalls)
    return is_on_threads and 0 < use.unpack("written").size <= blocks * (
        use.allocation.itemsize or 8
    )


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
        self._configuration = launch.configuration
        self._footprints = {x.address: use.footprint for x, use in uses.items()}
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
        for part in "grid", "block":
            configuration, footprints = self._configuration, self._footprints
            if part == "block" and self._spaces_blocks_by_size(axis):
                break
            if part == "block" and shortfall.limit > _MOST_BLOCK_THREADS:
                self._beyond_blocks = shortfall
                return part
            while launch := self._replay(larger := _double(configuration, part, axis)):
                if shortfall in launch.shortfalls:  # the index does not depend on that part
                    break
                if self._goes_wrong(launch):
                    return None
                if _count_bytes(grown := _by_address(launch)) <= _count_bytes(footprints):
                    break
                configuration, footprints = larger, grown
            if configuration != self._configuration:
                self._configuration, self._footprints = configuration, footprints
                return part
            if not launch or shortfall not in launch.shortfalls:
                break
        return None

    def _spaces_blocks_by_size(self, axis: int) -> bool:
        """Whether the kernel uses blockDim, so that larger blocks would start in other places."""
        function = self._launch.function
        code = function.module.ptx.partition(f".entry {function.symbol}(")[2].partition("\n}")[0]
        return self._configuration.grid[axis] > 1 and f"%ntid.{'xyz'[axis]}" in code

    def _replay(self, configuration: Configuration) -> Launch | None:
        """Returns None for a launch that the simulator cannot run."""
        given = self._launch
        if (
            configuration.block_threads > _MOST_BLOCK_THREADS
            or configuration.threads > _MOST_THREADS
        ):
            return None
        launch = Launch(
            given.function,
            configuration,
            given.arguments,
            given.memory,
            given.count_resident_blocks,
        )
        replay = Replay(launch, {x: x.data for x in self.allocations}, given.function.module.data)
        try:
            return replay._run(maps_accesses=True, deadline=self._deadline)
        except NotImplementedError:  # only the added threads reach that instruction
            return None

    def _goes_wrong(self, launch: Launch) -> bool:
        """An array of partial results is only as long as the grid, so it may be overrun."""
        partial = {x.address for x in self.partial}
        addresses = _addresses(launch)
        sites = (x.site for x in launch.violations if x.cause in ("OUT_OF_BOUNDS", "RACE"))
        is_stopped = launch.fault is not None or not launch.has_finished
        return is_stopped or any(addresses.get(x.array) not in partial for x in sites)

    def find_bytes(self, allocation: ProgramAllocation, access: str) -> Array:
        """Returns whether the larger grid has "read", or "written", each byte of an allocation."""
        footprint = self._footprints.get(allocation.address, Footprint(0, None, None, None))
        mask = unpack(footprint, access, allocation.size).spread(allocation.size)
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


def _by_address(launch: Launch) -> _Footprints:
    addresses = _addresses(launch)
    return {addresses[i]: x for i, x in launch.footprints.items() if i in addresses}


def _count_bytes(footprints: _Footprints) -> int:
    bitmaps = (x for _, *three in footprints.values() for x in three if x is not None)
    return sum(int(np.count_nonzero(np.unpackbits(x))) for x in bitmaps)
