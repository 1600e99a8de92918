"""NumPy's rules for shapes and strides, for arrays whose elements NumPy must not read."""

import math
import operator
import reprlib
from collections.abc import Sequence
from itertools import islice
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

Shape = SupportsIndex | Sequence[SupportsIndex]
Sizes = tuple[int, ...]

MAX_AXES = 64  # NumPy's
_MAX_ELEMENTS = 2**50  # more than any GPU holds, and it keeps the planner's placeholders apart


def read_ints(given: Any, name: str) -> Sizes:
    """An int for each axis. Only so many are read, since an array may have been given instead."""
    try:
        several = given if isinstance(given, Sequence) or np.ndim(given) else [given]
        ints = tuple(map(operator.index, islice(several, MAX_AXES + 1)))
    except (TypeError, ValueError):
        cause = f"{name} must be an int or a tuple of ints, not {reprlib.repr(given)}"
        raise TypeError(cause) from None
    if len(ints) > MAX_AXES:
        raise ValueError(
            f"{name} has too many entries: an array has at most {MAX_AXES} axes. "
            f"Was an array given in place of its {name}?"
        )
    return ints


def model(shape: Any) -> NDArray[Any]:
    """An array of that shape which takes no memory."""
    extents = read_ints(shape, "shape")
    if min(extents, default=0) < 0 or math.prod(n or 1 for n in extents) > _MAX_ELEMENTS:
        raise ValueError(f"shape must have no negative extent and at most 2^50 elements: {shape}")
    return np.broadcast_to(np.False_, extents)


def _merge_axes(shape: Sizes, strides: Sizes) -> list[tuple[int, int]]:
    """The extent and stride of each run of axes that steps evenly, from the last to the first."""
    runs: list[tuple[int, int]] = []
    for extent, stride in zip(shape[::-1], strides[::-1], strict=True):
        if runs and stride == math.prod(runs[-1]):
            runs[-1] = runs[-1][0] * extent, runs[-1][1]
        elif extent != 1:
            runs.append((extent, stride))
    return runs


def is_contiguous(shape: Sizes, strides: Sizes, itemsize: int) -> bool:
    return 0 in shape or _merge_axes(shape, strides) in ([], [(math.prod(shape), itemsize)])


def reshaped_strides(shape: Sizes, strides: Sizes, itemsize: int, new_shape: Sizes) -> Sizes | None:
    """The strides of a view in the new shape, or None if a new axis would span two runs."""
    if 0 in shape:
        return (itemsize,) * len(new_shape)
    runs = iter(_merge_axes(shape, strides))
    left, stride, found = 1, itemsize, []
    for extent in new_shape[::-1]:
        if left == 1 and extent > 1:
            left, stride = next(runs)
        if left % extent:
            return None
        found.append(stride)
        left, stride = left // extent, stride * extent
    return tuple(found[::-1])


def check_order(order: str) -> None:
    if order not in ("C", "F", "A", "K"):
        raise ValueError(f"order must be one of 'C', 'F', 'A', or 'K', not {order!r}")


def order_axes(shape: Sizes, strides: Sizes, itemsize: int, order: str) -> list[int]:
    """The axes of a copy in that memory order, from the slowest to the fastest."""
    check_order(order)
    axes = list(range(len(shape)))
    if order == "K":
        return sorted(axes, key=lambda axis: -abs(strides[axis]))
    if order == "A" and is_contiguous(shape[::-1], strides[::-1], itemsize):
        order = "F"
    return axes[::-1] if order == "F" else axes
