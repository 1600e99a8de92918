"""Works out whether the sum in c came from kernels, and not from NumPy in the user's function.

The function may copy arrays as it likes, as the textbook's host code does, and those copies cannot
be seen. But the inputs are random, so a value can be recognised wherever it turns up.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from gpuadd._display.canvas import Diagram
from gpuadd._hardware.measuring import Array, bytes_of
from gpuadd._kernels import Simulated, offset_within


def _words(array: Array, dtype: np.dtype[Any]) -> Array:
    """The array's bytes as unsigned integers, one for each real number of that dtype."""
    size, data = math.gcd(dtype.itemsize // (2 if dtype.kind == "c" else 1), 8), bytes_of(array)
    return data[: data.size - data.size % size].view(f"u{size}")


def _any_in_each(flags: Array, elements: int) -> Array:
    """Reduces the flags of each element's bytes or words to one."""
    return reduce(np.logical_or, flags.reshape(elements, -1).T) if elements else flags


def differs(got: Array, expected: Array) -> Array:
    """For each element, in flat order, whether any of its bits differs."""
    return _any_in_each(_words(got, got.dtype) != _words(expected, got.dtype), got.size)


def _pool(arrays: list[Array], dtype: np.dtype[Any]) -> Array:
    """The sorted words of all the arrays. One of another dtype may be a view or a conversion."""
    with np.errstate(all="ignore"):
        converted = [x.astype(dtype) for x in arrays if x.dtype != dtype and x.dtype.kind in "biuf"]
    parts = [_words(x, dtype) for x in (np.zeros(0, dtype), *arrays, *converted)]
    return np.sort(np.concatenate(parts))


def is_among(values: Array, arrays: list[Array]) -> Array:
    """For each value, in flat order, whether one of the arrays has it."""
    is_there = np.isin(_words(values, values.dtype), _pool(arrays, values.dtype))
    return ~_any_in_each(~is_there, values.size)


def _is_drawn_from(pool: Array, values: Array) -> Array:
    """For each value, whether the pool has it. A value that comes twice must be there twice."""
    words = _words(values, values.dtype)
    order = np.argsort(words, kind="stable")
    ordered = words[order]
    repeats = np.arange(words.size) - np.searchsorted(ordered, ordered)
    is_there = np.empty(words.size, bool)
    is_there[order] = repeats < pool.searchsorted(ordered, "right") - pool.searchsorted(ordered)
    return ~_any_in_each(~is_there, values.size)


class Origins:
    """Where each element of c came from. The masks are flat.

    `written` marks what a kernel wrote in c itself, and `by_host` what the function put there. Of
    the latter, `copied` marks the values that a kernel wrote elsewhere. `computed` is c with the
    kernels' values in place of any others that replaced them. `draw` draws the result's array, as
    the last launch that was given it wrote it.
    """

    def __init__(self, launches: list[Simulated], c: Array, poison: Array) -> None:
        self._launches, drawn = launches, None
        stored, is_stored = bytes_of(c).copy(), np.zeros(c.nbytes, bool)
        elsewhere, drawn_elsewhere = [], None
        for launch in launches:
            for array, _, after, _, is_written in launch.arrays:
                start = offset_within(array, c)
                if start is not None:
                    drawn = partial(launch.draw, array)
                if not is_written.any():
                    continue
                if start is None:
                    elsewhere.append(after.view(array.dtype)[is_written])
                    drawn_elsewhere = partial(launch.draw, array)
                else:
                    span, mask = slice(start, start + after.size), is_written.repeat(array.itemsize)
                    np.copyto(stored[span], after, where=mask)
                    is_stored[span] |= mask
        self.draw: Callable[..., Diagram] | None = drawn or drawn_elsewhere
        self.is_elsewhere = not drawn and bool(elsewhere)  # whether kernels wrote, but never had c

        flat, self.computed = c.reshape(-1), stored.view(c.dtype)
        self.written = _any_in_each(is_stored, c.size)
        self.by_host = np.where(self.written, differs(flat, self.computed), differs(c, poison))
        self.copied = np.zeros(c.size, bool)
        if self.by_host.any():
            pool = _pool(elsewhere, c.dtype)
            self.copied[self.by_host] = _is_drawn_from(pool, flat[self.by_host])
            self.computed[self.copied] = flat[self.copied]

    def is_passed(self, operand: Array) -> bool:
        """Whether a launch was given the operand itself, or a view of it."""
        arrays = (x.array for launch in self._launches for x in launch.arrays)
        return any(offset_within(x, operand) is not None for x in arrays)

    def find_unread(self, values: Array) -> Array:
        """For each of an input's values, whether it is in no array that a kernel used."""
        arrays = (x for launch in self._launches for x in launch.arrays)
        used = [x.before.view(x.array.dtype) for x in arrays if x.is_used]
        if any(np.array_equal(bytes_of(x), bytes_of(values)) for x in used):
            return np.zeros(values.size, bool)
        return ~is_among(values, used)
