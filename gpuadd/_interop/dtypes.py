"""The dtype of a sum: by NumPy's rules, and by gpuadd's for bfloat16, which NumPy lacks."""

import sys
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuadd import _core

# The names of NumPy's own dtypes that gpuadd adds.
DTYPE_NAMES = frozenset(_core.dtype_names()) - {"bfloat16"}
_FLOAT32 = np.dtype(np.float32)


class BFloat16:
    """The class itself stands for the dtype."""


def bfloat16() -> Any:
    """The dtype that users see: the one from ml_dtypes, or without that package only a name."""
    try:
        return np.dtype(__import__("ml_dtypes").bfloat16)
    except ImportError:
        return "bfloat16"


def _names_bfloat16(dtype: object) -> bool:
    """By its name, or as the type or dtype of ml_dtypes or PyTorch."""
    return str(getattr(dtype, "__name__", dtype)).rpartition(".")[2] == "bfloat16"


def read(dtype: Any, has_bfloat16: bool) -> Any:
    """A `dtype=` argument as `resolve` takes it. It may be one of PyTorch's."""
    if type(dtype).__module__ == "torch":
        dtype = str(dtype).removeprefix("torch.")
    return BFloat16 if has_bfloat16 and _names_bfloat16(dtype) else dtype


def parse(dtype: Any) -> np.dtype[Any]:
    try:
        parsed: np.dtype[Any] = np.dtype(dtype)
    except (SyntaxError, ValueError):  # NumPy parses a text such as "f4,(" as Python
        raise TypeError(f"data type {dtype!r} not understood") from None
    return parsed


def name_of(dtype: Any) -> str:
    dtype = read(dtype, has_bfloat16=True)
    return "bfloat16" if dtype is BFloat16 else parse(dtype).name


def as_host_array(operand: Any) -> tuple[NDArray[Any], bool]:
    """The array, and whether it is bfloat16. That poses as float16."""
    torch: Any = sys.modules.get("torch")
    if torch and torch.is_tensor(operand):
        values, is_bfloat16 = operand.detach(), operand.dtype is torch.bfloat16
        return (values.view(torch.float16) if is_bfloat16 else values).numpy(), is_bfloat16
    array = np.asarray(operand)
    if array.dtype.type.__name__ != "bfloat16":
        return array, False
    return array.view(np.dtype(np.float16).newbyteorder(array.dtype.byteorder)), True


def _sum_dtype(a: Any, b: Any, out: Any, dtype: Any, casting: Any) -> Any:
    types = [x if isinstance(x, np.dtype) else type(x) for x in (a, b)]
    resolve = partial(np.add.resolve_dtypes, (*types, out), signature=(None, None, dtype))
    # NumPy's resolve_dtypes crashes on a weak scalar under "equiv".
    if casting not in ("equiv", b"equiv"):
        with suppress(TypeError):
            return resolve(casting=casting)[2]
    # A sum of no elements raises just what the real one would, a scalar's overflow first.
    a, b, out = (np.empty(0, x) if isinstance(x, np.dtype) else x for x in (a, b, out))
    np.add(a, b, out=out, dtype=dtype, casting=casting)
    return resolve(casting="unsafe")[2]


def _fits_bfloat16(dtype: Any) -> bool:
    return dtype is BFloat16 or (isinstance(dtype, np.dtype) and dtype.char in "?bB")


def _can_cast(source: Any, target: Any, casting: Any) -> bool:
    """For the three strict rules."""
    if source is target:
        return True
    if target is BFloat16:
        return casting == "safe" and _fits_bfloat16(source)
    if source is BFloat16:
        return casting == "safe" and np.can_cast(_FLOAT32, target, casting)
    return np.can_cast(source, target, casting)


def _resolve_beside_bfloat16(a: Any, b: Any, out: Any, dtype: Any, casting: Any) -> Any:
    """bfloat16 promotes as float32 does, except beside itself and what it can always hold."""
    casting = casting.decode() if isinstance(casting, bytes) else casting
    is_strict = casting not in ("same_kind", "unsafe")
    w, x, y, z = (_FLOAT32 if each is BFloat16 else each for each in (a, b, out, dtype))
    *stored, total = resolve(w, x, y, z, "same_kind" if is_strict else casting)
    stays = (a is BFloat16 or b is BFloat16) and all(
        _fits_bfloat16(each) or type(each) in (int, float) for each in (a, b)
    )
    if dtype is BFloat16 or (dtype is None and stays):
        total = BFloat16
    for source, target in ((a, total), (b, total), (total, out)) if is_strict else ():
        is_cast = target is not None and type(source) not in (int, float, complex)
        if is_cast and not _can_cast(source, target, casting):
            names = ["bfloat16" if each is BFloat16 else each for each in (source, target)]
            raise TypeError(f"cannot cast {names[0]} to {names[1]} with casting={casting!r}")
    return *stored, total


def resolve(a: Any, b: Any, out: Any, dtype: Any, casting: Any = "same_kind") -> Any:
    """The dtypes to store a and b in, and the sum's. An input is a dtype or a weak scalar."""
    if any(each is BFloat16 for each in (a, b, out, dtype)):
        return _resolve_beside_bfloat16(a, b, out, dtype, casting)
    total = _sum_dtype(a, b, out, dtype, casting)
    if total.kind not in "biufc":
        return total, total, total
    return *(x if isinstance(x, np.dtype) else np.result_type(x, total) for x in (a, b)), total
