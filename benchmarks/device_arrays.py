"""Chosen layouts on the GPU: gpuadd beside PyTorch, CuPy, torch.compile and CUB."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial

import cupy
import torch
from device_layouts import MAIN, OTHERS, Layout
from gpu_timing import Calls, add, check, empty_caches, new, time_on_gpu
from timing import print_table, verdict

import gpuadd
import kernels


def temporary_bytes(call: Callable[[], torch.Tensor]) -> int:
    """All that a call takes beyond its result: from PyTorch, or from gpuadd's pool."""
    gpuadd.release_memory()
    torch.cuda.reset_peak_memory_stats()
    _result = call()
    ours = gpuadd.memory_info()
    theirs = torch.cuda.max_memory_allocated() - torch.cuda.memory_allocated()
    return theirs + ours.gpu_in_use + ours.gpu_cached


def measure(layout: Layout, compiled: bool) -> tuple[dict[str, float], int]:
    """GB/s of the bytes that must move, and the bytes of gpuadd's temporaries."""
    empty_caches()
    a, b = layout(new)
    calls: Calls = {
        "PyTorch": partial(add, a, b),
        "CuPy": partial(add, cupy.from_dlpack(a), cupy.from_dlpack(b)),
        "gpuadd": partial(gpuadd.add, a, b),
    }
    if compiled:
        torch.compiler.reset()
        calls["torch.compile"] = partial(torch.compile(add, dynamic=False), a, b)
    check(calls, a + b)
    moved = a.nbytes + b.nbytes + (a + b).nbytes
    rates = {name: moved / seconds / 1e9 for name, seconds in time_on_gpu(calls).items()}
    return rates, temporary_bytes(calls["gpuadd"])


def main_layouts() -> float:
    """Prints the tables, and gives PyTorch's rate on contiguous float32."""
    results = {title: measure(layout, compiled=True) for title, layout in MAIN.items()}
    rates = [found for found, _ in results.values()]
    limit, peers = rates[0]["PyTorch"], [name for name in rates[0] if name != "gpuadd"]
    rows = [
        [
            title,
            *(f"{found[name]:,.0f}" for name in (*peers, "gpuadd")),
            *verdict(found["gpuadd"] / limit, 0.85),
            *verdict(found["gpuadd"] / found["PyTorch"], 0.98),
        ]
        for title, found in zip(results, rates, strict=True)
    ]
    header = ["Layout", *peers, "gpuadd", "Of the limit", "Target", "Over PyTorch", "Target"]
    print_table("Layouts (GB/s)", header, rows)

    means = {
        name: statistics.geometric_mean(r["gpuadd"] / r[name] for r in rates) for name in peers
    }
    targets = {"PyTorch": 1.3, "CuPy": 2.2}
    rows = [[name, *verdict(mean, targets.get(name))] for name, mean in means.items()]
    print_table("Geometric means", ["gpuadd's speed over", "Ratio", "Target"], rows)
    print(f"\nThe largest temporary: {max(extra for _, extra in results.values()):,} bytes")
    return limit


def other_layouts(limit: float) -> Iterator[list[str]]:
    for title, layout in OTHERS.items():
        rates, _ = measure(layout, compiled=False)
        cells = [f"{rate:,.0f}" for rate in rates.values()]
        yield [title, *cells, *(f"{rates['gpuadd'] / x:.2f}x" for x in (limit, rates["PyTorch"]))]


def main() -> None:
    print(gpuadd.device_query("cuda").name)
    limit = main_layouts()
    header = ["Layout", "PyTorch", "CuPy", "gpuadd", "Of the limit", "Over PyTorch"]
    print_table("Other layouts (GB/s)", header, other_layouts(limit))
    kernels.main()


if __name__ == "__main__":
    main()
