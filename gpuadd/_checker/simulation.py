"""Runs a launch in the simulator, and names what that recorded in the kernel's own terms.

The simulator keeps no log. A thread's story comes from running the launch again, on the same
inputs, and watching that thread.
"""

from typing import Any, NamedTuple

import numpy as np

from gpuadd import _simulator
from gpuadd._checker.arguments import Arguments, Array
from gpuadd._checker.configuration import Configuration
from gpuadd._checker.program import Program
from gpuadd._errors import LaunchError
from gpuadd._seeing.measuring import bytes_of


class Site(NamedTuple):
    line: int  # 0 if it is not known
    allocation: int  # the program's variables, and then the launch's arrays; or -1
    is_write: bool


class Evidence(NamedTuple):
    """A sim_finding of csrc/simulator/simulator.h."""

    cause: str
    site: Site
    thread: int
    element: int
    bytes: int
    other_line: int
    other_thread: int
    threads: int
    elements: int
    lowest: int
    highest: int
    ways: int
    text: str


class Traffic(NamedTuple):
    site: Site
    requests: int
    sectors: int
    bytes: int
    unavoidable_bytes: int


class Memory(NamedTuple):
    """An array that was passed, or a variable of the kernel's."""

    name: str
    space: str
    size: int  # in bytes
    argument: int | None = None
    array: Array | None = None
    is_dynamic: bool = False


class Simulation:
    """It works on copies, so an interrupted or refused launch changes nothing of the user's."""

    def __init__(
        self, program: Program, configuration: Configuration, arguments: Arguments
    ) -> None:
        self.program, self.configuration, self.arguments = program, configuration, arguments
        if configuration.threads > _simulator.MAX_THREADS:
            raise LaunchError(
                f"{self.title} has {configuration.threads:,} threads, and the simulator runs at "
                f"most {_simulator.MAX_THREADS:,}. A smaller launch shows the same mistakes."
            )
        self.inputs = [bytes_of(array).copy() for array in arguments.arrays]
        self._data = bytes(program.description["data"])
        self._tracks_reads = [False] * len(self.inputs)

        results, self._outputs, self._data_after = self._run(watched=-1)
        self.evidence = [Evidence(x[0], Site(*x[1]), *x[2:]) for x in results["findings"]]
        self.traffic = sorted(Traffic(Site(*x[0]), *x[1:]) for x in results["traffic"])
        self.output: str = results["output"]
        self.has_finished: bool = results["finished"]
        self._writers: list[tuple[bytes | None, bytes | None]] = results["writers"]

    @property
    def title(self) -> str:
        return f"{self.program.name}{self.configuration}"

    def _run(self, watched: int) -> tuple[dict[str, Any], list[Array], bytearray]:
        program, arguments = self.program, self.arguments
        while True:
            copies, data = [array.copy() for array in self.inputs], bytearray(self._data)
            sizes = [array.itemsize for array in arguments.arrays]
            arrays = tuple(zip(copies, sizes, self._tracks_reads, strict=True))
            results = _simulator.simulate(
                *(program.module, program.symbol, *self.configuration),
                *(arguments.values, arrays, data, watched),
            )
            if "unsupported" in results:
                name, line = results["unsupported"]
                raise NotImplementedError(
                    f"the simulator does not support {name}, which {program.name} reaches on "
                    f"line {line}:  {program.source.line(line)}"
                )
            if "restart" not in results:
                return results, copies, data
            self._tracks_reads = results["restart"]

    def commit(self, outputs: list[Array] | None = None) -> None:
        """Give the user's arrays their results: the simulator's, unless a GPU's are given."""
        for array, before, after in zip(
            self.arguments.arrays, self.inputs, outputs or self._outputs, strict=True
        ):
            if array.flags.writeable and not np.array_equal(before, after):
                bytes_of(array)[:] = after
        self.program.description["data"] = self._data_after
        self._outputs = []

    def story(self, thread: int) -> list[tuple[Any, ...]]:
        entries: list[tuple[Any, ...]] = self._run(thread)[0]["story"]
        return entries

    def last_writers(self, index: int) -> Array:
        """For each element of one of the arrays, the last thread that wrote it, or -1."""
        return self._per_element(index, 0) - 1

    def writer_counts(self, index: int) -> Array:
        return self._per_element(index, 1) + (self._per_element(index, 0) > 0)

    def is_written(self, index: int) -> bool:
        return self._writers[index][0] is not None

    def _per_element(self, index: int, which: int) -> Array:
        data, shape = self._writers[index][which], self.arguments.arrays[index].shape
        if data is None:
            return np.zeros(shape, np.int64)
        return np.frombuffer(data, np.uint32).astype(np.int64).reshape(shape)

    def array_at(self, site: Site) -> int | None:
        index = site.allocation - len(self.program.description["variables"])
        return index if index >= 0 else None

    def argument_for(self, index: int, is_write: bool) -> Memory:
        """An array that was passed twice is taken to be read first and written last."""
        parameters, array = self.program.parameters, self.arguments.arrays[index]
        positions = [i for i, value in enumerate(self.arguments.values) if value == index]
        writable = [i for i in positions if not parameters[i].is_const]
        position = (writable or positions)[-1] if is_write else positions[0]
        return Memory(parameters[position].name, "global", array.nbytes, position, array)

    def memory_at(self, site: Site) -> Memory | None:
        if site.allocation < 0:
            return None
        if (index := self.array_at(site)) is not None:
            return self.argument_for(index, site.is_write)
        name, space, size, is_dynamic = self.program.variables[site.allocation]
        size = self.configuration.shared_bytes if is_dynamic else size
        return Memory(name or "a local array", space, size, is_dynamic=is_dynamic)
