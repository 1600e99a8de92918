"""The strides that PyTorch gives a + b, for sizes that may be symbolic.

csrc/python/call/tensor_strides.c explains the rule. torch.compile expects these strides and then
gets those, so the two files must agree.
"""

import operator
from collections.abc import Sequence
from typing import NamedTuple

from torch.fx.experimental import symbolic_shapes

from gpuadd._shapes import Sizes

# A comparison of sizes that depend on data may have no answer yet, and then counts as false.
_holds = getattr(symbolic_shapes, "guard_or_false", bool)

# Here a list of axes always starts with the fastest.
_CHANNELS_LAST = [1, 3, 2, 0]


class Input(NamedTuple):
    shape: Sizes
    strides: Sizes  # in elements
    is_copied: bool  # on the CPU, PyTorch casts an input by making a dense copy of it


def _c_order(shape: Sizes) -> list[int]:
    return list(reversed(range(len(shape))))


def _dense_strides(shape: Sizes, axes: list[int]) -> Sizes:
    strides, step = [0] * len(shape), 1
    for axis in axes:
        strides[axis] = step
        if not (_holds(shape[axis] == 0) and axes == _c_order(shape)):
            step *= shape[axis]
    return tuple(strides)


def _is_dense(x: Input, axes: list[int]) -> bool:
    """Whether it has no gaps, with its axes in that order. An axis of 1 may have any stride."""
    if any(_holds(n == 0) for n in x.shape):
        return True
    strides = zip(x.shape, x.strides, _dense_strides(x.shape, axes), strict=True)
    return all(_holds(own == dense) or _holds(n == 1) for n, own, dense in strides)


def _broadcast_strides(x: Input, shape: Sizes) -> list[int]:
    missing = len(shape) - len(x.shape)
    axes = zip(x.shape, x.strides, shape[missing:], strict=True)
    return [0] * missing + [0 if _holds(n == 1) and not _holds(m == 1) else s for n, s, m in axes]


def _sort_axes(shape: Sizes, inputs: Sequence[Input]) -> list[int]:
    """An insertion sort by stride. The first input that tells two axes apart decides for them."""
    all_strides = [_broadcast_strides(x, shape) for x in inputs]

    def is_slower(one: int, other: int) -> bool | None:
        for strides in all_strides:
            if _holds(strides[one] == 0) or _holds(strides[other] == 0):
                continue
            if not _holds(strides[one] == strides[other]):
                return _holds(strides[one] >= strides[other])
            if _holds(shape[one] > shape[other]):
                return True
        return None

    axes = _c_order(shape)
    for start in range(1, len(axes)):
        place = start
        for before in reversed(range(start)):
            verdict = is_slower(axes[before], axes[place])
            if verdict:
                axes[before], axes[place] = axes[place], axes[before]
                place = before
            elif verdict is not None:
                break
    return axes


def _as_added(x: Input) -> Input:
    if not x.is_copied or _is_dense(x, axes := _sort_axes(x.shape, [x])):
        return x
    return x._replace(strides=_dense_strides(x.shape, axes))


def strides_of_sum(shape: Sizes, a: Input, b: Input) -> Sizes:
    def are_equal(ones: Sizes, others: Sizes) -> bool:
        return len(ones) == len(others) and all(map(_holds, map(operator.eq, ones, others)))

    a, b = _as_added(a), _as_added(b)
    if are_equal(a.shape, b.shape):
        for axes in [_c_order(shape), _CHANNELS_LAST] if len(shape) == 4 else [_c_order(shape)]:
            if _is_dense(a, axes) and _is_dense(b, axes):
                return _dense_strides(shape, axes)
        if are_equal(a.strides, b.strides) and _is_dense(a, _sort_axes(shape, [a])):
            return a.strides
    return _dense_strides(shape, _sort_axes(shape, [a, b]))
