"""Layouts drawn at random, on the GPU: gpuadd beside PyTorch and torch.compile."""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from threading import Lock
from typing import Any

import torch
from gpu_timing import Calls, add, check, new, time_on_gpu
from random_layouts import ITEM_BYTES, Layout, View, draw
from timing import print_spread, print_table

import gpuadd

RESULT_BYTES = 2**28


def inductor(gpu_lock: Lock, graph: Any, inputs: Any) -> Any:
    """torch.compile's default backend. It autotunes later, in the first call, under the lock."""
    torch.cuda.synchronize()
    gpu_lock.release()
    try:
        return torch._dynamo.lookup_backend("inductor")(graph, inputs)
    finally:
        gpu_lock.acquire()


def measure(gpu_lock: Lock, layout: Layout) -> dict[str, float]:
    """GB/s of the bytes that must move."""
    torch.compiler.reset()
    compiled = torch.compile(add, dynamic=False, backend=partial(inductor, gpu_lock))
    adders = {"PyTorch": add, "torch.compile": compiled, "gpuadd": gpuadd.add}
    with gpu_lock:
        a, b = (new(x.storage_size, layout.dtype).as_strided(*x) for x in (layout.a, layout.b))
        calls: Calls = {name: partial(adder, a, b) for name, adder in adders.items()}
        check(calls, a + b)
        times = time_on_gpu(calls)
    return {name: layout.bytes_moved / seconds / 1e9 for name, seconds in times.items()}


def measure_all(layouts: list[Layout]) -> list[dict[str, float]]:
    """Compiling takes seconds, so several processes do it at once. One at a time uses the GPU."""
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    context, workers = multiprocessing.get_context("spawn"), min(os.cpu_count() or 1, 12)
    with context.Manager() as manager, ProcessPoolExecutor(workers, context) as pool:
        return list(pool.map(partial(measure, manager.Lock()), layouts))


def report(layouts: list[Layout], rates: list[dict[str, float]], limit: float) -> None:
    def over(peer: str) -> list[float]:
        return [found["gpuadd"] / found[peer] for found in rates]

    shares = {f"{name}, of the limit": [r[name] / limit for r in rates] for name in rates[0]}
    print_spread(
        f"{len(layouts)} random layouts; the limit is {limit:,.0f} GB/s",
        shares | {f"gpuadd over {peer}": over(peer) for peer in ("PyTorch", "torch.compile")},
        {"gpuadd over PyTorch": (None, None, 0.98), "gpuadd over torch.compile": (1.1, 0.9, 0.7)},
    )
    ratios = dict(zip(layouts, over("torch.compile"), strict=True))
    groups = [*ITEM_BYTES, *sorted({layout.kind for layout in layouts})]
    by_group = {g: [r for x, r in ratios.items() if g in (x.dtype, x.kind)] for g in groups}
    print_spread("Over torch.compile", {group: r for group, r in by_group.items() if r})
    worst = sorted(zip(over("torch.compile"), map(str, layouts), rates, strict=True))[:5]
    rows = [[name, *(f"{rate:,.0f}" for rate in found.values())] for _, name, found in worst]
    print_table("The worst against torch.compile (GB/s)", ["Shapes, by strides", *rates[0]], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=100, help="gpuadd was tuned on 1 to 4")
    parser.add_argument("--count", type=int, default=200)
    options = parser.parse_args()
    layouts = list(draw(options.seed, options.count, RESULT_BYTES))
    vector = View((RESULT_BYTES,), (1,))
    contiguous, *rates = measure_all([Layout("", "float32", vector, vector), *layouts])
    print(gpuadd.device_query("cuda").name)
    report(layouts, rates, contiguous["PyTorch"])


if __name__ == "__main__":
    main()
