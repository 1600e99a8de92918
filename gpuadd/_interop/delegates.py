"""Operands that the C code does not add: they go to Dask, or else to NumPy."""

from typing import Any

import numpy as np

from gpuadd._errors import warn_of_fallback
from gpuadd._interop.dask_arrays import add_lazily, is_dask
from gpuadd._interop.ufunc import DTYPE_NAMES, overrides_ufuncs


def _are_for_dask(operands: list[Any]) -> bool:
    """Not if one is of a class, such as xarray's, that wraps Dask's and must come first."""
    overriding = list(filter(overrides_ufuncs, operands))
    return bool(overriding) and all(map(is_dask, overriding))


def _what_needs_numpy(operands: list[Any], dtype: Any) -> str:
    for operand in operands:
        if overrides_ufuncs(operand) and not is_dask(operand):
            return f"{type(operand).__name__}, which overrides __array_ufunc__"
    dtypes = [np.asarray(x).dtype for x in operands if type(x) not in (int, float, complex)]
    other = next((d for d in dtypes if d.name not in DTYPE_NAMES), dtype)
    return f"the dtype {np.dtype(other).type.__name__.rstrip('_')}"


def _operands(a: Any, b: Any, out: Any) -> list[Any]:
    return [a, b] if out is None or out is ... else [a, b, out]


def explain(asked: str | None, a: Any, b: Any, out: Any, options: dict[str, Any]) -> str:
    operands = _operands(a, b, out)
    if _are_for_dask(operands):
        raise TypeError(
            "each chunk of a Dask array has its own plan: explain the sum of two chunks"
        )
    cause = f"only NumPy can add {_what_needs_numpy(operands, options['dtype'])}"
    if asked == "cuda":
        raise TypeError(f"a GPU was asked for, but {cause}")
    return cause


def add(asked: str | None, a: Any, b: Any, out: Any, options: dict[str, Any]) -> Any:
    """`asked` is "cpu" or "cuda" if a device was asked for, and `options` are add's keywords."""
    given = {name: value for name, value in options.items() if value is not None}
    if _are_for_dask(_operands(a, b, out)):
        return add_lazily(a, b, None if out is ... else out, given)
    if asked != "cpu":
        warn_of_fallback(explain(asked, a, b, out, options), stacklevel=3)
    # An override may refuse a keyword that it does not know, so it sees only those given.
    keywords = {name: given[name] for name in given.keys() & {"dtype", "casting"}}
    return np.add(a, b, **keywords, **({} if out is None else {"out": out}))
