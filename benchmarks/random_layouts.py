"""Draws layouts at random, so that nobody chooses what is timed. A seed repeats a draw."""

import math
import random
from collections.abc import Iterator
from typing import NamedTuple

ITEM_BYTES = {"uint8": 1, "float16": 2, "float32": 4, "float64": 8}
PAIRS = [
    ("dense", "broadcast"),
    ("dense", "permuted"),
    ("cropped", "cropped"),
    ("permuted", "permuted"),
    ("permuted", "broadcast"),
    ("broadcast", "broadcast"),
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


class Layout(NamedTuple):
    kind: str
    dtype: str
    a: View
    b: View

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(max, self.a.shape, self.b.shape))

    @property
    def bytes_moved(self) -> int:
        """At the least: each input is read once, and the sum is written once."""
        return sum(math.prod(x.shape) for x in (self.a, self.b, self)) * ITEM_BYTES[self.dtype]

    def __str__(self) -> str:
        a, b = (f"{view.shape} by {view.strides}" for view in (self.a, self.b))
        return f"{self.dtype} {a} + {b}"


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


def draw(seed: int, count: int, result_bytes: int) -> Iterator[Layout]:
    rng = random.Random(seed)
    for _ in range(count):
        dtype, pair = rng.choice(list(ITEM_BYTES)), rng.choice(PAIRS)
        shape = _draw_shape(rng, result_bytes // ITEM_BYTES[dtype])
        # Two broadcast inputs are drawn again until between them they have every axis.
        while True:
            layout = Layout(" + ".join(pair), dtype, *(_draw_view(rng, k, shape) for k in pair))
            if list(layout.shape) == shape:
                break
        yield layout
