"""Runs a Kernel's launch on the simulated GPU, in place on the user's arrays."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from gpuadd._device_model.device import Device
from gpuadd._device_model.memory import Allocation
from gpuadd._device_model.module import Function
from gpuadd._device_model.replay import Replay
from gpuadd._hardware.configuration import Configuration
from gpuadd._hardware.measuring import Array, bytes_of
from gpuadd._kernels.arguments import Arguments


def _allocation_for(array: Array) -> Allocation:
    """Wraps an array as an allocation. A read-only one is copied: a kernel can cast const away."""
    data = bytes_of(array) if array.flags.writeable else bytes_of(array).copy()
    return Allocation(data=data, dtype=array.dtype, shape=array.shape)


def _overwrite(array: Array, contents: Array) -> None:
    """Writes the contents only if they differ, so that a mapped input file stays untouched."""
    if not np.array_equal(array, contents):
        array[:] = contents


class Simulation:
    """A Kernel's launch. `inputs` is a copy of each array, for replaying it and undoing it."""

    def __init__(
        self, device: Device, function: Function, configuration: Configuration, given: Arguments
    ) -> None:
        self._allocations = [device.memory.add(_allocation_for(x)) for x in given.arrays]
        addresses = [x.address.to_bytes(8, "little") for x in self._allocations]
        arguments = tuple(x if isinstance(x, bytes) else addresses[x] for x in given.values)
        self.launch = device.prepare(function, configuration, arguments)

        self.inputs = [x.data.copy() for x in self._allocations]
        self._data = function.module.data.copy()
        contents = dict(zip(self._allocations, self.inputs, strict=True))
        self.replay = Replay(self.launch, contents, self._data)

    def run(self, counts_writers: bool) -> None:
        self.launch.run(counts_writers=counts_writers)
        if counts_writers:
            self.replay.with_writers = self.launch

    def fill_arrays(self, contents: list[Array]) -> None:
        for allocation, each in zip(self._allocations, contents, strict=True):
            _overwrite(allocation.data, each)

    @contextmanager
    def undone_on_failure(self) -> Iterator[None]:
        """Restores what the launch has written after an exception, such as a GPU's fault.

        If the exception comes while the simulator is running, the simulator undoes the writes
        itself.
        """
        try:
            yield
        except BaseException:
            for allocation, contents in zip(self._allocations, self.inputs, strict=True):
                if self.launch.used.get(allocation.number):
                    _overwrite(allocation.data, contents)
            _overwrite(self.launch.function.module.data, self._data)
            raise
