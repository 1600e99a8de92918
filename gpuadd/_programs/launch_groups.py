"""Sorts a program's launches into groups that share one estimate, since an estimate is slow."""

import math
from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from gpuadd._device_model.launch import Launch
from gpuadd._device_model.module import Function

_MOST_EXACT = 16  # the groups that a kernel may have before launches join ones that are only near
_TOLERANCE = 0.1  # the relative difference within which two totals are near


class _Totals(NamedTuple):
    blocks: int
    block_threads: int
    instructions: int
    accesses: int
    spread: int

    def is_near(self, other: "_Totals") -> bool:
        return all(math.isclose(a, b, rel_tol=_TOLERANCE) for a, b in zip(self, other, strict=True))


class LaunchGroups:
    """A group's launches have the same kernel, configuration and counters.

    A kernel's launches may all differ a little, as in a search of a graph. So once a kernel has
    many groups, a launch joins the first one whose totals are near its own.
    """

    def __init__(self) -> None:
        self._groups = defaultdict[Function, dict[Hashable, _Totals]](dict)

    def find(self, launch: Launch) -> Hashable:
        """Returns a value that stands for the launch's group. Its counters must be known."""
        # The arrays are left out, so that a loop may swap two, or allocate new ones.
        traffic = frozenset((x.site.location, x.site.is_write, *x[1:]) for x in launch.traffic)
        key: Hashable = launch.function, launch.configuration, tuple(launch.tallies), traffic
        groups, totals = self._groups[launch.function], _add_up(launch)
        if key not in groups and len(groups) >= _MOST_EXACT:
            key = next((group for group, x in groups.items() if x.is_near(totals)), key)
        groups.setdefault(key, totals)
        return key


def _add_up(launch: Launch) -> _Totals:
    return _Totals(
        launch.configuration.blocks,
        launch.configuration.block_threads,
        sum(x.instructions for x in launch.tallies),
        sum(x.sectors + x.wavefronts + x.atomics for x in launch.traffic),
        sum(x.spread for x in launch.traffic),
    )
