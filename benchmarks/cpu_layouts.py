"""The CPU backend on one thread beside NumPy: layouts drawn at random, and sums that overlap."""

import argparse
import os
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
from random_layouts import ITEM_BYTES, NUMPY_DTYPES, Layout, draw
from timing import Array, microseconds, print_spread, print_table, random_pair, verdict

import gpuadd

SIZES = 10**6, 10**7
TARGET = 0.8
Operands = tuple[Array, ...]

# Each makes add's arguments from two vectors.
CHOSEN: dict[str, Callable[[Array, Array], Operands]] = {
    "`add(a[::2], a[1::2], a[::2])`": lambda a, _: (a[::2], a[1::2], a[::2]),
    "`add(a[1:], b[1:], a[:-1])`": lambda a, b: (a[1:], b[1:], a[:-1]),
    "`add(a[:-1], b[1:], a[1:])`": lambda a, b: (a[:-1], b[1:], a[1:]),
    "`add(a[1:], a[:-1], a[1:])`": lambda a, _: (a[1:], a[:-1], a[1:]),
    "`add(a, b, a[::-1])`": lambda a, b: (a, b, a[::-1]),
    "`add(a, b, out[::-1])`": lambda a, b: (a, b, a.copy()[::-1]),
    "(m, m) `a += a.T`": lambda a, _: (x := square(a), x.T, x),
    "(m, m) `a += a[0]`": lambda a, _: (x := square(a), x[0], x),
    "(n, 2, 2) `a + a.mT`": lambda a, _: (x := a.reshape(-1, 2, 2), x.mT),
}


def square(vector: Array) -> Array:
    side = int(vector.size**0.5)
    return vector[: side * side].reshape(side, side)


def operands_of(layout: Layout) -> Operands:
    vectors = random_pair(max(layout.a.storage_size, layout.b.storage_size), layout.dtype)
    return tuple(
        np.ndarray(
            view.shape, x.dtype, x, view.offset * x.itemsize, np.multiply(view.strides, x.itemsize)
        )
        for x, view in zip(vectors, (layout.a, layout.b), strict=True)
    )


def race(operands: Operands) -> tuple[float, float]:
    """NumPy's least seconds, and gpuadd's. out gets its values back before each call."""
    outs = [(out, out.copy()) for out in operands[2:]]

    def restore() -> None:
        for out, values in outs:
            out[...] = values

    calls = partial(np.add, *operands), partial(gpuadd.add, *operands, device="cpu")
    expected = calls[0]().copy()
    restore()
    if not np.array_equal(calls[1](), expected):
        raise SystemExit("gpuadd gave a wrong sum")
    times = [[timeit.timeit(call, restore, number=1) for call in calls] for _ in range(7)]
    theirs, ours = np.min(times, axis=0)
    return theirs, ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=200, help="tuning used seeds up to 101")
    seed = parser.parse_args().seed
    os.environ["GPUADD_NUM_THREADS"] = "1"

    rows = []
    for title, make in CHOSEN.items():
        times = [race(make(*random_pair(size))) for size in SIZES]
        rows.append([title, *("{} ({})".format(*verdict(a / b, TARGET)) for a, b in times)])
    print_table("Speed over NumPy's, float32", ["", *(f"{size:,}" for size in SIZES)], rows)

    found = {
        layout: race(operands_of(layout))
        for size in SIZES
        for dtype in NUMPY_DTYPES
        for layout in draw(seed, 100, size * ITEM_BYTES[dtype])
        if layout.dtype == dtype
    }
    ratios = {layout: theirs / ours for layout, (theirs, ours) in found.items()}
    title = "gpuadd over NumPy"
    print_spread(
        f"{len(found)} random layouts", {title: [*ratios.values()]}, {title: (None, None, TARGET)}
    )
    rows = [
        [str(x), *map(microseconds, found[x])] for x in sorted(ratios, key=ratios.__getitem__)[:5]
    ]
    print_table("The worst of them (µs)", ["Shapes, by strides", "NumPy", "gpuadd"], rows)


if __name__ == "__main__":
    main()
