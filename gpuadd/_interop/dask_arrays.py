"""The lazy sum of Dask arrays. gpuadd imports Dask only once the caller has."""

import sys
from functools import partial
from typing import Any

import numpy as np

from gpuadd import _core
from gpuadd._interop.ufunc import note_operands


def is_dask(operand: object) -> bool:
    return isinstance(operand, getattr(sys.modules.get("dask.array"), "Array", ()))


def _as_operand(operand: Any) -> Any:
    """A Python number stays one, since it takes the type of the array beside it."""
    if is_dask(operand) or type(operand) in (int, float, complex):
        return operand
    if sys.modules["dask"].is_dask_collection(operand):
        raise TypeError(
            f"a Dask {type(operand).__name__} has no shape or dtype until it is computed. "
            "Compute it, or make it an array, as dask.array.from_delayed does"
        )
    return np.asanyarray(operand)


def _try_objects(operands: list[Any]) -> None:
    """A sum of no elements takes any object, such as None. So, as in Dask, one element is tried."""
    objects = [x for x in operands if getattr(x, "dtype", None) == np.dtype(object)]
    if objects and not any(is_dask(x) or x.ndim for x in objects):
        np.add(*(np.ones(1, x.dtype) if is_dask(x) else x for x in operands))


def _find_dtype(operands: list[Any], ndim: int, out: Any, options: dict[str, Any]) -> Any:
    """A sum of no elements has the same dtype, and raises now what every chunk's would."""
    empty = partial(np.empty, (0,) * max(ndim, 1))
    a, b = (empty(x.dtype) if hasattr(x, "dtype") else x for x in operands)
    options = options | {"device": "cpu"}
    if out is not None:
        _core.add(a, b, empty(out.dtype), **options)
    return _core.add(a, b, **options).dtype


def add_lazily(a: Any, b: Any, out: Any, options: dict[str, Any]) -> Any:
    if out is not None and not is_dask(out):
        raise TypeError("the sum of Dask arrays is lazy, so out must be one too. See Array.store")
    dask_array = sys.modules["dask.array"]
    operands = [_as_operand(a), _as_operand(b)]
    try:
        ndim = len(dask_array.core.broadcast_shapes(*(getattr(x, "shape", ()) for x in operands)))
        dtype = _find_dtype(operands, ndim, out, options)
        _try_objects(operands)
    except (TypeError, ValueError) as error:
        error.__notes__ = []  # one about the empty arrays would mislead
        note_operands(error, a, b, *([] if out is None else [out]))
        raise

    # Axes are matched from the last, as in broadcasting. Dask then aligns the chunks.
    axes = tuple(range(ndim))
    pairs = [(x, axes[ndim - x.ndim :] if hasattr(x, "ndim") else None) for x in operands]
    # Without a model of a chunk, Dask would call add to find one, and start CUDA in the client.
    models = [
        dask_array.utils.meta_from_array(x, ndim, dtype) for x, its in pairs if its is not None
    ]
    model = next((x for x in models if type(x) is not np.ndarray), models[0] if models else None)
    add = partial(_core.add, **options)
    total = dask_array.blockwise(
        add, axes, *pairs[0], *pairs[1], dtype=dtype, meta=model, token="gpuadd"
    )
    return total if out is None else dask_array.core.handle_out(out, total.astype(out.dtype))
