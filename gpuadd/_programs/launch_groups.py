"""Sorts a program's launches into groups that share one estimate, since an estimate is slow."""

import math
from collections import defaultdict
from collections.abc import Hashable

from gpuadd._device_model.launch import Launch
from gpuadd._device_model.module import Function

_MOST_EXACT = 16  # groups of one kernel
_STEP = 1.1


class LaunchGroups:
    """A group's launches have the same kernel, configuration and counters.

    A kernel's launches may all differ a little, as in a search of a graph. So once a kernel has
    many groups, its further launches share one if their totals are within about a tenth.
    """

    def __init__(self) -> None:
        self._exact = defaultdict[Function, dict[Hashable, int]](dict)

    def find(self, launch: Launch) -> Hashable:
        """Returns a value that stands for the launch's group. Its counters must be known."""
        # The arrays are left out, so that a loop may swap two, or allocate new ones.
        traffic = frozenset((x.site.location, x.site.is_write, *x[1:]) for x in launch.traffic)
        key = launch.configuration, tuple(launch.tallies), traffic
        groups = self._exact[launch.function]
        if key not in groups and len(groups) < _MOST_EXACT:
            groups[key] = len(groups)
        return launch.function, groups[key] if key in groups else _round_totals(launch)


def _round_totals(launch: Launch) -> Hashable:
    totals = (
        launch.configuration.blocks,
        sum(x.instructions for x in launch.tallies),
        sum(x.sectors + x.wavefronts + x.atomics for x in launch.traffic),
    )
    return launch.configuration.block, *(round(math.log(1 + x, _STEP)) for x in totals)
