"""Grades reductions: pytest examples/labs/reduction --submissions=FOLDER"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest

import gpuadd

SOLUTION = Path(__file__).with_name("solution.cu")
BLOCK = 256
SHAPES = [1, 3, 31, 33, 255, 256, 257, 1000, 10_007]  # the counters are those of the largest
BUDGET = {"atomics": 8, "shared_wavefronts": 1.5}  # as multiples of the solution's

Grade = Callable[[Path], gpuadd.Report]


def inputs(rng: np.random.Generator, shape: tuple[int, ...]) -> list[np.ndarray]:
    """Returns small whole numbers. They sum exactly in any order, so no tolerance is needed."""
    return [rng.integers(1, 1000, shape).astype(np.float32)]


def check(path: Path) -> gpuadd.Report:
    reduce = gpuadd.Kernel(path, "reduce")

    def launch(x: np.ndarray, total: np.ndarray) -> None:
        total[:] = 0
        reduce[(x.size + BLOCK - 1) // BLOCK, BLOCK](x, total, x.size)

    return gpuadd.check(launch, inputs=inputs, reference=np.sum, shapes=SHAPES)


def test_is_right(grade: Grade, submission: Path) -> None:
    assert grade(submission).ok


@pytest.mark.parametrize("counter", BUDGET)
def test_is_within_budget(grade: Grade, submission: Path, counter: str) -> None:
    used, solutions = (getattr(grade(x).counters, counter) for x in (submission, SOLUTION))
    allowed = int(BUDGET[counter] * solutions)
    assert used <= allowed, f"{used:,} {counter}, of {allowed:,}\n{grade(submission).counters}"
