"""The simulator's speed and memory, and how soon it stops an endless kernel. It needs no GPU."""

import os
import signal
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from timing import Array, print_table, random_pair, verdict

import gpuadd

INDEX = "int i = blockIdx.x * blockDim.x + threadIdx.x;"
GUARDED = f"{INDEX} if (i < n) c[i] = a[i] + b[i];"
ENDLESS = {
    "Nothing": "",
    "Arithmetic": "x = x * x + sinf(x);",
    "A read and a write": "((volatile float *)c)[threadIdx.x] += 1;",
    "A race": "((volatile float *)c)[0] += 1;",
    "A write out of bounds": "c[k * 99991L] = 1;",
    "An atomic": "atomicAdd(c, 1);",
    "A barrier": "__syncthreads();",
    "A shuffle": "x += __shfl_down_sync(__activemask(), x, 1);",
    "A wait for one thread": "if (threadIdx.x) return; __nanosleep(1);",
    "`printf`": 'printf("%f\\n", x);',
}
MEMORY = """
import re, simulator
peak = lambda: 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
add, (a, b) = simulator.kernel(simulator.GUARDED), simulator.random_pair(10**7)
c = a.copy()
before = peak()
add[c.size // 250, 250](a, b, c, c.size)
print((peak() - before) / (3 * c.nbytes))
"""
IMPORT = (
    "import numpy, time; t = time.perf_counter(); import gpuadd; print(time.perf_counter() - t)"
)


def kernel(body: str) -> gpuadd.Kernel:
    parameters = "const float *a, const float *b, float *c, int n"
    return gpuadd.Kernel(f"__global__ void add({parameters}) {{ {body} }}")


def median_seconds(call: Callable[[], object]) -> float:
    return statistics.median(timeit.repeat(call, repeat=5, number=1))


def time_add(launch: Callable[..., object], size: int) -> float:
    (a, b), c = random_pair(size), np.zeros(size, "f")
    launch(a, b, c, size)
    if not np.array_equal(c, a + b):
        raise SystemExit("a simulator gave a wrong sum")
    return median_seconds(lambda: launch(a, b, c, size))


def figure_from(code: str) -> float:
    return float(subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parent))


def within(title: str, seconds: float, limit: float) -> list[str]:
    return [title, f"{seconds:.3f}", f"{limit:g} s", *verdict(seconds / limit, 1, at_most=True)]


def over_numba(add: gpuadd.Kernel, size: int) -> list[str]:
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    global cuda  # noqa: PLW0603, since Numba's simulator swaps this name while a kernel runs
    from numba import cuda

    @cuda.jit
    def numba_add(a: Array, b: Array, c: Array, n: int) -> None:
        i = cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x
        if i < n:
            c[i] = a[i] + b[i]

    ours, theirs = (time_add(each[size // 250, 250], size) for each in (add, numba_add))
    title = f"{size:,} threads: speed over Numba's simulator"
    return [title, f"{ours:.3f}", f"{theirs:.1f} s", *verdict(theirs / ours, 100)]


def delay_after_ctrl_c() -> float:
    add = kernel(f"{INDEX} for (int k = 0; k < 1000; k++) c[i] += a[i] + b[i];")
    (a, b), wait = random_pair(10**7), 0.5
    c = a.copy()
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, wait)
    start = time.perf_counter()
    try:
        add[c.size // 250, 250](a, b, c, c.size)
    except KeyboardInterrupt:
        return time.perf_counter() - start - wait
    raise SystemExit("the launch ended before Ctrl-C came")


def speeds() -> Iterator[list[str]]:
    add, loop = kernel(GUARDED), kernel("for (int i = 0; i < n; i++) c[i] = a[i] + b[i];")
    million, ten_million = (time_add(add[-(-n // 256), 256], n) for n in (10**6, 10**7))
    yield within("10^6 threads", million, 0.5)
    growth = verdict(ten_million / million, 12, at_most=True)
    yield ["10^7 threads, over 10^6", f"{ten_million:.3f}", f"{million:.3f} s", *growth]
    yield over_numba(add, 50_000)
    yield within("`<<<1, 1>>>` looping over 10^6", time_add(loop[1, 1], 10**6), 2)

    def launch(a: Array, b: Array, c: Array) -> None:
        add[(a.size + 255) // 256, 256](a, b, c, a.size)

    if not gpuadd.check(launch).ok:
        raise SystemExit("check failed a right add")
    yield within("`check` of a vector add", median_seconds(lambda: gpuadd.check(launch)), 1)
    yield within("The delay after Ctrl-C", delay_after_ctrl_c(), 0.2)
    importing = statistics.median(figure_from(IMPORT) for _ in range(5))
    yield within("`import gpuadd`, after NumPy", importing, 0.02)
    yield ["Peak memory, over the arrays'", "", "", *verdict(figure_from(MEMORY), 10, at_most=True)]


def endless_loops() -> Iterator[list[str]]:
    for title, body in ENDLESS.items():
        endless = kernel(f"float x = *a; for (volatile int k = 0; n; k++) {{ {body} }} *c = x;")
        times = []
        for block in (1, 1024):
            start = time.perf_counter()
            run = endless[1, block](*np.ones((3, 1024), "f"), 1)
            times.append(time.perf_counter() - start)
            if "endless" not in {finding.kind for finding in run.findings}:
                raise SystemExit(f"{title} was not called endless")
        yield [title, *(f"{x:.1f}" for x in times), *verdict(max(times) / 10, 1, at_most=True)]


def main() -> None:
    header = ["The guarded add", "Seconds", "Against", "Ratio", "Target"]
    print_table("The simulator, with every check on", header, speeds())
    header = ["The loop holds", "1 thread", "1,024 threads", "Of 10 s", "Target"]
    print_table("Seconds until an endless loop is reported", header, endless_loops())


if __name__ == "__main__":
    main()
