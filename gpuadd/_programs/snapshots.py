"""For profile=True: keeps the memory that each launch started from, so that it can be replayed."""

import numpy as np

from gpuadd import _settings
from gpuadd._device_model.launch import Launch
from gpuadd._device_model.replay import Replay
from gpuadd._hardware.measuring import Array


class Snapshots:
    """The copies of a program's memory from which its launches can be replayed.

    Launches share one copy of an array for as long as it does not change.

    The copies take at most a quarter of the machine's memory. Later launches get no replay.
    """

    def __init__(self) -> None:
        self._latest: dict[object, Array] = {}  # by allocation or module
        self._room = _settings.usable_memory() // 4

    def run(self, launch: Launch, deadline: float) -> Replay | None:
        """Runs a launch, and returns its replay if there is room for that."""
        module, allocations = launch.function.module, launch.memory.allocations
        if self._room < 0:
            launch.run(deadline=deadline, maps_accesses=True)
            return None
        data = self._keep(module, module.data)
        launch.run(deadline=deadline, maps_accesses=True, keeps_originals=True)

        # An allocation that the launch did not write still has its earlier bytes.
        contents = {
            x: data[module.variables[x.variable].offset :][: x.size] for x in module.allocations
        }
        for x in {*launch.passed.values(), *(allocations[n] for n in launch.used)} - {*contents}:
            earlier = launch.originals.pop(x.number, x.data)
            contents[x] = self._keep(x, np.frombuffer(earlier, np.uint8))
        return Replay(launch, contents, data) if self._room >= 0 else None

    def _keep(self, owner: object, contents: Array) -> Array:
        if owner not in self._latest or not np.array_equal(self._latest[owner], contents):
            self._latest[owner] = contents.copy()
            self._room -= contents.size
        return self._latest[owner]
