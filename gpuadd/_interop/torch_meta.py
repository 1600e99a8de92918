"""The dtype, shape and strides of a sum of tensors, worked out with no values.

torch.compile trusts these, so they must be what add gives. Sizes may be symbolic.
"""

from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from gpuadd._interop import dtypes
from gpuadd._interop.torch_strides import Input, strides_of_sum
from gpuadd._shapes import Sizes, check_order

# The kind of each type of Python number. Such a number takes the dtype of the array beside it.
NUMBERS = {bool: torch.bool, int: int, float: float, complex: complex}
NUMBERS |= {torch.SymBool: torch.bool, torch.SymInt: int, torch.SymFloat: float}


def _for_numpy(kind: Any) -> Any:
    if not isinstance(kind, torch.dtype):
        return kind and kind()
    dtype = dtypes.read(kind, has_bfloat16=True)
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


def _as_input(x: Any, other: Any) -> Input:
    if not isinstance(x, torch.Tensor):
        return Input((), (), False)
    is_copied = False
    if x.is_cpu and isinstance(other, torch.Tensor) and other.is_cpu:
        with suppress(RuntimeError):  # PyTorch cannot promote every pair that NumPy can
            is_copied = torch.promote_types(x.dtype, other.dtype) != x.dtype
    return Input(tuple(x.shape), x.stride(), is_copied)


def _broadcast(tensors: list[Any]) -> Sizes:
    try:
        return tuple(torch.broadcast_shapes(*(x.shape for x in tensors)))
    except RuntimeError as error:
        if type(error) is not RuntimeError:
            raise  # the compiler's own, about a size that it does not know
        shapes = " ".join(str(tuple(x.shape)) for x in tensors)
        raise ValueError(f"operands could not be broadcast together with shapes {shapes}") from None


def empty_sum(a: Any, b: Any, **options: Any) -> Any:
    tensors = [x for x in (a, b) if isinstance(x, torch.Tensor)]
    total = sum_dtype(a, b, **options)
    dtype, shape = options.get("out_dtype") or total, _broadcast(tensors)
    device = next((x.device for x in tensors if not x.is_cpu), a.device)
    check_order(order := options.get("order", "K").upper())
    if order == "K":
        strides = strides_of_sum(shape, _as_input(a, b), _as_input(b, a))
        return torch.empty_strided(shape, strides, dtype=dtype, device=device)
    axes = list(range(len(shape)))
    if order == "A" and all(x.permute(axes[: x.ndim][::-1]).is_contiguous() for x in tensors):
        order = "F"
    return torch.empty_permuted(
        shape, axes[::-1] if order == "F" else axes, dtype=dtype, device=device
    )
