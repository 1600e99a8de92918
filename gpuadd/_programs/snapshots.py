"""Keeps the memory that a launch started from, so that the launch can be replayed."""

import copy
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gpuadd import _settings
from gpuadd._device_model.launch import Launch
from gpuadd._device_model.memory import Allocation
from gpuadd._device_model.replay import Replay
from gpuadd._hardware.measuring import Array


class Snapshot(NamedTuple):
    """What a launch started from. It views the live memory wherever the launch changed none."""

    contents: dict[Allocation, Array]  # of each allocation that it reached or was passed
    data: Array  # the module's variables


def run_with_snapshot(
    launch: Launch, is_wanted: Callable[[], bool], **limits: float
) -> Snapshot | None:
    """Runs the launch, and returns its snapshot if that is wanted.

    A snapshot copies the whole of each allocation that the launch wrote, which may take far longer
    than the launch. So `is_wanted` is asked at the end, when it can look at the launch's counters.
    """
    module, allocations = launch.function.module, launch.memory.allocations
    data = module.data.copy()
    launch.run(None, is_wanted, maps_accesses=True, **limits)
    if not is_wanted():
        return None
    contents = {
        x: np.frombuffer(launch.originals.pop(x.number, x.data), np.uint8)
        for x in {*launch.passed.values(), *(allocations[n] for n in launch.used)}
    }
    return Snapshot(contents | _view_variables(launch, data), data)


def _view_variables(launch: Launch, data: Array) -> dict[Allocation, Array]:
    module = launch.function.module
    return {x: module.view_variable(x, data) for x in module.allocations}


class Snapshots:
    """For profile=True: the lasting copies from which a program's launches can be replayed.

    Launches share one copy of an array for as long as it does not change. The copies take at most
    a quarter of the machine's memory, and later launches get no replay.
    """

    def __init__(self) -> None:
        self._latest: dict[object, Array] = {}  # by allocation or module
        self._room = _settings.usable_memory() // 4

    @property
    def is_full(self) -> bool:
        return self._room < 0

    def keep(self, launch: Launch, snapshot: Snapshot) -> Replay:
        data = self._copy(launch.function.module, snapshot.data)
        variables = _view_variables(launch, data)
        others = {x: self._copy(x, y) for x, y in snapshot.contents.items() if x not in variables}
        replay = Replay(launch, variables | others, data)
        if launch.function.shared_memory_limit:  # the program may yet lower it, or reset the device
            replay.function = copy.copy(launch.function)
        return replay

    def _copy(self, owner: object, contents: Array) -> Array:
        if owner not in self._latest or not np.array_equal(self._latest[owner], contents):
            self._latest[owner] = contents.copy()
            self._room -= contents.size
        return self._latest[owner]
