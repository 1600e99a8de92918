"""The dtype, shape and memory order of a sum of tensors, worked out with no values.

torch.compile trusts these, so they must be what add gives. Sizes may be symbolic.
"""

from functools import lru_cache
from typing import Any

import numpy as np
import torch

from gpuadd._interop import dtypes
from gpuadd._shapes import check_order

# Only its kind matters, since a Python number takes the type of the array beside it.
NUMBERS = {bool: torch.bool, int: int, float: float, complex: complex}
NUMBERS |= {torch.SymBool: torch.bool, torch.SymInt: int, torch.SymFloat: float}


def _for_numpy(kind: Any) -> Any:
    if not isinstance(kind, torch.dtype):
        return kind and kind()
    dtype = dtypes.read(kind, on_gpu=True)
    if dtype is not dtypes.BFloat16 and dtype not in dtypes.DTYPE_NAMES:
        raise TypeError(f"gpuadd does not support the dtype {kind}")
    return dtype if dtype is dtypes.BFloat16 else np.dtype(dtype)


@lru_cache
def _resolve(kinds: tuple[Any, ...], casting: Any) -> Any:
    a, b, out, dtype = map(_for_numpy, kinds)
    total = dtypes.resolve(a, b, out, dtype, casting)[2]
    return torch.bfloat16 if total is dtypes.BFloat16 else getattr(torch, total.name)


def sum_dtype(a: Any, b: Any, **options: Any) -> Any:
    """The dtype that the sum is computed in, before any cast to `out_dtype`."""
    kind = b.dtype if isinstance(b, torch.Tensor) else NUMBERS[type(b)]
    kinds = a.dtype, kind, options.get("out_dtype"), options.get("dtype")
    return _resolve(kinds, options.get("casting", "same_kind"))


def _keep_order(tensors: list[Any], ndim: int) -> list[int]:
    """NumPy's order "K", from the slowest axis to the fastest.

    It is an insertion sort by stride, in which an axis passes another only if every operand that
    steps along both agrees. So a matrix plus its transpose is in C order.
    """
    strides = [
        [0] * (ndim - x.ndim)
        + [0 if n == 1 else s for n, s in zip(x.shape, x.stride(), strict=True)]
        for x in tensors
    ]
    fastest_first: list[int] = []
    for axis in reversed(range(ndim)):
        place = len(fastest_first)
        for i, other in reversed(list(enumerate(fastest_first))):
            votes = [s[other] > s[axis] for s in strides if s[axis] != 0 and s[other] != 0]
            if not all(votes):
                break
            place = i if votes else place
        fastest_first.insert(place, axis)
    return fastest_first[::-1]


def _order_axes(tensors: list[Any], ndim: int, order: str) -> list[int]:
    check_order(order)
    axes = list(range(ndim))
    if order == "K" and not all(x.is_contiguous() for x in tensors):
        return _keep_order(tensors, ndim)
    if order == "A" and all(x.permute(axes[: x.ndim][::-1]).is_contiguous() for x in tensors):
        order = "F"
    return axes[::-1] if order == "F" else axes


def empty_sum(a: Any, b: Any, **options: Any) -> Any:
    tensors = [x for x in (a, b) if isinstance(x, torch.Tensor)]
    dtype = sum_dtype(a, b, **options)
    try:
        shape = torch.broadcast_shapes(*(x.shape for x in tensors))
    except RuntimeError as error:
        if type(error) is not RuntimeError:
            raise  # the compiler's own, about a size that it does not know
        shapes = " ".join(str(tuple(x.shape)) for x in tensors)
        raise ValueError(f"operands could not be broadcast together with shapes {shapes}") from None
    return torch.empty_permuted(
        shape,
        _order_axes(tensors, len(shape), options.get("order", "K").upper()),
        dtype=options.get("out_dtype") or dtype,
        device=next((x.device for x in tensors if x.device.type != "cpu"), a.device),
    )
