"""Grades matrix products: pytest examples/labs/matmul --submissions=FOLDER"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest

import gpuadd

SOLUTION = Path(__file__).with_name("solution.cu")
TILE = 16
# Each is (m, k, n). The counters are those of the largest.
SHAPES = [(1, 1, 1), (2, 3, 5), (5, 3, 2), (16, 16, 16), (17, 33, 15), (31, 15, 49), (64, 80, 96)]
BUDGET = {"sectors": 1.5, "shared_wavefronts": 2}  # as multiples of the solution's

Grade = Callable[[Path], gpuadd.Report]


def inputs(rng: np.random.Generator, shape: tuple[int, ...]) -> list[np.ndarray]:
    m, k, n = shape
    return [rng.standard_normal((m, k), np.float32), rng.standard_normal((k, n), np.float32)]


def check(path: Path) -> gpuadd.Report:
    matmul = gpuadd.Kernel(path, "matmul")

    def launch(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> None:
        (m, k), n = a.shape, b.shape[1]
        grid = (n + TILE - 1) // TILE, (m + TILE - 1) // TILE
        matmul[grid, (TILE, TILE)](a, b, c, m, k, n)

    return gpuadd.check(launch, inputs=inputs, reference=np.matmul, atol=1e-4, shapes=SHAPES)


def test_is_right(grade: Grade, submission: Path) -> None:
    assert grade(submission).ok


@pytest.mark.parametrize("counter", BUDGET)
def test_is_within_budget(grade: Grade, submission: Path, counter: str) -> None:
    used, solutions = (getattr(grade(x).counters, counter) for x in (submission, SOLUTION))
    allowed = int(BUDGET[counter] * solutions)
    assert used <= allowed, f"{used:,} {counter}, of {allowed:,}\n{grade(submission).counters}"
