"""Draws layouts at random, so that nobody chooses what is timed. A seed repeats a draw."""

import math
import random
from collections.abc import Iterator
from itertools import zip_longest
from operator import mul
from typing import NamedTuple

MIB = 2**20
ITEM_BYTES = {"uint8": 1, "float16": 2, "bfloat16": 2, "float32": 4, "float64": 8}
NUMPY_DTYPES = [dtype for dtype in ITEM_BYTES if dtype != "bfloat16"]
PAIRS = [
    ("dense", "broadcast"),
    ("dense", "permuted"),
    ("cropped", "cropped"),
    ("permuted", "permuted"),
    ("permuted", "broadcast"),
    ("broadcast", "broadcast"),
]
EVERYDAY_PAIRS = [
    *PAIRS,
    ("stepped", "dense"),
    ("cropped", "broadcast"),
    ("cropped", "permuted"),
    ("cropped", "scalar"),
    ("permuted", "scalar"),
]


class View(NamedTuple):
    """The arguments of torch.as_strided, in elements."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int = 0

    @property
    def storage_size(self) -> int:
        last = sum((n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True))
        return self.offset + last + 1


SCALAR = View((), ())  # stands for a Python number


class Layout(NamedTuple):
    kind: str
    dtype: str  # of a, and of the sum
    a: View
    b: View
    b_dtype: str
    in_place: bool = False  # a += b

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(max, zip_longest(self.a.shape, self.b.shape, fillvalue=1)))

    @property
    def result_bytes(self) -> int:
        return math.prod(self.shape) * ITEM_BYTES[self.dtype]

    def __str__(self) -> str:
        a, b = (
            "a scalar" if view == SCALAR else f"{dtype} {view.shape} by {view.strides}"
            for view, dtype in ((self.a, self.dtype), (self.b, self.b_dtype))
        )
        return f"{a} {'+=' if self.in_place else '+'} {b}"


def _draw_shape(rng: random.Random, size: int) -> list[int]:
    """2 to 5 axes share the size unevenly. Four extents in ten are multiples of 8."""
    shares = sorted(rng.uniform(0.15, 1) for _ in range(rng.randint(2, 5)))
    shape: list[int] = []
    while shares:
        extent = (size / math.prod(shape)) ** (shares[0] / sum(shares))
        unit = 8 if rng.random() < 0.4 else 1
        shape.append(max(round(extent / unit) * unit, unit, 2))
        del shares[0]
    return rng.sample(shape, len(shape))


def _strides(shape: list[int], order: list[int]) -> tuple[int, ...]:
    """Of an array that is stored with its axes in that order, the slowest first."""
    return tuple(
        math.prod(shape[i] for i in order[order.index(axis) + 1 :]) for axis in range(len(shape))
    )


def _draw_view(rng: random.Random, kind: str, shape: list[int]) -> View:
    axes = list(range(len(shape)))
    if kind == "scalar":
        return SCALAR
    if kind == "stepped":
        along, step = rng.choice(axes), rng.randint(2, 3)
        steps = [step if axis == along else 1 for axis in axes]
        strides = _strides([*map(mul, shape, steps)], axes)
        return View(tuple(shape), tuple(map(mul, strides, steps)))
    if kind == "cropped":
        margins = [(rng.randint(0, 2), rng.randint(0, 2)) for _ in axes]
        strides = _strides([n + sum(both) for n, both in zip(shape, margins, strict=True)], axes)
        return View(tuple(shape), strides, sum(margins[i][0] * strides[i] for i in axes))
    order = axes
    while kind == "permuted" and order == axes:
        order = rng.sample(axes, len(axes))
    if kind == "broadcast":
        repeated = rng.sample(axes, rng.randint(1, len(axes) - 1))
        shape = [1 if axis in repeated else shape[axis] for axis in axes]
    return View(tuple(shape), _strides(shape, order))


def _draw_layout(rng: random.Random, dtype: str, pair: tuple[str, str], size: int) -> Layout:
    shape = _draw_shape(rng, size // ITEM_BYTES[dtype])
    # Two broadcast inputs are drawn again until between them they have every axis.
    while True:
        a, b = (_draw_view(rng, kind, shape) for kind in pair)
        layout = Layout(" + ".join(pair), dtype, a, b, dtype)
        if list(layout.shape) == shape:
            return layout


def draw(seed: int, count: int, result_bytes: int = 256 * MIB) -> Iterator[Layout]:
    """Sums of one dtype, whose results are all about one size."""
    rng = random.Random(seed)
    for _ in range(count):
        yield _draw_layout(rng, rng.choice(NUMPY_DTYPES), rng.choice(PAIRS), result_bytes)


def draw_everyday(seed: int, count: int) -> Iterator[Layout]:
    """Results of 1 to 256 MiB, evenly in the logarithm, with more kinds of operand.

    Three in ten float32 and float64 sums have a float16 b. Of the sums that can be in place, a
    quarter are.
    """
    rng = random.Random(seed)
    for _ in range(count):
        dtype, pair = rng.choice(list(ITEM_BYTES)), rng.choice(EVERYDAY_PAIRS)
        layout = _draw_layout(rng, dtype, pair, int(MIB * 256 ** rng.random()))
        is_mixed = ITEM_BYTES[dtype] > 2 and layout.b != SCALAR and rng.random() < 0.3
        yield layout._replace(
            b_dtype="float16" if is_mixed else dtype,
            in_place=layout.a.shape == layout.shape and rng.random() < 0.25,
        )
