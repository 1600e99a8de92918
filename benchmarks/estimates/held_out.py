"""The launches that measure the estimates' accuracy, and so are never used to fit them."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from launches import Launch, ceil_div, floats, integers, zeros

SIZES = (64, 128, 256, 512, 1024)
SMALL_SIZES = (32, 64, 128, 256)
SHAPES = ((8, 8), (16, 16), (32, 8), (32, 32))
SQUARE = (16, 16)


def cases(swept: Any, blocks: tuple[Any, ...], others: list[Any], usual: Any) -> list[Any]:
    """One problem paired with each of `blocks`, then the other problems with the usual block."""
    return [(swept, block) for block in blocks] + [(problem, usual) for problem in others]


def cover(width: int, height: int, part: tuple[int, int]) -> tuple[int, int]:
    """The grid for a matrix of which each block takes one `part`."""
    return ceil_div(width, part[0]), ceil_div(height, part[1])


def adds() -> Iterator[Launch]:
    def launch(kernel: str, n: int, grid: int, block: int, *counts: int) -> Launch:
        arguments = floats(n), floats(n), zeros(n), *counts
        return Launch("held_out/adds", kernel, f"{n:,} elements", grid, block, arguments)

    for n, block in cases(10**7, (32, *SIZES), [1000, 50_000, 2**20], 256):
        yield launch("add", n, ceil_div(n, block), block, n)
    for n, grid in (2**20, 1), (10**6, 32), (2**24, 1024):
        yield launch("add_grid_stride", n, grid, 256, n)
    for (n, chunk), block in cases((2**22, 16), SIZES, [(10**6, 1000), (10**5, 4)], 128):
        yield launch("add_chunks", n, ceil_div(n, chunk * block), block, n, chunk)
    for n in 10**5, 2**24:
        yield launch("add_float4", n, ceil_div(n // 4, 256), 256, n // 4)
    for n in 1, 1000, 50_000:
        yield launch("add_on_one_thread", n, 1, 1, n)
    for (w, h), block in cases((2000, 2000), (*SHAPES, (1, 256)), [(100, 100)], SQUARE):
        arguments = *[floats(w * h, "float64")] * 2, zeros(w * h, "float64"), w, h
        grid = cover(w, h, block)
        yield Launch("held_out/adds", "add_double_matrices", f"{w} x {h}", grid, block, arguments)


def transposes() -> Iterator[Launch]:
    def launch(kernel: str, w: int, h: int, grid: Any, block: Any) -> Launch:
        arguments = floats(w * h), zeros(w * h), w, h
        return Launch("held_out/transposes", kernel, f"{w} x {h}", grid, block, arguments)

    for (w, h), block in cases((2048, 2048), (*SHAPES, (8, 32)), [(64, 64), (1920, 1080)], SQUARE):
        yield launch("transpose_naive", w, h, cover(w, h, block), block)
    for n, block in cases(1000, SMALL_SIZES, [256], 256):
        yield launch("transpose_row_per_thread", n, n, ceil_div(n, block), block)
    for w, h in (256, 256), (1000, 1000), (1920, 1080), (4096, 4096):
        yield launch("transpose_tiled", w, h, cover(w, h, (32, 32)), (32, 32))
    for n, rows in cases(4096, (2, 4, 8, 16, 32), [256, 1000], 8):
        yield launch("transpose_padded", n, n, cover(n, n, (32, 32)), (32, rows))


def stencils() -> Iterator[Launch]:
    def line(kernel: str, n: int, block: int, shared: int = 0) -> Launch:
        problem, arguments = f"{n:,} elements", (floats(n), zeros(n), n)
        grid = ceil_div(n, block)
        return Launch("held_out/stencils", kernel, problem, grid, block, arguments, shared)

    def image(kernel: str, w: int, h: int, block: tuple[int, int]) -> Launch:
        grid, arguments = cover(w, h, block), (floats(w * h), zeros(w * h), w, h)
        return Launch("held_out/stencils", kernel, f"{w} x {h}", grid, block, arguments)

    for n in 4096, 10**6, 2**24:
        yield line("window_sum", n, 256)
    for n, block in cases(2**22, SIZES, [10_000], 256):
        yield line("window_sum_shared", n, block, 4 * (block + 6))
    for n, block in cases(4096, (*SHAPES, (128, 1)), [128, 1000], SQUARE):
        yield image("jacobi", n, n, block)
    for (w, h), block in cases((1920, 1080), SHAPES, [(28, 28), (512, 512)], SQUARE):
        yield image("blur", w, h, block)
    for w, h in (640, 480), (1920, 1080), (3840, 2160):
        yield image("blur_tiled", w, h, SQUARE)


def reductions() -> Iterator[Launch]:
    def launch(kernel: str, n: int, grid: int, block: int, *arrays: Any, shared: int = 0) -> Launch:
        problem = f"{n:,} elements"
        return Launch("held_out/reductions", kernel, problem, grid, block, (*arrays, n), shared)

    for n in 1000, 10**5, 2**22:
        yield launch("sum_atomic", n, ceil_div(n, 256), 256, floats(n), zeros(1))
    for kernel, runs in {
        "sum_divergent_tree": cases(2**22, SIZES, [1024], 1024),
        "sum_strided_tree": [(50_000, 128), (10**6, 256), (2**23, 512)],
        "sum_halving_tree": cases(10**6, SIZES, [2048, 2**24], 256),
    }.items():
        for n, block in runs:
            grid = ceil_div(n, block)
            yield launch(kernel, n, grid, block, floats(n), zeros(grid), shared=4 * block)
    for (n, grid), block in cases((2**24, 256), SIZES, [(10**5, 1), (10**6, 3907)], 256):
        yield launch("sum_shuffles", n, grid, block, integers(n, 100), zeros(1, "int32"))
    for n, grid in (30_000, 32), (2**20, 128), (10**7, 1024):
        arrays = *[floats(n, "float64")] * 2, zeros(1, "float64")
        yield launch("dot_doubles", n, grid, 256, *arrays, shared=8 * 256)


def histograms() -> Iterator[Launch]:
    launch = partial(Launch, "held_out/histograms")

    def count(kernel: str, n: int, values: int, grid: int, block: int) -> Launch:
        arguments = integers(n, values, "uint8"), zeros(256, "int32"), n
        return launch(kernel, f"{n:,} bytes below {values}", grid, block, arguments)

    singles = [(5000, 256), (10**6, 4), (2**24, 256)]
    for (n, values), block in cases((2**20, 256), SIZES[1:], singles, 256):
        yield count("histogram_global", n, values, ceil_div(n, block), block)
    for n, values, grid in (10**5, 26, 4), (2**22, 256, 128):
        yield count("histogram_chunks", n, values, grid, 256)
    singles = [(5000, 256, 20), (10**6, 4, 128), (1920 * 1080, 256, 8100)]
    for (n, values, grid), block in cases((2**24, 256, 264), SIZES, singles, 256):
        yield count("histogram_shared", n, values, grid, block)
    for n, bins in (10**5, 10), (10**6, 1000), (2**22, 65_536):
        problem, grid = f"{n:,} elements in {bins:,} bins", ceil_div(n, 256)
        arguments = floats(n), floats(n), zeros(bins), bins, n
        yield launch("histogram_weighted", problem, grid, 256, arguments)


def products() -> Iterator[Launch]:
    def launch(kernel: str, n: int, size: int, grid: Any, block: Any) -> Launch:
        arguments = floats(n * n), floats(size), zeros(size), n
        return Launch("held_out/products", kernel, f"{n} x {n}", grid, block, arguments)

    for kernel, runs in {
        "matmul_naive": cases(512, ((4, 4), *SHAPES), [32, 128, 300, 1000], SQUARE),
        "matmul_uncoalesced": cases(256, SHAPES, [500], (32, 32)),
        "matmul_tiled": [(n, SQUARE) for n in (128, 200, 512, 1024)],
    }.items():
        for n, block in runs:
            yield launch(kernel, n, n * n, cover(n, n, block), block)
    for n, block in cases(2048, (*SMALL_SIZES, 1024), [100, 1000], 256):
        yield launch("matvec_row_per_thread", n, n, ceil_div(n, block), block)
    for n in 256, 1000, 4096:
        yield launch("matvec_row_per_warp", n, n, ceil_div(32 * n, 128), 128)


def others() -> Iterator[Launch]:
    launch = partial(Launch, "held_out/others")
    for n, block in cases(2**21, SIZES[1:], [1000], 1024):
        grid, arguments = ceil_div(n, block), (floats(n), zeros(n), n)
        yield launch("scan_blocks", f"{n:,} elements", grid, block, arguments, 4 * block)
    for (w, h), block in cases((1920, 1080), SHAPES, [(640, 480)], SQUARE):
        arguments = integers(3 * w * h, 256, "uint8"), zeros(w * h, "uint8"), w, h
        yield launch("rgb_to_grey", f"{w} x {h}", cover(w, h, block), block, arguments)
    for n in 10_000, 5 * 10**6:
        yield launch("sigmoid", f"{n:,} elements", ceil_div(n, 256), 256, (floats(n), zeros(n), n))
    for (w, h, limit), block in cases((1024, 768, 256), SHAPES, [(300, 200, 1000)], SQUARE):
        problem, arguments = f"{w} x {h}, {limit} steps", (zeros(w * h, "int32"), w, h, limit)
        yield launch("mandelbrot", problem, cover(w, h, block), block, arguments)
    for n, block in cases(8192, (*SMALL_SIZES, 1024), [1000], 256):
        arguments = floats(4 * n), zeros(4 * n), n
        yield launch("n_body", f"{n:,} bodies", ceil_div(n, block), block, arguments)
    for w, h in (10, 60_000), (1000, 128), (512, 4096):
        arguments = floats(w * h), zeros(w * h), w, h
        yield launch("softmax_row_per_thread", f"{w} x {h}", ceil_div(h, 128), 128, arguments)
    for n, table in (10**6, 1000), (2**22, 2**24):
        arguments = floats(table), integers(n, table), zeros(n), n
        yield launch("gather", f"{n:,} of {table:,} elements", ceil_div(n, 256), 256, arguments)


FAMILIES = adds, transposes, stencils, reductions, histograms, products, others
LAUNCHES: list[Launch] = [launch for family in FAMILIES for launch in family()]
