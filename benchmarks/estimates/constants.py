"""Measures the model's constants on this GPU, and prints them beside those that gpuadd uses."""

import statistics
import timeit
from collections.abc import Iterator

import numpy as np
from launches import Array, Launch, floats, zeros

import gpuadd
from gpuadd._estimates.model import constants_of
from gpuadd._kernels.on_gpu import _driver

BLOCK, STEPS = 256, 4096


def measure(gpu: gpuadd.GPUInfo) -> Iterator[tuple[str, float]]:
    """Yields each constant: the time that a kernel adds to a launch, per unit of its work."""

    def seconds(kernel: str, blocks: int, *arguments: Array | int, block: int = BLOCK) -> float:
        return Launch("constants", kernel, "", blocks, block, arguments).measure(gpu)

    # A launch is timed by a chase of no steps, since an empty kernel fetches no arguments.
    out = zeros(1, "int32")
    launch = seconds("chase", 1, zeros(1, "int32"), out, 0, block=1)
    yield "launch", launch
    yield "blocks", (seconds("nothing", 2**20) - launch) / 2**20
    chase = seconds("chase", 1, zeros(1056 * STEPS, "int32"), out, STEPS, block=1)
    yield "latency", (chase - launch) / STEPS
    yield "dram", (seconds("copy", 2**26 // BLOCK, floats(2**28), zeros(2**28)) - launch) / 2**31

    sm_warps = gpu.max_threads_per_multiprocessor // 32
    threads = gpu.max_resident_threads
    blocks, sums = threads // BLOCK, zeros(threads)
    from_l2 = seconds("read_lines", blocks, floats(2**21), sums, 256, 2**21)
    yield "l2", (from_l2 - launch) / (threads * 256)
    from_l1 = seconds("read_lines", blocks, floats(2**13), sums, STEPS, 2**13)
    yield "l1", (from_l1 - launch) / (sm_warps * STEPS * 32)
    arithmetic = seconds("multiply_add", blocks, floats(threads), 16 * STEPS)
    yield "instructions", (arithmetic - launch) / (sm_warps * 16 * STEPS)
    yield "atomics", (seconds("count", 2**20 // BLOCK, zeros(2**20, "int32"), out) - launch) / 2**20


def copy_rate(host: np.ndarray) -> float:
    """Returns the bytes a second at which CUDA copies this array to the GPU."""
    target = gpuadd.empty(host.shape, host.dtype)
    address = target._describe()["address"]

    def copy() -> None:
        _driver("cuMemcpyHtoD", address, host, host.nbytes)
        _driver("cuCtxSynchronize")

    return host.nbytes / statistics.median(timeit.repeat(copy, number=1, repeat=9))


if __name__ == "__main__":
    gpu = gpuadd.device_query("cuda")
    used = constants_of(gpu)._asdict()
    print(f"{gpu.name}, in nanoseconds\n\n{'':14}{'Measured':>10}{'Used':>10}")
    for name, value in measure(gpu):
        print(f"{name:14}{1e9 * value:10.4g}{1e9 * used[name]:10.4g}")
    pinned, pageable = gpuadd.pinned_empty(2**24, "uint8"), np.ones(2**24, "uint8")
    print(f"\nCopies: {copy_rate(pinned) / 1e9:.0f} GB/s pinned, ", end="")
    print(f"{copy_rate(pageable) / 1e9:.0f} GB/s pageable")
