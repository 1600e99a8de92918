"""Calls a user's function on one case, and tells its kernels' writes to `out` from its own."""

from collections.abc import Callable
from functools import partial

import numpy as np

from gpuadd._display.canvas import Diagram
from gpuadd._grading.origins import any_in_each, differs
from gpuadd._grading.reference import Case, copy_inputs
from gpuadd._hardware.measuring import Array, bytes_of
from gpuadd._hardware.query import GPUInfo
from gpuadd._kernels import Recording, offset_within


class Attempt:
    """One call of the function. The masks are flat.

    `inputs` and `out` are the arrays as it left them, and `is_late` marks what it changed in `out`
    after its last kernel. `filled` has the last value that the function itself gave each element,
    or else the poison. `is_written` marks the elements whose last value is a kernel's.
    """

    def __init__(self, launch: Callable[..., object], case: Case, gpu: GPUInfo | None) -> None:
        self.case, self.inputs, self.out = case, copy_inputs(case.inputs), case.poison.copy()
        recording = Recording(gpu, watched=self.out)
        recording.call(launch, *self.inputs, self.out)
        self.launches = recording.simulated
        last = self.out if recording.last_seen is None else recording.last_seen
        self.is_late = differs(self.out, last)
        self.draw: Callable[..., Diagram] | None = None

        # `known` has the bytes of `out` as they were last seen. Any change is the function's.
        known, self.filled = bytes_of(case.poison).copy(), case.poison.copy()
        filled, is_written = bytes_of(self.filled), np.zeros(known.size, bool)

        def see(span: slice, now: Array) -> None:
            is_new = now != known[span]
            np.copyto(filled[span], now, where=is_new)
            is_written[span] &= ~is_new

        for simulated in self.launches:
            for x in simulated.arrays:
                if (start := offset_within(x.array, self.out)) is not None:
                    span = slice(start, start + x.array.nbytes)
                    see(span, x.before)
                    known[span] = x.after
                    is_written[span] |= x.is_written.repeat(x.array.itemsize)
                    self.draw = partial(simulated.draw, x.array)
        see(slice(None), bytes_of(self.out))
        self.is_written = any_in_each(is_written, self.out.size)
