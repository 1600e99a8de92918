"""Finds a grid that leaves terms out of a sum that it computes, such as a series or an integral.

Such a kernel reads no array, so it misses no byte that could be followed. The evidence is then a
grid that is one block short of its guard, and a kernel that is launched in no other way.
"""

from collections import defaultdict

from gpuadd._device_model.launch import Launch, Shortfall
from gpuadd._device_model.module import Function
from gpuadd._programs.gaps import explain_shortfall, lacks_one_block
from gpuadd._programs.log import Log
from gpuadd._programs.memory import ProgramAllocation
from gpuadd._programs.uses import Use, Uses


class ShortSums:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._short: dict[ProgramAllocation, tuple[Use, Shortfall]] = {}  # by the total
        # For each total, the kernels that add to it. For each of those, its grids and integers.
        self._kernels = defaultdict[ProgramAllocation, set[Function]](set)
        self._launches = defaultdict[Function, set[object]](set)

    def on_launch(self, launch: Launch, uses: Uses) -> None:
        totals = [x for x, use in uses.items() if use.is_atomic]
        for total in totals:
            self._kernels[total].add(launch.function)
            self._launches[launch.function].add((launch.configuration, *launch.integers.values()))
        if not totals or len(totals) < len(uses):
            return
        for x in launch.shortfalls:
            is_on_grid = x.highest >= launch.configuration.block_threads  # and not on threadIdx
            if is_on_grid and lacks_one_block(launch, x):
                self._short[totals[0]] = uses[totals[0]], x

    def finish(self) -> None:
        for total, (use, shortfall) in self._short.items():
            if len(self._kernels[total]) == len(self._launches[use.launch.function]) == 1:
                fact = (
                    f"{use.launch.title} has too few threads, and leaves terms out of {total.name}."
                )
                note, help = explain_shortfall(use.launch, shortfall, "grid")
                self._log.error(use.call, "unwritten", fact, note, help=help, array=total.name)
