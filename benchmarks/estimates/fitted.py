"""The launches that the model's rules were fitted on."""

from collections.abc import Iterator

from launches import Launch, ceil_div, floats, integers, zeros

BLOCKS = 32, 64, 128, 256, 512, 1024
TILES = (32, 1), (8, 8), (16, 16), (32, 8), (32, 32), (256, 1), (4, 64), (1, 128)


def cover(side: int, block: tuple[int, int]) -> tuple[int, int]:
    return ceil_div(side, block[0]), ceil_div(side, block[1])


def vector_adds() -> Iterator[Launch]:
    def add(
        kernel: str, n: int, grid: int, block: int, *more: int, dtype: str = "float32"
    ) -> Launch:
        arrays = integers(n, 100, dtype) if "int" in dtype else floats(n, dtype)
        arguments = arrays, arrays, zeros(n, dtype), n, *more
        return Launch(
            "fitted/adds", kernel, " by ".join(map(str, (n, *more))), grid, block, arguments
        )

    for block in BLOCKS:
        for n in 2**17, 10**6, 2**22, 2**26:
            yield add("one_each", n, ceil_div(n, block), block)
        yield add("four_each", 2**24, 2**22 // block, block)
        yield add("typed<double>", 2**24, 2**24 // block, block, dtype="float64")
        yield add("typed<signed char>", 2**24, 2**24 // block, block, dtype="int8")
        yield add("chunks", 2**24, 2**20 // block, block, 16)
    for n, block in (32, 32), (1000, 256), (10**4, 256), (10**5, 1), (10**6, 8):
        yield add("one_each", n, ceil_div(n, block), block)
    for n in 100, 10**4, 2**18:
        yield add("serial", n, 1, 1)
    for kernel in "grid_stride", "restricted":
        for grid, block in (1, 32), (1, 256), (1, 1024), (32, 256):
            yield add(kernel, 2**20, grid, block)
        for grid, block in (132, 256), (528, 256), (1024, 256), (1200, 256), (4096, 256):
            yield add(kernel, 2**24, grid, block)
    for each in 2, 4, 8, 32, 64, 100, 256, 1024, 8192:
        yield add("chunks", 2**24, ceil_div(2**24, 256 * each), 256, each)
    for block in 32, 256, 1024:
        yield add("chunks", 2**20, 1, block, 2**20 // block)
    for stride in 2, 4, 8, 16, 32, 128:
        yield add("strided", 2**25, 2**17 // stride, 256, stride)


def matrix_adds() -> Iterator[Launch]:
    for side in 1000, 8192:
        arguments = floats(side**2), floats(side**2), zeros(side**2), side
        for kernel in "along_rows", "down_columns":
            for block in TILES:
                yield Launch(
                    "fitted/adds", kernel, f"side {side}", cover(side, block), block, arguments
                )
        yield Launch(
            "fitted/adds", "column_each", f"side {side}", ceil_div(side, 128), 128, arguments
        )


def transposes() -> Iterator[Launch]:
    for side in 1024, 3000, 4096:
        tail = f"side {side}"
        arguments = floats(side**2), zeros(side**2), side
        for kernel in "scatter", "gather":
            for block in TILES[1:6]:
                yield Launch(
                    "fitted/transposes", kernel, tail, cover(side, block), block, arguments
                )
        for kernel in "tiled<0>", "tiled<1>":
            for rows in 2, 8, 32:
                grid = cover(side, (32, 32))
                yield Launch("fitted/transposes", kernel, tail, grid, (32, rows), arguments)


def reductions() -> Iterator[Launch]:
    def total(kernel: str, n: int, grid: int, block: int) -> Launch:
        dtype = "int32" if "<int>" in kernel else "float32"
        arguments = (
            integers(n, 100, dtype) if "<int>" in kernel else floats(n),
            zeros(grid, dtype),
            n,
        )
        return Launch("fitted/reductions", kernel, str(n), grid, block, arguments, 4 * block)

    for n in 1000, 2**18:
        yield total("serial", n, 1, 1)
        yield total("serial_in_memory", n, 1, 1)
    for kernel in "atomic<float>", "atomic<int>", "shared_atomic<float>", "shared_atomic<int>":
        for n, block in (2**12, 256), (2**20, 32), (2**20, 256), (2**20, 1024):
            yield total(kernel, n, n // block, block)
    for kernel in "interleaved", "sequential", "in_place":
        yield total(kernel, 1024, 1, 1024)
        yield total(kernel, 2**18, 1024, 256)
        for block in BLOCKS[1:]:
            yield total(kernel, 2**24, 2**24 // block, block)
    for grid, block in (1, 256), (1, 1024), (64, 256), (264, 1024), (1024, 256), (2**14, 256):
        yield total("shuffles", 2**22, grid, block)
    for height, width in (1024, 1024), (4096, 4096), (2**18, 64), (2**15, 1000):
        for block in 32, 256, 1024:
            problem, size = f"{height} x {width}", height * width
            for kernel, sides in ("rows", (height, width)), ("columns", (width, height)):
                arguments = floats(size), zeros(height), *sides
                yield Launch(
                    "fitted/reductions", kernel, problem, height // block, block, arguments
                )


def products() -> Iterator[Launch]:
    def product(kernel: str, n: int, block: tuple[int, int], dtype: str = "float32") -> Launch:
        arguments = floats(n * n, dtype), floats(n * n, dtype), zeros(n * n, dtype), n
        return Launch("fitted/products", kernel, f"side {n}", cover(n, block), block, arguments)

    for n in 64, 256, 512, 1024:
        for side in 8, 16, 32:
            for kernel in "naive<float>", "swapped", f"tiled<{side}>":
                yield product(kernel, n, (side, side))
        yield product("in_memory", n, (16, 16))
        yield product("naive<double>", n, (16, 16), "float64")
    for block in (1, 1), (4, 4), (32, 1), (256, 1):
        yield product("naive<float>", 512, block)
    yield product("swapped", 800, (32, 32))


LAUNCHES = [*vector_adds(), *matrix_adds(), *transposes(), *reductions(), *products()]
