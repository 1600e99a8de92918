"""What a kernel other than the add is graded against: inputs, their result, and a tolerance."""

import math
import numbers
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gpuadd._grading.shapes import Shape
from gpuadd._hardware.measuring import Array

MakeInputs = Callable[[np.random.Generator, Shape], Sequence[Any]]

_DTYPES = "?bBhHiIlLqQefdFD"


def holds_numbers(dtype: np.dtype[Any]) -> bool:
    """Whether the dtype is one of those that a kernel computes with."""
    return (dtype.char in _DTYPES or dtype.name == "bfloat16") and dtype.isnative


def copy_inputs(inputs: Sequence[Any]) -> list[Any]:
    return [np.array(x, order="C") if isinstance(x, np.ndarray) else x for x in inputs]


def _widen(array: Array) -> Array:
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64)


def distance(got: Array, expected: Array) -> Array:
    """Returns |got - expected| as float64. For integers it neither wraps nor rounds to 0."""
    if got.dtype == expected.dtype and got.dtype.kind in "iu":
        difference = np.maximum(got, expected) - np.minimum(got, expected)
        return _widen(difference.view(f"u{got.itemsize}"))
    with np.errstate(all="ignore"):
        return np.asarray(np.abs(_widen(got) - _widen(expected)))


@contextmanager
def _naming_the_call(call: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"check was calling {call}. To try other shapes, pass shapes.")
        raise


class Case(NamedTuple):
    """The inputs for one shape, the right result, and what `out` holds at first."""

    inputs: list[Any]
    expected: Array
    poison: Array


def _poison_for(expected: Array, generator: np.random.Generator) -> Array:
    """Returns values that differ from the result's, and spoil a sum or a maximum that uses them.

    They are finite, so that 0 * out is 0. Their signs are random, to spoil a minimum too.
    """
    shape, dtype = expected.shape, expected.dtype
    if dtype.kind == "b":
        values = other = ~expected
    elif dtype.kind in "iu":
        values = generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype)
        other = ~values
    else:
        values = (generator.choice([-1, 1], shape) * (3e4 if dtype == "e" else 1e30)).astype(dtype)
        other = -values
    poison: Array = np.where(values == expected, other, values)
    return poison


@dataclass(frozen=True)
class Reference:
    """The arguments of `check` that say what is right."""

    inputs: MakeInputs
    function: Callable[..., object]
    rtol: float
    atol: float

    def __post_init__(self) -> None:
        if not callable(self.inputs):
            raise TypeError(
                "inputs is a function that makes the arrays for a shape, such as "
                "lambda rng, shape: [rng.random(shape, np.float32)]"
            )
        if not callable(self.function):
            raise TypeError("reference is a function that returns the right result, such as np.sum")
        for name, value in ("rtol", self.rtol), ("atol", self.atol):
            if not isinstance(value, numbers.Real):
                raise TypeError(f"{name} is a number, not {type(value).__name__}")
            if not 0 <= value < math.inf:
                raise ValueError(f"{name} must be finite and at least 0, not {value}")

    def case(self, shape: Shape, seed: int = 0) -> Case:
        """Returns the case for a shape. Its inputs are seeded, so every check gets the same."""
        generator = np.random.default_rng((seed, *shape))
        with _naming_the_call(f"inputs(rng, {shape})"):
            inputs = self.inputs(generator, shape)
        if not isinstance(inputs, list | tuple):
            raise TypeError(
                f"inputs must return a list of arrays, even for one, not {type(inputs).__name__}"
            )
        for i, x in enumerate(inputs):
            is_numpy = isinstance(x, np.ndarray | np.generic)
            if x.dtype.hasobject if is_numpy else not isinstance(x, numbers.Number):
                what = "an array of objects" if is_numpy else type(x).__name__
                raise TypeError(f"inputs must return arrays or numbers, but item {i} is {what}")
        expected = self.result(inputs, shape)
        return Case(copy_inputs(inputs), expected, _poison_for(expected, generator))

    def result(self, inputs: Sequence[Any], shape: Shape) -> Array:
        """Returns the right result. A number becomes an array of one element."""
        with _naming_the_call(f"reference with the inputs for shape {shape}"):
            returned = self.function(*copy_inputs(inputs))
        if isinstance(returned, list | tuple) and len(set(map(np.shape, returned))) > 1:
            raise TypeError("reference must return one array. Check each result by itself")
        result = np.array(returned, order="C", ndmin=1)
        if not holds_numbers(result.dtype):
            is_array = isinstance(returned, np.ndarray)
            what = f"an array of {result.dtype}" if is_array else type(returned).__name__
            raise TypeError(f"reference must return an array of numbers or a number, not {what}")
        return result

    def matches(self, got: Array, expected: Array) -> Array:
        """For each element, in flat order, whether np.testing.assert_allclose would accept it."""
        got, expected = got.reshape(-1), expected.reshape(-1)
        with np.errstate(all="ignore"):
            wide = _widen(expected)
            is_near = distance(got, expected) <= self.atol + self.rtol * np.abs(wide)
            is_same = (got == expected) | (np.isnan(got) & np.isnan(expected))
        matches: Array = is_same | (is_near & np.isfinite(wide))
        return matches
