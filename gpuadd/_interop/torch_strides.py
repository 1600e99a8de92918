"""The strides that PyTorch gives a + b, as its TensorIterator chooses them.

add and the operator's fake kernel both ask here, so torch.compile expects what it then gets. The
fake kernel's sizes may be symbolic. It passes its own `holds`, which decides a comparison of them.
"""

import operator
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from gpuadd._shapes import Sizes

Holds = Callable[[Any], bool]

# Here a list of axes always starts with the fastest.
_CHANNELS_LAST = [1, 3, 2, 0]


class Input(NamedTuple):
    shape: Sizes
    strides: Sizes  # in elements
    is_copied: bool  # on the CPU, PyTorch casts an input by making a dense copy of it


def _c_order(shape: Sizes) -> list[int]:
    return list(reversed(range(len(shape))))


def _dense_strides(shape: Sizes, axes: list[int], holds: Holds) -> Sizes:
    strides, step = [0] * len(shape), 1
    for axis in axes:
        strides[axis] = step
        if not (holds(shape[axis] == 0) and axes == _c_order(shape)):
            step *= shape[axis]
    return tuple(strides)


def _is_dense(x: Input, axes: list[int], holds: Holds) -> bool:
    """Whether it has no gaps, with its axes in that order. An axis of 1 may have any stride."""
    if any(holds(n == 0) for n in x.shape):
        return True
    strides = zip(x.shape, x.strides, _dense_strides(x.shape, axes, holds), strict=True)
    return all(holds(own == dense) or holds(n == 1) for n, own, dense in strides)


def _broadcast_strides(x: Input, shape: Sizes, holds: Holds) -> list[int]:
    missing = len(shape) - len(x.shape)
    axes = zip(x.shape, x.strides, shape[missing:], strict=True)
    return [0] * missing + [0 if holds(n == 1) and not holds(m == 1) else s for n, s, m in axes]


def _sort_axes(shape: Sizes, inputs: Sequence[Input], holds: Holds) -> list[int]:
    """An insertion sort by stride. The first input that tells two axes apart decides for them."""
    all_strides = [_broadcast_strides(x, shape, holds) for x in inputs]

    def is_slower(one: int, other: int) -> bool | None:
        for strides in all_strides:
            if holds(strides[one] == 0) or holds(strides[other] == 0):
                continue
            if not holds(strides[one] == strides[other]):
                return holds(strides[one] >= strides[other])
            if holds(shape[one] > shape[other]):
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


def _as_added(x: Input, holds: Holds) -> Input:
    if not x.is_copied or _is_dense(x, axes := _sort_axes(x.shape, [x], holds), holds):
        return x
    return x._replace(strides=_dense_strides(x.shape, axes, holds))


def strides_of_sum(shape: Sizes, a: Input, b: Input, holds: Holds = bool) -> Sizes:
    def are_equal(ones: Sizes, others: Sizes) -> bool:
        return len(ones) == len(others) and all(map(holds, map(operator.eq, ones, others)))

    a, b = _as_added(a, holds), _as_added(b, holds)
    # PyTorch skips the sort for dense inputs that are alike. That shows only in the strides of an
    # empty sum and of an axis of 1, but those decide whether a convolution sees channels_last.
    if are_equal(a.shape, b.shape):
        for axes in [_c_order(shape), _CHANNELS_LAST] if len(shape) == 4 else [_c_order(shape)]:
            if _is_dense(a, axes, holds) and _is_dense(b, axes, holds):
                return _dense_strides(shape, axes, holds)
        if are_equal(a.strides, b.strides) and _is_dense(a, _sort_axes(shape, [a], holds), holds):
            return a.strides
    return _dense_strides(shape, _sort_axes(shape, [a, b], holds), holds)


@lru_cache(maxsize=1024)
def cached_strides_of_sum(shape: Sizes, a: tuple[Any, ...], b: tuple[Any, ...]) -> Sizes:
    """For csrc/python/call/result.c, which gives each input as a plain tuple."""
    return strides_of_sum(shape, Input(*a), Input(*b))
