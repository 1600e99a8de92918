"""Layouts drawn at random, on the GPU: gpuadd beside PyTorch and torch.compile."""

import argparse
import multiprocessing
import os
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from threading import Lock
from typing import Any, NamedTuple

import torch
from gpu_timing import Calls, add, check, new, time_in_a_loop, time_in_graphs
from random_layouts import MIB, SCALAR, Layout, draw, draw_everyday
from timing import microseconds, print_spread, print_table

import gpuadd

DRAWS = {"everyday": draw_everyday, "large": draw}
PEERS = "PyTorch", "torch.compile"
# For the geometric mean, the tenth percentile and the worst, in GPU time.
TARGETS: dict[str, dict[str, tuple[float | None, float | None, float | None]]] = {
    "everyday": {"PyTorch": (None, None, 0.95), "torch.compile": (1.0, 0.8, 0.55)},
    "large": {"PyTorch": (None, None, 0.95), "torch.compile": (1.02, 0.92, 0.6)},
}


class Times(NamedTuple):
    """Each library's seconds a call."""

    in_graphs: dict[str, float]
    in_a_loop: dict[str, float]


def add_in_place(a: torch.Tensor, b: Any) -> torch.Tensor:
    return a.add_(b)


def inductor(gpu_lock: Lock, graph: Any, inputs: Any) -> Any:
    """torch.compile's default backend. It autotunes later, in the first call, under the lock."""
    torch.cuda.synchronize()
    gpu_lock.release()
    try:
        return torch._dynamo.lookup_backend("inductor")(graph, inputs)
    finally:
        gpu_lock.acquire()


def measure(gpu_lock: Lock, layout: Layout) -> Times:
    torch.compiler.reset()
    eager = add_in_place if layout.in_place else add
    compiled = torch.compile(eager, dynamic=False, backend=partial(inductor, gpu_lock))
    with gpu_lock:
        a, b = (
            3 if view == SCALAR else new(view.storage_size, dtype).as_strided(*view)
            for view, dtype in ((layout.a, layout.dtype), (layout.b, layout.b_dtype))
        )
        calls: Calls = {
            "PyTorch": partial(eager, a, b),
            "torch.compile": partial(compiled, a, b),
            "gpuadd": partial(gpuadd.add, a, b, *([a] if layout.in_place else [])),
        }
        for name, call in calls.items():  # one at a time, as a sum in place changes a
            check({name: call}, add(a, b))
        return Times(time_in_graphs(calls), time_in_a_loop(calls, 20))


def measure_all(layouts: list[Layout]) -> list[Times]:
    """Compiling takes seconds, so several processes do it at once. One at a time uses the GPU."""
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    context, workers = multiprocessing.get_context("spawn"), min(os.cpu_count() or 1, 12)
    with context.Manager() as manager, ProcessPoolExecutor(workers, context) as pool:
        return list(pool.map(partial(measure, manager.Lock()), layouts))


def speed_over(peer: str, seconds: dict[str, float]) -> float:
    return seconds[peer] / seconds["gpuadd"]


def groups_of(layout: Layout) -> list[str]:
    size = "up to 8 MiB" if layout.result_bytes <= 8 * MIB else "over 8 MiB"
    dtype = layout.dtype if layout.dtype == layout.b_dtype else "mixed dtypes"
    return [layout.kind, dtype, f"results {size}", *(["in place"] if layout.in_place else [])]


def report(name: str, found: dict[Layout, Times]) -> None:
    title = f"{len(found)} {name} layouts: gpuadd's speed over each peer"
    on_gpu = {layout: times.in_graphs for layout, times in found.items()}
    ratios = {peer: [speed_over(peer, x) for x in on_gpu.values()] for peer in PEERS}
    print_spread(f"{title}, in GPU time", ratios, TARGETS[name])
    ratios = {peer: [speed_over(peer, x.in_a_loop) for x in found.values()] for peer in PEERS}
    print_spread(f"{title}, in a Python loop", ratios)

    by_group = defaultdict(list)
    for layout, seconds in on_gpu.items():
        for group in groups_of(layout):
            by_group[group].append(speed_over("torch.compile", seconds))
    print_spread("Over torch.compile, in GPU time", dict(sorted(by_group.items())))
    for peer in PEERS:
        worst = sorted(on_gpu, key=lambda layout: speed_over(peer, on_gpu[layout]))[:5]
        rows = [[str(layout), *map(microseconds, on_gpu[layout].values())] for layout in worst]
        print_table(
            f"The worst against {peer} (µs)", ["Shapes, by strides", *PEERS, "gpuadd"], rows
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draw", choices=DRAWS, nargs="+", default=DRAWS)
    parser.add_argument("--seed", type=int, default=200, help="tuning used seeds 1 to 4, and 100")
    parser.add_argument("--count", type=int, default=200)
    options = parser.parse_args()
    draws = {name: list(DRAWS[name](options.seed, options.count)) for name in options.draw}
    layouts = list(chain(*draws.values()))
    times = dict(zip(layouts, measure_all(layouts), strict=True))
    print(gpuadd.device_query("cuda").name)
    for name, drawn in draws.items():
        report(name, {layout: times[layout] for layout in drawn})


if __name__ == "__main__":
    main()
