"""The lazy sum of Dask arrays. gpuadd imports Dask only once the caller has."""

import sys
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuadd import _core


def is_dask(operand: object) -> bool:
    return isinstance(operand, getattr(sys.modules.get("dask.array"), "Array", ()))


def _as_operand(operand: Any) -> Any:
    """A Python number stays one, since it takes the type of the array beside it."""
    stays = is_dask(operand) or type(operand) in (int, float, complex)
    return operand if stays else np.asanyarray(operand)


def _find_dtype(operands: list[Any], ndim: int, out: Any, options: dict[str, Any]) -> np.dtype[Any]:
    """A sum of no elements has the same dtype, and raises now what every chunk's would."""
    empty = partial(np.empty, (0,) * max(ndim, 1))
    a, b = (empty(x.dtype) if hasattr(x, "dtype") else x for x in operands)
    options = options | {"device": "cpu"}
    total: NDArray[Any] = _core.add(a, b, None if out is None else empty(out.dtype), **options)
    return total.dtype


def _add_into_new(a: Any, b: Any, *, stored_as: np.dtype[Any], **options: Any) -> Any:
    out = np.empty(np.broadcast_shapes(np.shape(a), np.shape(b)), stored_as)
    return _core.add(a, b, out, **options)


def add_lazily(a: Any, b: Any, out: Any, options: dict[str, Any]) -> Any:
    if out is not None and not is_dask(out):
        raise TypeError("the sum of Dask arrays is lazy, so out must be one too. See Array.store")
    dask_array = sys.modules["dask.array"]
    operands = [_as_operand(a), _as_operand(b)]
    ndim = len(dask_array.core.broadcast_shapes(*(getattr(x, "shape", ()) for x in operands)))
    dtype = _find_dtype(operands, ndim, out, options)

    # Axes are matched from the last, as in broadcasting. Dask then aligns the chunks.
    axes = tuple(range(ndim))
    pairs = [(x, axes[ndim - x.ndim :] if hasattr(x, "ndim") else None) for x in operands]
    # Without a model of a chunk, Dask would call add to find one, and start CUDA in the client.
    models = [
        dask_array.utils.meta_from_array(x, ndim, dtype) for x, its in pairs if its is not None
    ]
    model = next((x for x in models if type(x) is not np.ndarray), models[0] if models else None)
    add = _core.add if out is None else partial(_add_into_new, stored_as=dtype)
    total = dask_array.blockwise(
        partial(add, **options), axes, *pairs[0], *pairs[1], dtype=dtype, meta=model, token="gpuadd"
    )
    if out is None:
        return total
    out[...] = total
    return out
