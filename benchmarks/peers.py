"""Each library's way to add two NumPy arrays and get a NumPy array back."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:  # timing imports gpuadd, whose import is timed like the others'
    from timing import Adder, Array


def cupy() -> Adder:
    import cupy as cp

    return lambda a, b: (cp.asarray(a) + cp.asarray(b)).get()


def pytorch() -> Adder:
    import torch

    return lambda a, b: (torch.from_numpy(a).cuda() + torch.from_numpy(b).cuda()).cpu().numpy()


def jax() -> Adder:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    add = jax.jit(jax.numpy.add)
    return lambda a, b: np.asarray(add(a, b))


def pytorch_by_hand(like: Array) -> Adder:
    """Reused pinned and device buffers, and non-blocking copies. A result overwrites the last."""
    import torch

    hosts = [torch.from_numpy(like).pin_memory() for _ in range(3)]
    x, y = (torch.empty_like(hosts[0], device="cuda") for _ in range(2))

    def add(a: Array, b: Array) -> Array:
        x.copy_(hosts[0].copy_(torch.from_numpy(a)), non_blocking=True)
        y.copy_(hosts[1].copy_(torch.from_numpy(b)), non_blocking=True)
        hosts[2].copy_(x.add_(y), non_blocking=True)
        torch.cuda.synchronize()
        return hosts[2].numpy()

    return add


def pytorch_cpu(a: Array, b: Array) -> Adder:
    """The tensors are made beforehand and stay tensors, so only PyTorch's add is timed."""
    import torch

    x, y = torch.from_numpy(a), torch.from_numpy(b)
    return lambda _a, _b: x + y


def gpuadd(device: str = "cuda") -> Adder:
    import gpuadd

    return lambda a, b: gpuadd.add(a, b, device=device)


GPU_PEERS: dict[str, Callable[[], Adder]] = {"CuPy": cupy, "PyTorch": pytorch, "JAX": jax}
OURS: dict[str, Callable[[], Adder]] = {"gpuadd": gpuadd, "gpuadd CPU": partial(gpuadd, "cpu")}
