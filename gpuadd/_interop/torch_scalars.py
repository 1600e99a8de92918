"""Keeps the host's values from going stale in a graph of torch.compile.

A float that changes between calls stays a variable of the graph only in PyTorch's own arithmetic.
Any other use compiles its value in, and PyTorch's cache may then serve that graph for other values.
Likewise the compiler's CUDA graphs would replay the value that a CPU tensor had at their capture.
So such a float or tensor is first put on the sum's device, by an operation that the compiler knows.
"""

from typing import Any

import torch

from gpuadd._interop import torch_meta


def as_tensor(x: Any, dtype: Any, device: Any) -> Any:
    """A float or a 0-d CPU tensor, as a tensor on the device. A copy would wait for the GPU."""
    return torch.ones((), dtype=dtype, device=device) * x


def _add_float(a: Any, b: Any, options: dict[str, Any]) -> Any:
    """Adds the float b as a tensor. That would promote differently, so the dtype is spelled out."""
    total = torch_meta.sum_dtype(a, b, **options)
    out_dtype = options.get("out_dtype") or total
    # A float beside bfloat16 is added in float32, and the sum is rounded once.
    is_widened = total == torch.bfloat16 and not options.get("dtype")
    dtype = torch.float32 if is_widened else total
    number = as_tensor(b, torch.float64, a.device)
    # Operands of one dtype get the fastest kernel. For float16 the number stays float64, since
    # PyTorch would round it twice on the way.
    number = number.float() if dtype == torch.float32 else number
    options = options | {"dtype": dtype, "casting": "unsafe"}
    options["out_dtype"] = total if is_widened else out_dtype
    return torch.ops.gpuadd.add(a, number, **options).to(out_dtype)


def _beside(x: Any, other: Any) -> Any:
    """x, on the device of the other tensor if it is on the CPU."""
    if not x.is_cpu:
        return x
    is_float = x.ndim == 0 and x.is_floating_point()
    return as_tensor(x, x.dtype, other.device) if is_float else x.to(other.device)


def functionalize(mode: Any, overload: Any, types: Any, operands: Any, options: Any) -> Any:
    """The operator's rule for a mode that every compiled graph passes through, below autograd."""
    a, b = operands
    if isinstance(b, torch.SymFloat):
        with mode:
            return _add_float(a, b, options)
    if isinstance(b, torch.Tensor) and a.is_cpu != b.is_cpu:
        with mode:
            return overload(_beside(a, b), _beside(b, a), **options)
    return mode.__torch_dispatch__(overload, types, operands, options)
