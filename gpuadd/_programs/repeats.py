"""Skips a launch that repeats an earlier one on the same memory, as a timing loop's launches do.

A launch is deterministic. So if it has the same kernel, configuration and arguments as an earlier
one, and every byte that it reaches is as it was then, it has the same records and leaves the same
bytes. Comparing and copying those is far quicker than simulating.
"""

import copy
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from gpuadd import _settings
from gpuadd._device_model.launch import Launch
from gpuadd._hardware.measuring import Array
from gpuadd._programs.memory import ProgramAllocation

_MOST_KEPT = 32  # the different launches that are remembered
_MOST_MISSES = 3  # a launch whose memory differs this often in a row is no longer compared
_PIECE_BYTES = 2**19


@dataclass
class _Earlier:
    launch: Launch
    before: list[Array] = field(default_factory=list)  # `_view` before it ran, once it has repeated
    changed: dict[int, Array] = field(default_factory=dict)  # each view that it changed, by index
    misses: int = 0

    @property
    def size(self) -> int:
        return sum(x.size for x in (*self.before, *self.changed.values()))


class Repeats:
    """The latest launches, with copies of their memory that take at most an eighth of the RAM."""

    def __init__(self) -> None:
        self._earlier: dict[Hashable, _Earlier] = {}  # from the oldest to the newest
        self._room = _settings.usable_memory() // 8

    def find(self, launch: Launch) -> Launch | None:
        """Returns an earlier launch that was the same, and started from the same bytes."""
        earlier = self._earlier.get(_key(launch))
        if not (earlier and earlier.before and _is_live(earlier.launch)):
            return None
        is_same = all(map(_is_equal, _view(earlier.launch), earlier.before))
        earlier.misses = 0 if is_same else earlier.misses + 1
        return earlier.launch if is_same else None

    def repeat(self, found: Launch) -> Launch:
        """Writes what a launch from `find` wrote, and returns a new launch with its records."""
        views = _view(found)
        for position, contents in self._earlier[_key(found)].changed.items():
            views[position][:] = contents
        return copy.copy(found)

    def prepare(self, launch: Launch) -> None:
        """Before a launch is simulated, copies the memory that it reached last time."""
        if not (earlier := self._earlier.get(_key(launch))):
            return
        earlier.before, earlier.changed = [], {}
        if earlier.misses < _MOST_MISSES and _is_live(earlier.launch):
            views = _view(earlier.launch)
            size, held = sum(x.size for x in views), sum(x.size for x in self._earlier.values())
            # A launch that uses little of its arrays is quicker to simulate than to compare.
            if size < 2 * earlier.launch.fuel and held + 2 * size < self._room:
                earlier.before = [x.copy() for x in views]

    def remember(self, launch: Launch) -> None:
        """After a launch is simulated, keeps it, with what it has changed since `prepare`."""
        earlier = self._earlier.pop(_key(launch), None) or _Earlier(launch)
        if not launch.has_finished or launch.fault:
            return
        if earlier.before and launch.used == earlier.launch.used:
            pairs = enumerate(zip(_view(launch), earlier.before, strict=True))
            earlier.changed = {i: x.copy() for i, (x, old) in pairs if not _is_equal(x, old)}
        # To put back a whole array could undo what another of the host's threads is writing.
        if launch.used != earlier.launch.used or (earlier.changed and _writes_to_host(launch)):
            earlier.before, earlier.changed, earlier.misses = [], {}, earlier.misses + 1
        earlier.launch, self._earlier[_key(launch)] = launch, earlier
        if len(self._earlier) > _MOST_KEPT:
            del self._earlier[next(iter(self._earlier))]


def _key(launch: Launch) -> Hashable:
    limits = launch.limits.stack_bytes, launch.limits.printf_bytes
    return launch.function, launch.configuration, launch.arguments, limits


def _is_live(launch: Launch) -> bool:
    return not any(launch.memory.allocations[x].freed for x in launch.used)


def _writes_to_host(launch: Launch) -> bool:
    written = (launch.memory.allocations[x] for x, is_written in launch.used.items() if is_written)
    return any(isinstance(x, ProgramAllocation) and x.kind != "device" for x in written)


def _view(launch: Launch) -> list[Array]:
    """Returns views of all the memory that a launch depends on.

    That is the module's variables, and each used allocation's bytes and mask of written bytes.
    """
    views = [launch.function.module.data]
    for x in (launch.memory.allocations[number] for number in sorted(launch.used)):
        views += [x.data, x.data[:0] if x.written is None else x.written.view(np.uint8)]
    return views


def _is_equal(a: Array, b: Array) -> bool:
    """Compares a piece at a time, which stays in the cache and stops at the first difference."""
    starts = range(0, a.size, _PIECE_BYTES)
    pieces = ((a[i : i + _PIECE_BYTES], b[i : i + _PIECE_BYTES]) for i in starts)
    return a.size == b.size and all(np.array_equal(*x) for x in pieces)
