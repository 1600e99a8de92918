"""The shapes on which a kernel is graded, and an add is timed."""

import math
from collections.abc import Iterable
from itertools import islice
from typing import Any

from gpuadd._kernels import Simulated
from gpuadd._shapes import read_ints

Shape = tuple[int, ...]

# The shapes that a kernel is graded on. Their sizes lie on both sides of a warp and of the usual
# blocks, or are primes, and the matrices are wide and tall.
_AROUND = [(size + step,) for size in (32, 64, 128, 256, 512, 1024) for step in (-1, 0, 1)]
SHAPES: dict[int, list[Shape]] = {
    1: [(1,), (3,), *_AROUND, (2050,), (4099,), (10_007,), (300_007,)],
    2: [
        *[(1, 1), (1, 3), (3, 1), (3, 5), (5, 3), (15, 17), (17, 15), (16, 16), (20, 50), (50, 20)],
        *[(31, 33), (33, 31), (32, 32), (3, 1031), (1031, 3), (64, 64), (67, 129), (263, 257)],
    ],
    3: [
        *[(1, 1, 1), (1, 1, 3), (1, 3, 1), (3, 1, 1), (2, 3, 5), (5, 3, 2), (7, 9, 8), (8, 8, 8)],
        *[(3, 5, 131), (3, 131, 5), (131, 3, 5), (17, 15, 33), (37, 41, 31)],
    ],
}

# The shapes at which an add is timed. Only an add that is quick on the first is tried on the
# second, which is 64 times as large.
TIMED_SHAPES: dict[int, list[Shape]] = {
    1: [(2**20,), (2**26,)],
    2: [(1024, 1024), (8192, 8192)],
    3: [(64, 128, 128), (256, 512, 512)],
}
_MOST_SHAPES = 100_000

# For each rank, a shape with more elements than a grid that is capped at 2^21 threads has.
_PAST_A_CAPPED_GRID: dict[int, Shape] = {1: (2_100_011,), 2: (1447, 1451), 3: (127, 131, 127)}


def read_shapes(shapes: Any, ndim: int) -> list[Shape]:
    if shapes is None:
        if ndim not in SHAPES:
            raise ValueError(f"ndim is 1, 2 or 3, not {ndim!r}. For more axes, pass shapes")
        return SHAPES[ndim]
    if not isinstance(shapes, Iterable):
        raise TypeError(f"shapes is a list, such as [{shapes!r}]")
    read = [read_ints(shape, "shape") for shape in islice(shapes, _MOST_SHAPES + 1)]
    if len(read) > _MOST_SHAPES:
        raise ValueError(f"check takes at most {_MOST_SHAPES:,} shapes")
    if ndim > 1 and any(len(shape) != ndim for shape in read):
        raise ValueError(f"with ndim={ndim}, each shape needs {ndim} axes, unlike in {read}")
    if not read or not all(shape and min(shape) > 0 for shape in read):
        raise ValueError(f"there must be shapes to check, and none may be empty: {read}")
    return read


def past_the_grid(
    rank: int, smaller: list[Simulated], larger: list[Simulated], is_add: bool
) -> list[Shape]:
    """Returns shapes that a kernel fails if its grid stops growing, with no grid-stride loop.

    `smaller` and `larger` are its launches for the two largest of SHAPES.
    """
    earlier = [x for launch in smaller for x in launch.configurations]
    configurations = [x for launch in larger for x in launch.configurations]
    if len(earlier) != len(configurations) or not configurations:  # it loops on the host
        return []
    if earlier != configurations:
        # A grid with many threads for each element would pass the simulator's limit on threads.
        is_lavish = any(x.threads > 8 * math.prod(SHAPES[rank][-1]) for x in configurations)
        return [] if is_lavish else [_PAST_A_CAPPED_GRID[rank]]

    most = max(1, *(x.most_for_a_thread() for x in larger))
    each = 1 << (most - 1).bit_length()  # rounded up to a power of two
    if all(x.rank == 1 for x in configurations):
        reach = sum(x.threads for x in configurations)
    else:
        reach = max(g * b for x in configurations for g, b in zip(x.grid, x.block, strict=True))
    length = reach * each + 1
    # A grid that covers the largest timed shape counts as large enough.
    if length > math.prod(TIMED_SHAPES[rank][-1]):
        return []
    thin = [(1,) * axis + (length,) + (1,) * (rank - 1 - axis) for axis in range(rank)]
    # A reduction's thread reads more elements than it writes, so its grid may cover those shapes.
    # A kernel other than the add therefore gets a large one too.
    return thin if is_add else sorted([*thin, _PAST_A_CAPPED_GRID[rank]], key=math.prod)
