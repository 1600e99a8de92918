"""Runs a Kernel's launch in the simulator.

The simulator keeps no log. A thread's access trace comes from running the launch again, on the same
inputs, and watching that thread.
"""

from typing import Any

import numpy as np

from gpuadd import _simulator
from gpuadd._device_model.launch import LaunchArray, SimulatedLaunch
from gpuadd._hardware.configuration import Configuration
from gpuadd._hardware.measuring import Array, bytes_of
from gpuadd._kernels.arguments import Arguments
from gpuadd._kernels.function import Function
from gpuadd._toolchain.parameters import choose


class Simulation(SimulatedLaunch):
    """It works on copies, so an interrupted or refused launch changes nothing of the user's."""

    def __init__(
        self, function: Function, configuration: Configuration, arguments: Arguments
    ) -> None:
        super().__init__(function.name, configuration, function.source, function.variables)
        self.function, self.arguments = function, arguments
        self.inputs = [bytes_of(array).copy() for array in arguments.arrays]
        self._data = bytes(function.data)
        self._tracks_reads = [False] * len(self.inputs)

        results, self._outputs, self._data_after = self._run(watched=-1)
        self._take(results)
        self._writers: list[tuple[bytes | None, bytes | None]] = results["writers"]

    @property
    def integers(self) -> dict[str, int]:
        pairs = zip(self.function.parameters, self.arguments.given, strict=True)
        return {x.name: value for x, value in pairs if x.is_integer}

    def _run(self, watched: int) -> tuple[dict[str, Any], list[Array], bytearray]:
        function, arguments = self.function, self.arguments
        while True:
            copies, data = [array.copy() for array in self.inputs], bytearray(self._data)
            sizes = [array.itemsize for array in arguments.arrays]
            arrays = tuple(zip(copies, sizes, self._tracks_reads, strict=True))
            results = _simulator.simulate(
                *(function.module, function.symbol, *self.configuration),
                *(arguments.values, arrays, data, watched),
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
        self.function.data = self._data_after
        self._outputs = []

    def trace(self, thread: int) -> list[tuple[Any, ...]]:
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

    def argument_for(self, index: int, is_write: bool) -> LaunchArray:
        parameters, array = self.function.parameters, self.arguments.arrays[index]
        positions = [i for i, value in enumerate(self.arguments.values) if value == index]
        position = choose(parameters, positions, is_write)
        return LaunchArray(parameters[position].name, "global", array.nbytes, position, array)
