"""What the headline leaves out: the first call, other layouts, idle threads, memory and scale."""

import os
import signal
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import peers
from timing import Array, microseconds, print_table, race, random_pair, verdict

import gpuadd

MIB = 2**20
FIRST_CALL = """
import sys, time, numpy as np
a, b = np.random.default_rng().random((2, 10**6), "f")
start = time.perf_counter()
import peers
add = (peers.GPU_PEERS | peers.OURS)[sys.argv[1]]()
ready = time.perf_counter()
result = add(a, b)
print(ready - start, time.perf_counter() - ready)
assert np.array_equal(result, a + b)
"""


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def free_gpu_bytes() -> int:
    import cupy

    return cupy.cuda.runtime.memGetInfo()[0]


def first_calls() -> Iterator[list[str]]:
    for name in peers.GPU_PEERS | peers.OURS:
        command = [sys.executable, "-c", FIRST_CALL, name]
        printed = subprocess.check_output(command, cwd=Path(__file__).parent, text=True)
        yield [name, *(f"{1000 * float(seconds):,.0f}" for seconds in printed.split())]


def layouts() -> Iterator[list[str]]:
    a, b = random_pair((4096, 4096))
    pixels = random_pair((4096, 4096, 3), "uint8")[0]
    cases: dict[str, tuple[Array, Array]] = {
        "a + b": (a, b),
        "a + b[0]": (a, b[0]),
        "a + b.T": (a, b.T),
        "a[1:, 1:] + b[:-1, :-1]": (a[1:, 1:], b[:-1, :-1]),
        "a[:, ::2] + b[:, ::2]": (a[:, ::2], b[:, ::2]),
        "float16 + float32": (a.astype("e"), b),
        "uint8 (m, m, 3) + (3,)": (pixels, pixels[0, 0]),
    }
    adders = {name: make() for name, make in (peers.GPU_PEERS | peers.OURS).items()}
    for title, operands in cases.items():
        times = race(adders | {"NumPy": np.add}, *operands)
        yield [f"`{title}`", *map(microseconds, times.values())]


def after_a_pause() -> Iterator[list[str]]:
    adders = [peers.cupy(), peers.pytorch(), peers.gpuadd(), peers.gpuadd("cpu"), np.add]
    for size in (1024, 10**6, 2**23):
        a, b = random_pair(size)
        pause = partial(time.sleep, 0.02)
        times = [timeit.repeat(partial(add, a, b), pause, repeat=15, number=1) for add in adders]
        yield [f"{size:,}", *(microseconds(statistics.median(seconds)) for seconds in times)]


def memory_and_scale() -> Iterator[list[str]]:
    add = peers.gpuadd()
    add(*random_pair(1))  # the context is not counted
    last_seconds = None
    for size in (5 * 10**6, 5 * 10**7, 5 * 10**8):
        a, b = random_pair(size)
        gpuadd.release_memory()
        gpu, host = free_gpu_bytes(), resident_bytes()
        seconds = race({"gpuadd": add}, a, b)["gpuadd"]
        host = resident_bytes() - host - gpuadd.memory_info().host_cached
        gpu -= free_gpu_bytes()
        growth = f"{seconds / last_seconds:.1f}x" if last_seconds else ""
        share = verdict(max(host, gpu) / (256 * MIB), 1, at_most=True)
        yield [
            f"{size:,}",
            microseconds(seconds),
            growth,
            str(host // MIB),
            str(gpu // MIB),
            *share,
        ]
        last_seconds = seconds


def ctrl_c() -> Iterator[list[str]]:
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    column = random_pair((2**16, 1), "int8")[0]
    out = np.empty((2**16, 2**15), "f2")
    for options in ({"device": "cuda"}, {"device": "cuda", "block": 256}, {"device": "cpu"}):
        start = time.perf_counter()
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.01)
            gpuadd.add(column, column.T[:, : 2**15], out=out, **options)
        except KeyboardInterrupt:
            seconds = time.perf_counter() - start - 0.01
        yield [f"`{options}`", f"{1000 * seconds:.0f}", *verdict(seconds / 0.2, 1, at_most=True)]


def main() -> None:
    header = ["Elements", "Time (µs)", "Growth", "Host MiB", "GPU MiB", "Of 256 MiB", "Target"]
    print_table("Scale, and memory beyond the result", header, memory_and_scale())
    print_table("Ctrl-C", ["Call", "Delay (ms)", "Of 0.2 s", "Target"], ctrl_c())
    header = ["Elements", "CuPy", "PyTorch", "gpuadd", "gpuadd CPU", "NumPy"]
    print_table("One call after a pause of 20 ms (µs)", header, after_a_pause())
    header = ["m = 4,096", *peers.GPU_PEERS, *peers.OURS, "NumPy"]
    print_table("Other layouts (µs)", header, layouts())
    print_table("A new process, 10^6 float32 (ms)", ["", "Import", "First call"], first_calls())


if __name__ == "__main__":
    main()
