"""The index arithmetic of grids, blocks and warps."""

import math
from collections.abc import Sequence

WARP_THREADS = 32
SECTOR_BYTES = 32

Dims = tuple[int, int, int]


def ceil_div(value: int, divisor: int) -> int:
    return -(-value // divisor)


def round_up(value: int, unit: int) -> int:
    return ceil_div(value, unit) * unit


def ravel(index: Sequence[int], shape: Sequence[int]) -> int:
    flat = 0
    for i, extent in zip(index, shape, strict=True):
        flat = flat * extent + i
    return flat


def unravel(flat: int, shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(flat // math.prod(shape[i + 1 :]) % extent for i, extent in enumerate(shape))
