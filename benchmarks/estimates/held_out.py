"""The launches that the estimates' accuracy is measured on, and that the model is not fitted to."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from launches import Array, Launch, ceil_div, floats, integers, zeros

Shape = tuple[int, ...]
LINES = (32, 128, 256, 1024)
PLANES = ((8, 8), (16, 16), (32, 8), (32, 32))
BOXES = ((4, 4, 4), (8, 8, 8), (32, 4, 2), (16, 16, 4))


def cover(block: int | Shape, *sizes: int) -> tuple[int | Shape, int | Shape]:
    """Returns the grid and the block that give each element a thread. `sizes` start with x."""
    if isinstance(block, int):
        return ceil_div(sizes[0], block), block
    return tuple(map(ceil_div, sizes, block)), block


def cases(blocks: tuple[Any, ...], swept: int, *single: int) -> list[tuple[int, Any]]:
    """Pairs one size with every block, and each of the others with the third block alone."""
    return [(swept, block) for block in blocks] + [(n, blocks[2]) for n in single]


def adds(file: str = "held_out/adds") -> Iterator[Launch]:
    def abc(n: int, dtype: str = "float32") -> tuple[Array, ...]:
        return floats(n, dtype), floats(n, dtype), zeros(n, dtype)

    for n in 512, 300_000:
        yield Launch(file, "block_per_element", f"{n:,}", n, 1, abc(n))
    for n, block in (1, 1), (20_000, 1), (1_000_000, 256):
        arguments = integers(n, 100), integers(n, 100), zeros(n, "int32"), n
        yield Launch(file, "one_block", f"{n:,}", 1, block, arguments)
    for n, block in cases(LINES, 10_000_000):
        yield Launch(file, "grid_stride_in_place", f"{n:,}", 512, block, (*abc(n)[:2], n))
    for n, chunk in (50_000, 4), (2**22, 64):
        shape = cover(128, ceil_div(n, chunk))
        yield Launch(file, "chunk_per_thread", f"{n:,} by {chunk}", *shape, (*abc(n), n, chunk))
    for n, block in cases(LINES, 3_000_000, 1000):
        yield Launch(file, "add<double>", f"{n:,}", *cover(block, n), (*abc(n, "float64"), n))
    for n in 25_000, 2**22:
        yield Launch(file, "add<float4>", f"{n:,} vectors", *cover(256, n), (*abc(4 * n), n))
    for n, block in cases(PLANES, 1500):
        shape = cover(block, n, n)
        yield Launch(file, "matrix_x_as_row", f"{n} x {n}", *shape, (*abc(n * n), n, n))
    for n, block in cases(BOXES, 150):
        yield Launch(file, "cube", f"{n} cubed", *cover(block, n, n, n), (*abc(n**3), n))


def transposes(file: str = "held_out/transposes") -> Iterator[Launch]:
    def matrices(m: int, n: int) -> tuple[Array | int, ...]:
        return floats(m * n), zeros(m * n), m, n

    for n, block in cases(PLANES, 2048, 100):
        yield Launch(file, "direct", f"{n} x {n}", *cover(block, n, n), matrices(n, n))
    for m, n in (512, 512), (100_000, 30):
        yield Launch(file, "thread_per_row", f"{m} x {n}", *cover(128, m), matrices(m, n))
    for kernel, swept, single in ("tiled<0>", (1024, 1024), 3000), ("tiled<1>", (4096, 4096), 250):
        for (m, n), height in [*((swept, y) for y in (2, 8, 16, 32)), ((single, 700), 8)]:
            grid, _ = cover((32, 32), n, m)
            yield Launch(file, kernel, f"{m} x {n}", grid, (32, height), matrices(m, n))
    for n in 300, 2500:
        arguments = floats(n * n, "float64"), n
        yield Launch(file, "in_place", f"{n} x {n}", *cover((16, 16), n, n), arguments)


def stencils(file: str = "held_out/stencils") -> Iterator[Launch]:
    for n, radius in (1000, 2), (500_000, 25), (2**23, 3):
        arguments = floats(n), zeros(n), n, radius
        yield Launch(file, "moving_average", f"{n:,}, radius {radius}", *cover(256, n), arguments)
    for n, block in cases(LINES, 5_000_000, 4096):
        arguments = floats(n), zeros(n), n
        yield Launch(file, "shared_filter", f"{n:,}", *cover(block, n), arguments, 4 * block + 32)
    for n, block in cases(PLANES, 1026, 130, 4000):
        arguments = floats(n * n, "float64"), zeros(n * n, "float64"), n
        yield Launch(file, "jacobi", f"{n} x {n}", *cover(block, n, n), arguments)
    for h, (x, y) in cases(PLANES, 1080, 144):
        w, tile = h * 16 // 9, 4 * (x + 4) * (y + 4)
        arguments = floats(h * w), zeros(h * w), h, w
        yield Launch(file, "tiled_gaussian", f"{h} x {w}", *cover((x, y), w, h), arguments, tile)
    for h, w, radius in (480, 640, 1), (1200, 1600, 4):
        arguments = integers(h * w, 256, "uint8"), zeros(h * w, "uint8"), h, w, radius
        shape = cover((16, 16), w, h)
        yield Launch(file, "box_blur", f"{h} x {w}, radius {radius}", *shape, arguments)
    for n, block in cases(BOXES, 200, 48):
        arguments = floats(n**3), zeros(n**3), n
        yield Launch(file, "heat_3d", f"{n} cubed", *cover(block, n, n, n), arguments)


def reductions(file: str = "held_out/reductions") -> Iterator[Launch]:
    for n in 2000, 1_000_000:
        yield Launch(file, "atomic_squares", f"{n:,}", *cover(256, n), (floats(n), zeros(1), n))
    for n, block in cases(LINES, 2**22, 10_000):
        grid = ceil_div(n, block)
        arguments = integers(n, 100), zeros(grid, "int32"), n
        yield Launch(file, "neighbour_pairs", f"{n:,}", grid, block, arguments, 4 * block)
    for n, block in cases(LINES, 1_500_000, 2**24):
        grid = ceil_div(n, 2 * block)
        arguments = floats(n), zeros(grid), n
        yield Launch(file, "block_maxima", f"{n:,}", grid, block, arguments, 4 * block)
    for n, block in cases(LINES, 6_000_000, 33_792):
        arguments = floats(n), floats(n), zeros(1), n
        yield Launch(file, "shuffled_dot", f"{n:,}", 256, block, arguments)
    for m, n in (10_000, 64), (2000, 3000):
        arguments = floats(m * n), zeros(n), m, n
        yield Launch(file, "column_means", f"{m} x {n}", *cover(64, n), arguments)


def histograms(file: str = "held_out/histograms") -> Iterator[Launch]:
    for n, bins in (5000, 16), (1_000_000, 7), (2**22, 256), (10_000_000, 4096):
        arguments = integers(n, bins), zeros(bins, "int32"), n
        yield Launch(file, "global_counts", f"{n:,} in {bins} bins", *cover(256, n), arguments)
    for n, block in cases(LINES, 1920 * 1080, 65_536, 2**24):
        arguments = integers(n, 256, "uint8"), zeros(256, "int32"), n
        yield Launch(file, "shared_counts", f"{n:,}", 240, block, arguments)
    for n, block in cases(LINES, 4_000_000, 100_000):
        yield Launch(
            file, "private_counts", f"{n:,}", 64, block, (floats(n), zeros(10, "int32"), n)
        )
    for n, bins in (3000, 64), (200_000, 1024):
        arguments = integers(n, bins), zeros(bins, "int32"), n
        yield Launch(file, "thread_per_bin", f"{n:,} in {bins} bins", *cover(64, bins), arguments)


def products(file: str = "held_out/products") -> Iterator[Launch]:
    def product(kernel: str, sizes: Shape, block: Shape, per: int = 1, shared: int = 0) -> Launch:
        m, k, n = sizes
        grid, _ = cover(block, n // per, m // per)
        arguments = floats(m * k), floats(k * n), zeros(m * n), m, k, n
        return Launch(file, kernel, f"{m} x {k} x {n}", grid, block, arguments, shared)

    for n, block in cases(PLANES, 500, 32, 1024):
        yield product("naive", (n, n, n), block)
    yield product("naive", (64, 784, 128), (16, 16))
    for n, block in cases(PLANES, 256):
        yield product("sum_in_memory", (n, n, n), block)
    for n, side in cases((4, 8, 16, 32), 384, 128, 1000):
        yield product("tiled", (n, n + 20, n // 2), (side, side), shared=8 * side**2)
    for n, per in (256, 2), (512, 4), (1024, 4):
        yield product(f"register_blocked<{per}>", (n, n, n), (16, 16), per)
    for kernel, lanes, swept, single in (
        ("thread_per_row", 1, 2000, 200),
        ("warp_per_row", 32, 4096, 600),
    ):
        for n, block in cases(LINES, swept, single):
            arguments = floats(n * n), floats(n), zeros(n), n, n
            yield Launch(file, kernel, f"{n} x {n}", *cover(block, n * lanes), arguments)


def others(file: str = "held_out/others") -> Iterator[Launch]:
    for n, block in (1000, 1024), (2_000_000, 512):
        arguments = integers(n, 10), zeros(n, "int32"), n
        yield Launch(file, "block_scan", f"{n:,}", *cover(block, n), arguments, 4 * block)
    for n, gap in (2**16, 2), (2**23, 4096):
        arguments = floats(n), gap, 4 * gap
        yield Launch(file, "bitonic_step", f"{n:,}, {gap} apart", *cover(512, n), arguments)
    for n in 3072, 12_582_912:
        yield Launch(file, "gelu", f"{n:,}", *cover(256, n), (floats(n), zeros(n), n))
    for n, throws in (1024, 10_000), (262_144, 500):
        arguments = zeros(1, "int32"), throws
        yield Launch(file, "darts", f"{n:,} x {throws:,} throws", *cover(256, n), arguments)
    for n, block in cases(LINES, 400_000):
        arguments = floats(2 * n), floats(2 * 20), zeros(n, "int32"), n, 20
        yield Launch(file, "nearest_centre", f"{n:,}, 20 centres", *cover(block, n), arguments)
    for n in 5000, 300_000:
        size = 12 * n
        starts = Array("int32", n + 1, lambda rng, m: np.sort(rng.integers(12 * (m - 1), size=m)))
        arguments = starts, integers(size, n), floats(size), floats(n), zeros(n), n
        yield Launch(file, "sparse_product", f"{n:,} rows of about 12", *cover(128, n), arguments)


FAMILIES = adds, transposes, stencils, reductions, histograms, products, others
LAUNCHES: list[Launch] = [launch for family in FAMILIES for launch in family()]
