"""`gpuadd demo`: the device, sums checked against NumPy, timings, and a learner's kernel."""

from collections.abc import Callable
from functools import partial
from textwrap import indent
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpuadd
from gpuadd._hardware.measuring import median_seconds

Array = NDArray[Any]

_KERNEL = """\
__global__ void add(const float *a, const float *b, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    c[i] = a[i] + b[i];
}"""


def _is_exact(result: Array, a: Array, b: Array) -> bool:
    return bool(result.tobytes() == np.add(a, b).tobytes())


def _check(title: str, a: Array, b: Array, **options: Any) -> bool:
    exact = _is_exact(gpuadd.add(a, b, **options), a, b)
    print(f"  {title}: {'matches NumPy' if exact else 'DIFFERS FROM NUMPY'}")
    plan = gpuadd.explain(a, b, **options)
    if plan.route == "copied":
        print(f"    ran as a grid of {plan.grid} blocks, each of {plan.block} threads")
    return exact


def _check_examples(device: str) -> bool:
    a, b = np.array([2, 5, 3, 1, 0, 6]), np.array([5, 3, 2, 0, 4, 1])
    smallest = f"{a} + {b} = {gpuadd.add(a, b, device=device)}"
    vector = np.arange(1_000_000, dtype=np.float32)
    matrix = np.arange(1_000_000, dtype=np.int32).reshape(1000, 1000)
    check = partial(_check, device=device)
    outcomes = [
        check(smallest, a, b),
        check("1D, 1,000,000 float32", vector, 2 * vector),
        check("1D, the same with block=1024", vector, 2 * vector, block=1024),
        check("2D, 1000 x 1000 int32", matrix, 2 * matrix),
        check("2D, the same with block=(16, 16)", matrix, 2 * matrix, block=(16, 16)),
    ]
    return all(outcomes)


def _show_timings(device: str) -> bool:
    adders: dict[str, Callable[[Array, Array], Array]] = {}
    if device != "cpu":
        adders["GPU"] = partial(gpuadd.add, device=device)
        adders["GPU, five steps"] = partial(gpuadd.add, device=device, block=256)
    adders |= {"gpuadd's CPU": partial(gpuadd.add, device="cpu"), "NumPy": np.add}

    print(f"  {'Elements':>10}" + "".join(f"{name:>17}" for name in adders))
    for size in (1024, 10**6, 2**24):
        a, b = np.random.default_rng(size).random((2, size), dtype=np.float32)
        if not all(_is_exact(add(a, b), a, b) for add in adders.values()):
            print(f"  {size:>10,}  DIFFERS FROM NUMPY")
            return False
        times = [median_seconds(partial(add, a, b)) for add in adders.values()]
        print(f"  {size:>10,}" + "".join(f"{1e6 * seconds:>17,.1f}" for seconds in times))
    return True


def _catch_a_mistake() -> bool:
    print(f"\nA learner's kernel, launched on 1,000 elements\n\n{indent(_KERNEL, '    ')}\n")
    try:
        unguarded = gpuadd.Kernel(_KERNEL)
    except ImportError as error:
        print(f"  Not run: {error}")
        return True
    run = unguarded[4, 256](*np.ones((3, 1000), np.float32), 1000)
    print(indent(str(run), "  "))

    guarded = gpuadd.Kernel(_KERNEL.replace("c[i] =", "if (i < n) c[i] ="))
    report = gpuadd.check(lambda a, b, c: guarded[(a.size + 255) // 256, 256](a, b, c, a.size))
    print(f"\n  With `if (i < n)` before the sum, {report}")
    return report.ok and not run.ok


def run() -> int:
    info = gpuadd.device_query()
    device = "cpu" if info.kind == "cpu" else f"cuda:{info.index}"
    print(info)
    print(f"\nExamples, on the {'CPU' if device == 'cpu' else 'GPU'}")
    exact = _check_examples(device)
    print("\nMicroseconds a call, float32 NumPy arrays in and out")
    exact &= _show_timings(device)
    if device != "cpu":
        print("\nEvery byte crosses PCIe to the GPU, so the CPU is often faster for one add.")
    return 0 if _catch_a_mistake() and exact else 1
