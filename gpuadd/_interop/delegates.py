"""Calls that the C code does not add itself: they go to PyTorch's operator, Dask or NumPy.

Each function has the device that was asked for, as "cpu" or "cuda", then add's arguments.
"""

import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from gpuadd._errors import warn_of_fallback
from gpuadd._interop.dask_arrays import add_lazily, is_dask
from gpuadd._interop.dtypes import DTYPE_NAMES
from gpuadd._interop.ufunc import overrides_ufuncs, what_only_numpy_takes

_OWN_KEYWORDS = "block", "per_thread", "device"
_NONE_MATTERS = "out", "where", "sig"  # NumPy tells None from no value for these


@cache
def _disable_compiler(function: Callable[..., Any]) -> Any:
    return sys.modules["torch"].compiler.disable(function)


def _uncompiled(function: Callable[..., Any]) -> Any:
    """After a graph break at add, torch.compile would go on to trace what add calls."""
    return _disable_compiler(function) if "torch._dynamo" in sys.modules else function


def _add_by_numpy(a: Any, b: Any, keywords: dict[str, Any]) -> Any:
    return np.add(a, b, **keywords)


def _are_for_dask(operands: list[Any], keywords: dict[str, Any]) -> bool:
    """Whether Dask adds them. A class that wraps Dask's arrays, as xarray's does, comes first."""
    overriding = list(filter(overrides_ufuncs, operands))
    return (
        bool(overriding) and all(map(is_dask, overriding)) and not what_only_numpy_takes(keywords)
    )


def _what_needs_numpy(operands: list[Any], keywords: dict[str, Any]) -> str:
    if keyword := what_only_numpy_takes(keywords):
        return f"with {keyword}"
    for operand in operands:
        if overrides_ufuncs(operand) and not is_dask(operand):
            return f"{type(operand).__name__}, which overrides __array_ufunc__"
    dtypes = [np.asarray(x).dtype for x in operands if type(x) not in (int, float, complex)]
    other = next((d for d in dtypes if d.name not in DTYPE_NAMES), keywords.get("dtype"))
    return f"the dtype {np.dtype(other).type.__name__.rstrip('_')}"


def _out(keywords: dict[str, Any]) -> Any:
    out = keywords.get("out")
    return None if out is ... else out


def _operands(a: Any, b: Any, keywords: dict[str, Any]) -> list[Any]:
    return [a, b] if _out(keywords) is None else [a, b, keywords["out"]]


def explain(asked: str | None, a: Any, b: Any, keywords: dict[str, Any]) -> str:
    operands = _operands(a, b, keywords)
    if _are_for_dask(operands, keywords):
        raise TypeError(
            "each chunk of a Dask array has its own plan: explain the sum of two chunks"
        )
    cause = f"only NumPy can add {_what_needs_numpy(operands, keywords)}"
    if asked == "cuda":
        raise TypeError(f"a GPU was asked for, but {cause}")
    return cause


def add(asked: str | None, a: Any, b: Any, keywords: dict[str, Any]) -> Any:
    # An override may refuse a keyword that it does not know, so it sees only those that matter.
    given = {name: x for name, x in keywords.items() if x is not None or name in _NONE_MATTERS}
    if _are_for_dask(_operands(a, b, given), given):
        options = {name: value for name, value in given.items() if name != "out"}
        return add_lazily(a, b, _out(given), options)
    if asked != "cpu":
        warn_of_fallback(explain(asked, a, b, given))
    given = {name: value for name, value in given.items() if name not in _OWN_KEYWORDS}
    return _uncompiled(_add_by_numpy)(a, b, given)


def add_by_operator(asked: str | None, a: Any, b: Any, keywords: dict[str, Any]) -> Any:
    """The caller has imported PyTorch, so this import loads only the operator."""
    return _uncompiled(import_module("gpuadd._interop.torch_call").add)(a, b, **keywords)
