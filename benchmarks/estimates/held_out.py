"""The launches that the published accuracy comes from. No constant was fitted on them."""

from collections.abc import Iterator
from functools import partial

from launches import Launch, ceil_div, floats, integers, zeros

SIZES = (32, 128, 256, 1024)
SHAPES = ((8, 8), (16, 16), (32, 8), (32, 32))


def line(usual: tuple[int, ...], *compared: int) -> list[tuple[int, int, int]]:
    """Returns a list of (n, grid, block), with a thread for each element.

    Each n in `usual` gets blocks of 256 threads, and each in `compared` gets all of SIZES.
    """
    cases = [(n, 256) for n in usual] + [(n, block) for n in compared for block in SIZES]
    return [(n, ceil_div(n, block), block) for n, block in cases]


def square(usual: tuple[int, ...], *compared: int) -> list[tuple[int, tuple, tuple]]:
    """Returns the same as `line` for an n x n matrix. Each of `compared` gets all of SHAPES."""
    cases = [(n, (16, 16)) for n in usual] + [(n, block) for n in compared for block in SHAPES]
    return [(n, (ceil_div(n, x), ceil_div(n, y)), (x, y)) for n, (x, y) in cases]


def adds() -> Iterator[Launch]:
    launch = partial(Launch, "held_out/adds")
    for kernel, cases in {
        "add_serial": [(1000, 1, 1), (100_000, 1, 1)],
        "add": [*line((1000, 50_000, 2**24), 1_000_000, 10_000_000), (2**18, 2**18, 1)],
        "add_grid_stride": [(2**20, 1, 256), (12_000_000, 1024, 256)],
        "add_chunks": [(10_000, 1, 128), (2**22, 128, 256)],
    }.items():
        for n, grid, block in cases:
            yield launch(kernel, f"{n:,}", grid, block, (floats(n), floats(n), zeros(n), n))
    for n, grid, block in line((25_000, 2**22)):
        arguments = floats(4 * n), floats(4 * n), zeros(4 * n), n
        yield launch("add_float4", f"{4 * n:,}", grid, block, arguments)
    for n, grid, block in square((300,), 2048):
        arguments = floats(n * n), floats(n * n), zeros(n * n), n
        yield launch("add_matrices_swapped", f"{n} x {n}", grid, block, arguments)


def transposes() -> Iterator[Launch]:
    launch = partial(Launch, "held_out/transposes")
    for kernel, cases in {
        "transpose_row_per_thread": line((200, 1024)),
        "transpose_naive": square((128, 1000), 4096),
        "transpose_tiled<0>": [(n, (ceil_div(n, 32),) * 2, (32, 32)) for n in (512, 4096)],
        "transpose_tiled<1>": [(3000, (94, 94), (32, rows)) for rows in (4, 8, 16, 32)],
    }.items():
        for n, grid, block in cases:
            yield launch(kernel, f"{n} x {n}", grid, block, (floats(n * n), zeros(n * n), n))
    for n, grid, block in square((2048,), 1500):
        yield launch("transpose_in_place", f"{n} x {n}", grid, block, (floats(n * n), n))


def stencils() -> Iterator[Launch]:
    launch = partial(Launch, "held_out/stencils")
    for n, grid, block in line((4096, 500_000, 2**24)):
        yield launch("window_sum", f"{n:,}", grid, block, (floats(n), zeros(n), n))
    for n, grid, block in line((20_000,), 2**22):
        arguments = floats(n), zeros(n), n
        yield launch("window_sum_shared", f"{n:,}", grid, block, arguments, 4 * (block + 8))
    for n, grid, block in square((256,), 2500):
        arguments = floats(n * n, "float64"), zeros(n * n, "float64"), n
        yield launch("jacobi_step", f"{n} x {n}", grid, block, arguments)
    for n, grid, block in square((4000,), 1024):
        yield launch("gaussian_blur", f"{n} x {n}", grid, block, (floats(n * n), zeros(n * n), n))
    for radius, sides in (1, (512, 2000)), (5, (720,)):
        for n, grid, block in square(sides):
            arguments = integers(n * n, 256, "uint8"), zeros(n * n, "uint8"), n, radius
            yield launch("box_blur", f"{n} x {n}, radius {radius}", grid, block, arguments)


