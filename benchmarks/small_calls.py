"""Contiguous arrays on the GPU, added in a loop: the smallest call, and then each size."""

import operator
import os
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cupy
import torch
from bandwidth_plot import draw
from gpu_timing import Calls, check, empty_caches, new, time_in_a_loop
from timing import microseconds, print_spread, print_table, verdict

import gpuadd

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "bandwidth.png"
CHAIN = 50


def smallest_calls() -> list[list[str]]:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    a, b, out = (new(1024) for _ in range(3))
    in_cupy = [cupy.from_dlpack(x).copy() for x in (a, b)]
    in_jax = [jax.device_put(x.cpu().numpy()) for x in (a, b)]
    own = [gpuadd.to_device(x) for x in (a, b)]
    recorded = [x.clone().requires_grad_() for x in (a, b)]
    pytorch = partial(operator.add, a, b)
    cases = {
        "Tensors": (pytorch, (a, b), 1.15),
        "Tensors, with `out=`": (partial(torch.add, a, b, out=out), (a, b, out), 1.15),
        "Tensors that autograd records": (partial(operator.add, *recorded), recorded, 0.8),
        "CuPy arrays": (partial(operator.add, *in_cupy), in_cupy, 1.15),
        "JAX arrays": (partial(operator.add, *in_jax), in_jax, 0.6),
        "`DeviceArray`s, beside PyTorch": (pytorch, own, 1.75),
    }
    rows = []
    for title, (theirs, operands, target) in cases.items():
        calls: Calls = {"theirs": theirs, "gpuadd": partial(gpuadd.add, *operands)}
        check(calls, a + b)
        times = time_in_a_loop(calls, 2000)
        speed = verdict(times["theirs"] / times["gpuadd"], target)
        rows.append([title, *map(microseconds, times.values()), *speed])
    return rows


def chain(add: Callable[..., Any], x: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Adds b again and again, and gives the gradient of the last of x and b that needs one."""
    total = x
    for _ in range(CHAIN):
        total = add(total, b)
    return torch.autograd.grad(total, (x, b) if b.requires_grad else x, b.detach())[-1]


def chains() -> list[list[str]]:
    x, b = new(1024).requires_grad_(), new(1024)
    cases = {"Both need gradients": (b.clone().requires_grad_(), 0.8), "Only x does": (b, None)}
    rows = []
    for title, (other, target) in cases.items():
        adds = {"theirs": operator.add, "gpuadd": gpuadd.add}
        calls: Calls = {name: partial(chain, add, x, other) for name, add in adds.items()}
        check(calls, calls["theirs"]())
        times = time_in_a_loop(calls, 40)
        speed = verdict(times["theirs"] / times["gpuadd"], target)
        rows.append([title, *(microseconds(seconds / CHAIN) for seconds in times.values()), *speed])
    return rows


def rates_at(power: int) -> dict[str, float]:
    """GB/s for 2^power float32. The plain "gpuadd" adds DeviceArrays."""
    empty_caches()
    a, b = new(2**power), new(2**power)
    calls: Calls = {
        "PyTorch": partial(operator.add, a, b),
        "CuPy": partial(operator.add, cupy.from_dlpack(a), cupy.from_dlpack(b)),
        "gpuadd, tensors": partial(gpuadd.add, a, b),
        "gpuadd": partial(gpuadd.add, gpuadd.to_device(a), gpuadd.to_device(b)),
    }
    check(calls, a + b)
    times = time_in_a_loop(calls, min(max(2 ** (33 - power), 20), 1000))
    return {name: 12 * 2**power / seconds / 1e9 for name, seconds in times.items()}


def main() -> None:
    name = gpuadd.device_query("cuda").name
    header = ["1,024 float32", "The library's own", "gpuadd", "Speed-up", "Target"]
    print_table(f"The smallest call, on an {name} (µs)", header, smallest_calls())
    print_table(f"Forward and backward, in a chain of {CHAIN} (µs a sum)", header, chains())
    rates = {power: rates_at(power) for power in range(10, 29)}
    rows = [[f"2^{p}", *(f"{rate:,.1f}" for rate in row.values())] for p, row in rates.items()]
    print_table("Against size (GB/s)", ["Elements", *rates[10]], rows)
    tensors, own = (
        {power: row[ours] / row["PyTorch"] for power, row in rates.items()}
        for ours in ("gpuadd, tensors", "gpuadd")
    )
    ratios = {"Tensors": [*tensors.values()], "`DeviceArray`s": [*own.values()]}
    print_spread("Over PyTorch, at every size", ratios, dict.fromkeys(ratios, (None, None, 1)))
    middling = statistics.geometric_mean(own[power] for power in (20, 21, 22))
    print(
        "\nDeviceArrays from 2^20 to 2^22, over PyTorch: {} ({})".format(*verdict(middling, 1.35))
    )
    draw(rates, name, PICTURE)


if __name__ == "__main__":
    main()
