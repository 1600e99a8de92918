"""A minute of mixed, checked calls from 8 threads, with the memory in use every ten seconds."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from costs import MIB, free_gpu_bytes, resident_bytes
from timing import print_table

import gpuadd

THREADS = 8


def call_until(deadline: float) -> int:
    rng = np.random.default_rng()
    data = rng.integers(0, 100, 2**22, np.int8)
    calls = 0
    while time.monotonic() < deadline:
        rows, columns = (int(2 ** rng.uniform(0, 11)) for _ in range(2))
        a = data[: rows * columns].reshape(rows, columns).astype(rng.choice(list("bhlefdF")))
        b = data[-rows * columns :].reshape(columns, rows).T
        b = [a, b, b[0], a[::-1], 1][rng.integers(5)]
        expected = a + b
        options = [{}, {}, {"block": 256}, {"out": a}, {"device": "cpu"}][rng.integers(5)]
        if not np.array_equal(gpuadd.add(a, b, **{"device": "cuda", **options}), expected):
            raise SystemExit(f"a wrong sum: {a.dtype} {a.shape}, {list(options)}")
        calls += 1
    return calls


def soak() -> Iterator[list[str]]:
    gpuadd.add(1, 2, device="cuda")
    free_at_first, calls = free_gpu_bytes(), 0
    for elapsed in range(10, 70, 10):
        with ThreadPoolExecutor(THREADS) as callers:
            calls += sum(callers.map(call_until, [time.monotonic() + 10] * THREADS))
        info = gpuadd.memory_info()
        sizes = resident_bytes(), info.host_cached, free_at_first - free_gpu_bytes()
        yield [str(elapsed), f"{calls:,}", *(f"{size // MIB:,}" for size in sizes)]


if __name__ == "__main__":
    os.environ.setdefault("GPUADD_CACHE_BYTES", str(256 * MIB))  # a cap that is soon reached
    header = ["Seconds", "Calls", "Resident MiB", "Cached MiB", "GPU MiB"]
    print_table("Mixed calls from 8 threads", header, soak())
