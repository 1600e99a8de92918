"""The operator torch.ops.gpuadd.add: its kernels, its derivatives and its rule for vmap.

Its overload `Scalar` takes a Python number as b. Three of its keywords are not add's:

- `out_dtype` is the dtype of add's `out`, which the sum is cast to.
- `run_on` is add's `device`. PyTorch gives an argument of that name its own meaning.
- `revision` changes nothing but the key of a compiled graph in PyTorch's caches.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch._functorch.utils import enable_single_level_autograd_function
from torch._subclasses.functional_tensor import FunctionalTensorMode
from torch.autograd import forward_ad

from gpuadd import _core
from gpuadd._interop import torch_autograd, torch_meta, torch_scalars, torch_versions

torch_versions.require(torch_versions.OLDEST_FOR_OPERATOR)

_OPTIONS = (
    "ScalarType? dtype=None, ScalarType? out_dtype=None, str casting='same_kind', str order='K', "
    "int[]? block=None, int? per_thread=None, str? run_on=None, int revision=0"
)
_ADDS_KEYWORDS = "dtype", "casting", "order", "block", "per_thread"


def _add_into(out: Any, a: Any, b: Any, options: dict[str, Any]) -> Any:
    keywords = {name: x for name, x in options.items() if name in _ADDS_KEYWORDS}
    if len(keywords.get("block") or ()) == 1:
        (keywords["block"],) = keywords["block"]
    return _core.add_directly(a, b, out, device=options.get("run_on"), **keywords)


def _cuda_kernel(a: Any, b: Any, **options: Any) -> Any:
    out = torch_meta.empty_sum(a, b, **options) if options.get("out_dtype") else None
    return _add_into(out, a, b, options)


def _cpu_kernel(a: Any, b: Any, **options: Any) -> Any:
    """Adds on the CPU, where gpuadd has no bfloat16: it adds in float32, and PyTorch rounds."""

    def as_array(x: Any) -> Any:
        if not isinstance(x, torch.Tensor):
            return x
        if options.get("dtype") == torch.bfloat16:
            x = x.bfloat16()
        x = x.float() if x.dtype == torch.bfloat16 else x
        _core.copy_on_gpu(x.detach())  # which refuses a tensor that has lost its storage
        return np.from_dlpack(x.detach())

    out = torch_meta.empty_sum(a, b, **options)
    total = torch_meta.sum_dtype(a, b, **options)
    if total == torch.bfloat16 and options.get("dtype") and not isinstance(b, torch.Tensor):
        b = torch.tensor(b, dtype=total)
    wide = torch.float32 if total == torch.bfloat16 else total
    is_rounded = torch.bfloat16 in (total, out.dtype)
    into = torch.empty_like(out, dtype=wide) if is_rounded else out
    checked = {"dtype": str(wide).removeprefix("torch."), "casting": "unsafe"}
    _add_into(into.numpy(), as_array(a), as_array(b), options | checked)
    return out.copy_(into.to(total)) if is_rounded else out


def _cast(x: Any, dtype: Any) -> Any:
    return (x.real if x.is_complex() and not dtype.is_complex else x).to(dtype)


class _Derivatives(torch_autograd.Function):
    """torch.library can register a backward rule, but would drop a forward one's tangents."""

    @staticmethod
    def forward(ctx: Any, a: Any, b: Any, dtype: Any, add: Callable[[], Any]) -> Any:
        total = add()
        ctx.set_materialize_grads(False)
        ctx.inputs = [
            (x.shape, x.dtype, x.device) if isinstance(x, torch.Tensor) else None for x in (a, b)
        ]
        ctx.dtype, ctx.total = dtype, (total.shape, total.dtype, total.device)
        return total

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, ...]:
        gradients = [None] * 4
        if gradient is None:
            return tuple(gradients)
        gradient = _cast(gradient, ctx.dtype)
        for i in (0, 1):
            if ctx.needs_input_grad[i]:
                shape, dtype, device = ctx.inputs[i]
                own = gradient if dtype.is_complex else gradient.real
                # Autograd itself sums over broadcast axes and casts, but only on one device.
                gradients[i] = own if own.device == device else own.sum_to_size(shape).to(device)
        return tuple(gradients)

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> Any:
        shape, dtype, device = ctx.total
        with forward_ad._set_fwd_grad_enabled(True):  # or in jvp(jvp(f)) the outer would see zeros
            terms = [_cast(x, ctx.dtype).to(device) for x in tangents if x is not None]
            return _cast(sum(terms, terms[0].new_zeros(shape)), dtype)


def _has_derivative(x: Any) -> bool:
    # forward_ad.unpack_dual would miss the level that a compiled graph enters.
    return isinstance(x, torch.Tensor) and bool(
        (x.requires_grad and torch.is_grad_enabled())
        or torch._unpack_dual(x, 0).tangent is not None
    )


def _autograd_kernel(overload: Any, keys: Any, a: Any, b: Any, **options: Any) -> Any:
    def add() -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return overload.redispatch(keys & torch._C._after_autograd_keyset, a, b, **options)

    if not (_has_derivative(a) or _has_derivative(b)):
        return add()
    dtype = torch_meta.sum_dtype(a, b, **options)
    if not all(
        x.is_floating_point or x.is_complex for x in (dtype, options.get("out_dtype") or dtype)
    ):
        return add()

    # A Function switches both modes off, but in grad(grad(f)) the outer transform needs them.
    backward_mode, forward_mode = torch.is_grad_enabled(), torch._C._is_fwd_grad_enabled()

    def add_in_callers_modes() -> Any:
        with torch.set_grad_enabled(backward_mode), forward_ad._set_fwd_grad_enabled(forward_mode):
            return add()

    with enable_single_level_autograd_function():
        return _Derivatives.apply(a, b, dtype, add_in_callers_modes)


def _vmap(overload: Any, info: Any, axes: Any, a: Any, b: Any, **options: Any) -> tuple[Any, int]:
    """The batch axis goes first, in front of all the axes that broadcasting lines up."""
    pairs = list(zip((a, b), axes, strict=True))
    ndim = max(x.ndim - (axis is not None) for x, axis in pairs if isinstance(x, torch.Tensor))
    a, b = (
        x if axis is None else x.movedim(axis, 0)[(slice(None), *[None] * (ndim + 1 - x.ndim))]
        for x, axis in pairs
    )
    return overload(a, b, **options), 0


_library = torch.library.Library("gpuadd", "DEF")
_library.define(
    f"add(Tensor a, Tensor b, *, {_OPTIONS}) -> Tensor", tags=torch.Tag.pt2_compliant_tag
)
_library.define(
    f"add.Scalar(Tensor a, Scalar b, *, {_OPTIONS}) -> Tensor", tags=torch.Tag.pt2_compliant_tag
)
ADD = torch.ops.gpuadd.add
for _overload in (ADD.default, ADD.Scalar):
    _library.impl(_overload, _cpu_kernel, "CPU")
    _library.impl(_overload, _cuda_kernel, "CUDA")
    _library.impl(_overload, partial(_autograd_kernel, _overload), "Autograd", with_keyset=True)
    torch.library.register_fake(_overload, torch_meta.empty_sum, lib=_library)
    torch.library.register_vmap(_overload, partial(_vmap, _overload), lib=_library)
    torch.library.register_torch_dispatch(
        _overload, FunctionalTensorMode, torch_scalars.functionalize, lib=_library
    )
