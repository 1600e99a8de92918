"""Calls a user's function once, and learns which elements of `out` its kernels wrote."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gpuadd._display.canvas import Diagram
from gpuadd._grading.origins import differs
from gpuadd._grading.reference import Case, copy_inputs
from gpuadd._hardware.measuring import Array, bytes_of
from gpuadd._hardware.query import GPUInfo
from gpuadd._kernels import Recording, offset_within


class Attempt:
    """One call of the function. `inputs` and `out` are the arrays as it left them.

    The other arrays are flat, and have an item for each element of `out`:

    - `filled` is the last value that the function itself stored there, or else the poison.
    - `is_written` is true if the element's last value came from a kernel.
    - `is_replaced` is true if a kernel wrote the element, and the function then overwrote it.
    - `is_late` is true if the function changed the element after its last kernel.
    """

    def __init__(self, launch: Callable[..., object], case: Case, gpu: GPUInfo | None) -> None:
        self.case, self.inputs, self.out = case, copy_inputs(case.inputs), case.poison.copy()
        recording = Recording(gpu, watched=self.out)
        recording.call(launch, *self.inputs, self.out)
        self.launches = recording.simulated
        last = self.out if recording.last_seen is None else recording.last_seen
        self.is_late = differs(self.out, last)

        self.filled, self._known = case.poison.flatten(), case.poison.flatten()
        self.is_written, was_written = np.zeros((2, self.out.size), bool)
        self.draw: Callable[..., Diagram] | None = None
        for simulated in self.launches:
            for x in simulated.arrays:
                if (start := offset_within(x.array, self.out)) is not None:
                    self._note_fill(start, x.before)
                    self._put(start, x.after)
                    written = self._elements(start, x.is_written.repeat(x.array.itemsize))
                    self.is_written[written] = was_written[written] = True
                    self.draw = partial(simulated.draw, x.array)
        self._note_fill(0, bytes_of(self.out))
        self.is_replaced = was_written & ~self.is_written

    def _elements(self, start: int, marked_bytes: Array) -> Array:
        return (start + np.flatnonzero(marked_bytes)) // self.out.itemsize

    def _put(self, start: int, data: Array) -> None:
        bytes_of(self._known)[start : start + data.size] = data

    def _note_fill(self, start: int, data: Array) -> None:
        """Records the function's own writes: the bytes of `out` that changed outside a kernel."""
        changed = self._elements(start, data != bytes_of(self._known)[start : start + data.size])
        self._put(start, data)
        self.filled[changed], self.is_written[changed] = self._known[changed], False
