"""How the benchmarks of arrays on the GPU make their data, check a sum and time it."""

import statistics
import time
import timeit
from collections.abc import Callable
from typing import Any

import torch

import gpuadd

TURNS = 9
CALLS_IN_A_GRAPH = 10
# After memory is freed, an H200 runs any add a tenth slower, for about 3 ms per GiB that was freed.
SECONDS_AFTER_FREEING = 0.5
Calls = dict[str, Callable[[], Any]]


def new(shape: int | tuple[int, ...], dtype: str = "float32") -> torch.Tensor:
    values = torch.empty(shape, dtype=getattr(torch, dtype), device="cuda")
    return values.uniform_() if values.is_floating_point() else values.random_(100)


def empty_caches() -> None:
    """Or what one library keeps would leave no room for the others."""
    import cupy  # here, so that a benchmark of PyTorch alone does not load it

    torch.cuda.empty_cache()
    cupy.get_default_memory_pool().free_all_blocks()
    gpuadd.release_memory()
    time.sleep(SECONDS_AFTER_FREEING)


def add(a: Any, b: Any) -> Any:
    return a + b


def check(calls: Calls, expected: torch.Tensor) -> None:
    for name, call in calls.items():
        got = call()
        if not torch.equal(got if torch.is_tensor(got) else torch.from_dlpack(got), expected):
            raise SystemExit(f"{name} gave a wrong sum")


def time_on_gpu(calls: Calls) -> dict[str, float]:
    """Each one's median seconds between two CUDA events, taking turns."""
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(TURNS):
        for name, call in calls.items():
            torch.cuda._sleep(10**6)  # keeps the GPU busy while the timed call is queued
            call()
            start.record()
            call()
            stop.record()
            stop.synchronize()
            times[name].append(start.elapsed_time(stop) / 1000)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def capture(call: Callable[[], Any]) -> torch.cuda.CUDAGraph:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS_IN_A_GRAPH):
            call()
    return graph


def time_in_graphs(calls: Calls) -> dict[str, float]:
    """Each one's median seconds a call in replays of a graph, so without the host's work."""
    times = time_on_gpu({name: capture(call).replay for name, call in calls.items()})
    return {name: seconds / CALLS_IN_A_GRAPH for name, seconds in times.items()}


def seconds_each(call: Callable[[], Any], repeats: int) -> float:
    """By the host's clock, until the GPU is done."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    timeit.timeit(call, number=repeats)
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / repeats


def time_in_a_loop(calls: Calls, repeats: int) -> dict[str, float]:
    """Each one's median seconds a call, taking turns."""
    turns = [[seconds_each(call, repeats) for call in calls.values()] for _ in range(TURNS)]
    return dict(zip(calls, map(statistics.median, zip(*turns, strict=True)), strict=True))
