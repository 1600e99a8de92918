"""The parts of NumPy's ufunc protocols that add needs too seldom to keep in C."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuadd._tracebacks import users_stacklevel

_SCALAR_PRIORITY = -1_000_000.0


def overrides_ufuncs(operand: object) -> bool:
    default = np.ndarray.__array_ufunc__
    return getattr(type(operand), "__array_ufunc__", default) is not default


def is_masked(operand: object) -> bool:
    return isinstance(operand, np.ndarray) and hasattr(operand, "mask")


def cannot_join_gpu(operand: object) -> bool:
    """Whether a host operand means more than its values, which are all that a GPU can hold."""
    return overrides_ufuncs(operand) or is_masked(operand)


def what_only_numpy_takes(keywords: dict[str, Any]) -> str | None:
    where = keywords.get("where", True)
    if where is not True and where is not np.True_:
        return "a where= mask"
    return "a signature=" if keywords.get("signature") is not None or "sig" in keywords else None


def _describe(operand: Any) -> str:
    if isinstance(operand, np.ndarray):
        return f"{operand.dtype} of shape {operand.shape}"
    if isinstance(operand, list | tuple):
        with suppress(TypeError, ValueError):
            return f"a {type(operand).__name__} of {_describe(np.asarray(operand))}"
    with suppress(Exception):
        kind = type(operand).__name__
        article = "an" if kind[0] in "AEIOU" else "a"
        return f"{article} {kind} of {operand.dtype} of shape {tuple(operand.shape)}"
    return f"of type {type(operand).__name__}"


def note_operands(error: BaseException, *operands: object) -> None:
    named = zip(("a", "b", "out"), operands, strict=False)
    error.add_note("In gpuadd.add, " + "; ".join(f"{n} is {_describe(x)}" for n, x in named) + ".")


def warn_of_lost_imaginary() -> None:
    message = "Casting complex values to real discards the imaginary part"
    warnings.warn(message, np.exceptions.ComplexWarning, users_stacklevel())


def _rank(operand: Any) -> tuple[float, bool]:
    """The highest priority chooses the result's class, and a subclass wins a tie with ndarray."""
    if type(operand) is np.ndarray:
        return 0.0, False
    if np.isscalar(operand):
        return _SCALAR_PRIORITY, False
    return getattr(operand, "__array_priority__", 0.0), True


def wrap(result: NDArray[Any], as_scalar: bool, a: Any, b: Any, out: Any) -> Any:
    operands = (a, b) if out is None else (a, b, out)
    voters = [x for x in (a, b) if getattr(x, "__array_wrap__", None)] if out is None else [out]
    chosen = max(voters, key=_rank, default=None)
    if chosen is None or type(chosen) is np.ndarray or np.isscalar(chosen):
        return result[()] if as_scalar else result

    context = (np.add, operands, 0)
    try:
        return chosen.__array_wrap__(result, context, as_scalar)
    except TypeError:
        # The signatures from before NumPy 2, which it still accepts.
        try:
            wrapped = chosen.__array_wrap__(result, context)
        except TypeError:
            wrapped = chosen.__array_wrap__(result)
    message = "__array_wrap__ must accept context and return_scalar arguments"
    warnings.warn(message, DeprecationWarning, users_stacklevel())
    return wrapped
