"""The layouts that device_arrays.py times. Each makes its operands with `new(shape, dtype)`."""

from collections.abc import Callable
from typing import Any

Layout = Callable[[Callable[..., Any]], tuple[Any, Any]]

M = 16_384
ODD = 12_001


def _vectors(a: str, b: str) -> Layout:
    return lambda new: (new(M * M, a), new(M * M, b))


def _shifted(dtype: str) -> Layout:
    return lambda new: (new(M * M, dtype)[1:], new(M * M, dtype)[:-1])


def _shapes(a: tuple[int, ...], b: tuple[int, ...], dtype: str = "float32") -> Layout:
    return lambda new: (new(a, dtype), new(b, dtype))


def _permuted(shape: tuple[int, ...], order: tuple[int, ...], dtype: str = "float32") -> Layout:
    """b has a's shape, but is stored with its axes in `order`, the slowest first."""

    def make(new: Callable[..., Any]) -> tuple[Any, Any]:
        b, axes = new(tuple(shape[axis] for axis in order), dtype), list(order)
        for axis in range(len(axes)):
            place = axes.index(axis)
            b = b.swapaxes(axis, place)
            axes[axis], axes[place] = axis, axes[axis]
        return new(shape, dtype), b

    return make


# The targets are set on these.
MAIN: dict[str, Layout] = {
    **{dtype: _vectors(dtype, dtype) for dtype in ("float32", "float16", "int8", "float64")},
    "float32 `a[1:] + b[:-1]`": _shifted("float32"),
    "int8 `a[1:] + b[:-1]`": _shifted("int8"),
    "float32 `a + b.T`": _permuted((M, M), (1, 0)),
    "float32 `a.T + b.T`": lambda new: (new((M, M)).T, new((M, M)).T),
    "float32 (m, m) + (m,)": _shapes((M, M), (M,)),
    "float16 (m, m) + (m,)": _shapes((M, M), (M,), "float16"),
    "float32 (m, m) + (m, 1)": _shapes((M, M), (M, 1)),
    "float32 (m, 1) + (m,)": _shapes((M, 1), (M,)),
    "float32 `a[1:-1, 1:-1] + b[2:, 2:]`": lambda new: (
        new((M, M))[1:-1, 1:-1],
        new((M, M))[2:, 2:],
    ),
    "uint8 (m, m/2, 3) + (3,)": _shapes((M, M // 2, 3), (3,), "uint8"),
    "float16 + float32": _vectors("float16", "float32"),
    "float32 (64, 64, 256, 256) + channels-last": _permuted((64, 64, 256, 256), (0, 2, 3, 1)),
}

# Odd extents, more axes and narrow types.
OTHERS: dict[str, Layout] = {
    "float32 (n, n) `a + b.T`": _permuted((ODD, ODD), (1, 0)),
    "float16 (m, m) `a + b.T`": _permuted((M, M), (1, 0), "float16"),
    "int8 (m, m) `a + b.T`": _permuted((M, M), (1, 0), "int8"),
    "int8 (n, n) `a + b.T`": _permuted((ODD, ODD), (1, 0), "int8"),
    "int16 (31, 45, 27, 61, 75), permuted": _permuted(
        (31, 45, 27, 61, 75), (2, 4, 0, 3, 1), "int16"
    ),
    "float32 (999, 3, 224, 224) + channels-last": _permuted((999, 3, 224, 224), (0, 2, 3, 1)),
    "int8 (n, n) + (n,)": _shapes((ODD, ODD), (ODD,), "int8"),
    "float16 (999, 333, 23, 23) + (333, 1, 1)": _shapes((999, 333, 23, 23), (333, 1, 1), "float16"),
    "float16 (50, 12, 555, 555) + (50, 1, 1, 555)": _shapes(
        (50, 12, 555, 555), (50, 1, 1, 555), "float16"
    ),
    "float32 (n x 5,000, 3) + (n x 5,000, 1)": _shapes((ODD * 5000, 3), (ODD * 5000, 1)),
    "uint8 (n, n, 3) + (n, n, 1)": _shapes((ODD, ODD, 3), (ODD, ODD, 1), "uint8"),
    "int16 555^3 `a[1:, 1:, 1:] + b[:-1, :-1, :-1]`": lambda new: (
        new((555,) * 3, "int16")[1:, 1:, 1:],
        new((555,) * 3, "int16")[:-1, :-1, :-1],
    ),
    "float32 (301, 1, 777) + (555, 777)": _shapes((301, 1, 777), (555, 777)),
    "int8 (63, 65, 127, 257), permuted": _permuted((63, 65, 127, 257), (3, 1, 0, 2), "int8"),
    "float64 (1,000,003, 97) + (1,000,003, 1)": _shapes((1_000_003, 97), (1_000_003, 1), "float64"),
    "int8 + int16": _vectors("int8", "int16"),
}
