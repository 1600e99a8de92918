"""Runs a launch again, to learn what its first run did not record.

The simulator keeps no log, and by default it does not count each element's writers, since both
would slow every launch. But a launch is deterministic. So a Replay keeps a snapshot of the memory
from before the launch, and runs the launch again on that when a picture or a trace is asked for.
"""

import dataclasses
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from gpuadd._device_model.launch import Blocks, Launch, Sample, TimedGPU
from gpuadd._device_model.memory import Allocation, Memory
from gpuadd._hardware.measuring import Array


class Replay:
    """A launch, with a snapshot of the memory that it started from.

    It refers to no live memory, so it outlasts the program that made the launch.

    `contents` has the earlier bytes of each allocation that the launch reaches or is passed, and
    `data` those of the module's variables. Neither may change afterwards. A sample stops when
    time.monotonic() passes `deadline`.
    """

    def __init__(
        self,
        launch: Launch,
        contents: Mapping[Allocation, Array],
        data: Array,
        deadline: float = math.inf,
    ) -> None:
        self.function, self.configuration = launch.function, launch.configuration
        self._arguments, self.limits = launch.arguments, launch.limits
        self._memory_bytes, self._deadline = launch.memory.live_bytes, deadline
        self.variables = data
        self.busiest_block = launch.busiest_block
        named = _name_apart(launch, sorted(contents, key=lambda x: x.address))
        self._allocations = [_frozen(x, name, contents[x]) for x, name in named]

    def _prepare(self) -> tuple[Launch, Array]:
        """Returns the launch on a copy of the snapshot, and a copy of the module's variables."""
        memory, data = Memory[Allocation](), self.variables.copy()
        module = self.function.module
        for x in self._allocations:
            contents = x.data.copy() if x.variable < 0 else module.view_variable(x, data)
            memory.add_at_its_address(dataclasses.replace(x, data=contents))
        launch = Launch(self.function, self.configuration, self._arguments, memory, self.limits)
        return launch, data

    @property
    def contents(self) -> list[Array]:
        """Each allocation's bytes before the launch, in the order of a replayed launch's memory."""
        return [x.data for x in self._allocations]

    def run_and_keep(self, **options: Any) -> Launch:
        """Runs the launch on a copy of the snapshot. `options` are those of Launch.run."""
        launch, data = self._prepare()
        launch.run(data, memory_bytes=self._memory_bytes, **options)
        return launch

    def run(self, **options: Any) -> Launch:
        """As `run_and_keep`, but frees the copy of the memory afterwards."""
        launch = self.run_and_keep(**options)
        launch.memory.drop_contents()
        return launch

    def sample(self, blocks: Blocks, gpu: TimedGPU) -> Sample:
        """Runs some of the blocks on a copy of the snapshot, as Launch.sample does."""
        launch, data = self._prepare()
        return launch.sample(
            blocks, gpu, data, memory_bytes=self._memory_bytes, deadline=self._deadline
        )

    @cached_property
    def with_writers(self) -> Launch:
        """The launch, run again with each element's writers counted.

        If the first run counted them already, the caller assigns that launch here instead.
        """
        return self.run(counts_writers=True)

    def watching(self, thread: int) -> Launch:
        """The launch, with the trace of one thread's accesses."""
        return self.run(watched=thread)


def _name_apart(launch: Launch, allocations: list[Allocation]) -> Iterator[tuple[Allocation, str]]:
    """Yields each allocation with a unique name. A repeated name gets a number, as in h[i]#2."""
    names = [x.name for x in allocations]
    parameters = {launch.function.parameters[i].name: x for i, x in launch.passed.items()}
    counts, seen = Counter(names), Counter[str]()
    for allocation, name in zip(allocations, names, strict=True):
        seen[name] += 1
        is_shared = counts[name] > 1 or parameters.get(name, allocation) is not allocation
        yield allocation, f"{name}#{seen[name]}" if is_shared else name


def _frozen(allocation: Allocation, name: str, contents: Array) -> Allocation:
    """Returns a copy of an allocation with those contents, and no reference to the program."""
    kept = "dtype", "shape", "record_bytes", "is_variable", "variable", "address", "margin"
    fields = {field: getattr(allocation, field) for field in kept}
    return Allocation(data=contents, label=name, **fields)
