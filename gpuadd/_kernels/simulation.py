"""Runs a Kernel's launch on the simulated GPU, in place on the user's arrays."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from gpuadd._device_model.device import Device
from gpuadd._device_model.launch import Launch
from gpuadd._device_model.memory import Allocation
from gpuadd._device_model.module import Function
from gpuadd._device_model.replay import Replay
from gpuadd._hardware.configuration import Configuration
from gpuadd._hardware.measuring import Array, bytes_of
from gpuadd._kernels.arguments import Arguments


def _allocation_for(array: Array, name: str) -> Allocation:
    """Wraps an array as an allocation. A read-only one is copied: a kernel can cast const away."""
    data = bytes_of(array) if array.flags.writeable else bytes_of(array).copy()
    if array.dtype.names is not None:
        return Allocation(data=data, record_bytes=array.itemsize, label=name)
    return Allocation(data=data, dtype=array.dtype, shape=array.shape, label=name)


def prepare(
    device: Device, function: Function, configuration: Configuration, given: Arguments
) -> Launch:
    """Makes each array an allocation of the device, and returns the launch on them."""
    allocations = map(_allocation_for, given.arrays, given.names)
    addresses = [device.memory.add(x).address for x in allocations]
    arguments = tuple(x.with_addresses(addresses) for x in given.values)
    return device.prepare(function, configuration, arguments)


class Simulation:
    """A Kernel's launch, with a snapshot for replaying it and undoing it.

    The snapshot is `inputs`, which has the bytes of each array, and the module's `variables`.
    """

    def __init__(self, launch: Launch) -> None:
        self.launch, self._allocations = launch, launch.memory.allocations
        self.inputs = [x.data.copy() for x in self._allocations]
        self.variables = launch.function.module.data.copy()
        contents = dict(zip(self._allocations, self.inputs, strict=True))
        self.replay = Replay(launch, contents, self.variables)

    def run(self, counts_writers: bool) -> None:
        self.launch.run(counts_writers=counts_writers)
        self.replay.busiest_block = self.launch.busiest_block
        if counts_writers:
            self.replay.with_writers = self.launch

    def _put(self, index: int, contents: Array) -> None:
        """Gives an array these contents in place of the simulator's results.

        Another thread may be writing other parts of the array, so a byte is put back to its earlier
        value only if this launch wrote it. An unchanged array is skipped, as it may be a file.
        """
        data, before = self._allocations[index].data, self.inputs[index]
        if np.array_equal(data, contents):
            return
        is_ours = contents != before
        if self.launch.used.get(index) and ((data != contents) & ~is_ours).any():
            launch = self.replay.with_writers
            is_ours |= launch.written_bytes(launch.memory.allocations[index])
        np.copyto(data, contents, where=is_ours)

    def fill_arrays(self, contents: list[Array]) -> None:
        for index, each in enumerate(contents):
            self._put(index, each)

    @contextmanager
    def undone_on_failure(self) -> Iterator[None]:
        """Restores what the launch has written after an exception, such as a GPU's fault.

        If the exception comes while the simulator is running, the simulator undoes the writes
        itself.
        """
        try:
            yield
        except BaseException:
            self.fill_arrays(self.inputs)
            self.launch.function.module.data[:] = self.variables
            raise
