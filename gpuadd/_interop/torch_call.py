"""Turns a call of add into a call of the operator torch.ops.gpuadd.add.

torch.compile traces this file, so it keeps to the Python that can be traced.
"""

import operator
from typing import Any

import numpy as np
import torch
from torch.fx.experimental import symbolic_shapes

from gpuadd import _core
from gpuadd._interop import dtypes, torch_meta, torch_operator, torch_scalars
from gpuadd._interop.ufunc import cannot_join_gpu, what_only_numpy_takes

_KEYWORDS = {"where", "casting", "order", "dtype", "subok", "signature", "sig"}
_KEYWORDS |= {"block", "per_thread", "device"}
_NUMBERS = tuple(torch_meta.NUMBERS)
_TENSORS = torch.Tensor, torch.fx.Proxy

# PyTorch's caches know a compiled graph by its text, and keep the strides and the derivatives that
# the operator had then. Raise this number with any change to those, so that no old graph is reused.
_REVISION = 1


def _as_operand(x: Any) -> Any:
    if isinstance(x, _TENSORS) or type(x) in _NUMBERS:
        return x
    if not torch.compiler.is_compiling():
        return _as_tensor(x)
    if isinstance(x, np.ndarray):
        return torch.from_numpy(x)
    return torch.compiler.disable(_as_tensor)(x)


def _holds_tensor(x: Any) -> bool:
    return any(map(_holds_tensor, x)) if isinstance(x, (list, tuple)) else torch.is_tensor(x)


def _as_tensor(x: Any) -> Any:
    """A copy, which no later write by the array's own library can reach."""
    if _holds_tensor(x):
        raise TypeError("PyTorch would lose track of the tensors in a list: use torch.stack")
    on_gpu = _core.copy_on_gpu(x)
    if on_gpu is not None:
        return torch.from_dlpack(on_gpu)
    if cannot_join_gpu(x):
        raise TypeError(f"the sum goes through PyTorch, and a {type(x).__name__} is no tensor")
    array, is_bfloat16 = dtypes.as_host_array(x)
    tensor = torch.from_numpy(array.astype(array.dtype.newbyteorder("=")))
    return tensor.view(torch.bfloat16) if is_bfloat16 else tensor


def as_torch_dtype(dtype: Any) -> Any:
    return getattr(torch, dtypes.name_of(dtype))


def _options(keywords: dict[str, Any]) -> dict[str, Any]:
    for name in keywords:
        if name not in _KEYWORDS:
            raise TypeError(f"add() got an unexpected keyword argument {name!r}")
    if keyword := what_only_numpy_takes(keywords):
        raise TypeError(f"the sum goes through PyTorch, and only NumPy can add with {keyword}")
    given = {name: value for name, value in keywords.items() if value is not None}
    options = {name: x for name, x in given.items() if name in ("casting", "order", "per_thread")}
    if "dtype" in given:
        dtype = given["dtype"]
        options["dtype"] = dtype if isinstance(dtype, torch.dtype) else as_torch_dtype(dtype)
    if "block" in given:
        # block=256 and block=(256,) differ on a matrix, so a tuple is given all three dimensions.
        block = given["block"]
        is_tuple = isinstance(block, (tuple, list))
        options["block"] = (
            [*block, *[1] * (3 - len(block))] if is_tuple else [operator.index(block)]
        )
    if "device" in given:
        options["run_on"] = str(given["device"])
    return options


def _dtype_of_numbers(a: Any, b: Any) -> Any:
    """The dtype of two numbers' sum. It reads only their types, since their values may change."""
    kinds = torch_meta.NUMBERS[type(a)], torch_meta.NUMBERS[type(b)]
    if complex in kinds:
        return torch.complex128
    return torch.float64 if float in kinds else torch.int64 if int in kinds else torch.bool


def _is_changing_float(x: Any) -> bool:
    is_traced_float = type(x) is float and torch.compiler.is_dynamo_compiling()
    return is_traced_float and not symbolic_shapes.has_static_value(x)


def add_changing_float(a: Any, b: Any, **options: Any) -> Any:
    """A function of its own, so that gpuadd/torch.py can keep its graphs out of PyTorch's cache."""
    return torch_operator.ADD(a, b, **options)


def _call_operator(a: Any, b: Any, options: dict[str, Any]) -> Any:
    if torch.compiler.is_compiling():
        options = {**options, "revision": _REVISION}
    return (add_changing_float if _is_changing_float(b) else torch_operator.ADD)(a, b, **options)


def _as_scalar(x: Any, dtype: Any) -> Any:
    """A number as an operator can take it, beside a tensor of that dtype."""
    if type(x) in (bool, torch.SymBool):
        return symbolic_shapes.guard_scalar(x)  # the compiler cannot pass on a changing bool
    if type(x) is int and (dtype.is_floating_point or dtype.is_complex) and abs(x) >= 2**63:
        return float(x)  # as NumPy reads it; an operator's int has 64 bits
    return x


def _number_as_tensor(x: Any, dtype: Any) -> Any:
    x = _as_scalar(x, dtype)
    if type(x) in (float, torch.SymFloat):
        return torch_scalars.as_tensor(x, torch.float64, "cpu").to(dtype)
    return torch.full((), x, dtype=dtype, device="cpu")


def add(a: Any, b: Any, /, out: Any = None, **keywords: Any) -> Any:
    options = _options(keywords)
    a, b = _as_operand(a), _as_operand(b)
    if type(a) in _NUMBERS:
        a, b = b, a
    if type(a) in _NUMBERS:
        # The operator needs one tensor, and a number that has the sum's dtype changes no sum.
        a = _number_as_tensor(a, options.get("dtype") or _dtype_of_numbers(a, b))
    if isinstance(a, torch.Tensor):
        b = _as_scalar(b, a.dtype)
    if out is None or out is ...:
        return _call_operator(a, b, options)
    if not isinstance(out, _TENSORS):
        raise TypeError(
            f"the sum goes through PyTorch, so out must be a tensor, not {type(out).__name__}"
        )
    return out.copy_(_call_operator(a, b, {**options, "out_dtype": out.dtype}))