def reductions() -> Iterator[Launch]:
    launch = partial(Launch, "held_out/reductions")
    for n, grid, block in line((2000, 1_000_000)):
        yield launch("sum_atomic", f"{n:,}", grid, block, (floats(n), zeros(1), n))
    for kernel, cases in {
        "sum_interleaved": line((65_536,), 2**22),
        "sum_sequential": line((1000, 2**24), 3_000_000),
    }.items():
        for n, grid, block in cases:
            yield launch(kernel, f"{n:,}", grid, block, (floats(n), zeros(grid), n), 4 * block)
    for n, grid, block in (100_000, 32, 128), (2**24, 1024, 256):
        arguments = integers(n, 10**9), zeros(1, "int32"), n
        yield launch("max_shuffle", f"{n:,}", grid, block, arguments)
    for n, grid, block in line((30_000,), 2**21):
        arguments = floats(n), floats(n), zeros(1), n
        yield launch("dot_first_thread", f"{n:,}", grid, block, arguments, 4 * block)


def histograms() -> Iterator[Launch]:
    launch = partial(Launch, "held_out/histograms")
    for kernel, bins, cases in (
        ("histogram_global", 10, line((5000, 500_000))),
        ("histogram_global", 256, line((), 2**21)),
        ("histogram_global", 4096, line((10_000_000,))),
        ("histogram_shared", 256, line((50_000,), 4_000_000)),
        ("histogram_shared", 16, [(2**20, 128, 256), (2**24, 512, 512)]),
        ("histogram_thread_per_bin", 256, [(10_000, 1, 256), (2**17, 4, 64)]),
    ):
        for n, grid, block in cases:
            arguments = integers(n, bins), zeros(bins, "int32"), n, bins
            shared = 4 * bins if kernel == "histogram_shared" else 0
            yield launch(kernel, f"{n:,} in {bins} bins", grid, block, arguments, shared)
    for n, grid, block in (40_000, 16, 128), (5_000_000, 256, 256):
        arguments = integers(n, 128, "uint8"), zeros(26, "int32"), n
        yield launch("count_letters", f"{n:,}", grid, block, arguments)


def products() -> Iterator[Launch]:
    launch = partial(Launch, "held_out/products")
    for kernel, cases in {
        "matmul_naive": square((128, 300, 1024), 512),
        "matmul_first_try": square((100,), 256),
        "matmul_tiled<16>": square((128, 500, 1024)),
        "matmul_tiled<32>": [(n, (ceil_div(n, 32),) * 2, (32, 32)) for n in (200, 512)],
    }.items():
        for n, grid, block in cases:
            arguments = floats(n * n), floats(n * n), zeros(n * n), n
            yield launch(kernel, f"{n} x {n}", grid, block, arguments)
    for kernel, cases in {
        "matvec_thread_per_row": line((500,), 4096),
        "matvec_warp_per_row": [(n, ceil_div(n, 8), 256) for n in (1000, 4096)],
    }.items():
        for n, grid, block in cases:
            yield launch(kernel, f"{n} x {n}", grid, block, (floats(n * n), floats(n), zeros(n), n))


def others() -> Iterator[Launch]:
    launch = partial(Launch, "held_out/others")
    for n, grid, block in line((640 * 480, 3840 * 2160)):
        arguments = integers(3 * n, 256, "uint8"), zeros(n, "uint8"), n
        yield launch("grayscale", f"{n:,} pixels", grid, block, arguments)
    for n, grid, block in square((256,), 1000):
        yield launch("mandelbrot", f"{n} x {n}", grid, block, (zeros(n * n, "int32"), n, 256))
    for n, grid, block in line((2048, 5_000_000)):
        yield launch("scan_blocks", f"{n:,}", grid, block, (floats(n), zeros(n), n), 4 * block)
    for n, grid, block in line((1000,), 8192):
        yield launch("gravity", f"{n:,} bodies", grid, block, (floats(4 * n), zeros(3 * n), n))
    for n, grid, block in line((100_000, 2**23)):
        yield launch("gather", f"{n:,}", grid, block, (floats(n), integers(n, n), zeros(n), n))


FAMILIES = adds, transposes, stencils, reductions, histograms, products, others
LAUNCHES: list[Launch] = [launch for family in FAMILIES for launch in family()]
