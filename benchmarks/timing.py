"""How every benchmark here checks, times and reports."""

import statistics
import time
import timeit
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpuadd

Array = NDArray[Any]
Adder = Callable[[Array, Array], Array]

ROUNDS = 5
ROUND_SECONDS = 0.06
BATCH_SECONDS = 0.001


def random_pair(shape: int | tuple[int, ...], dtype: str = "float32") -> tuple[Array, Array]:
    rng = np.random.default_rng()
    a, b = (
        rng.integers(0, 100, shape, dtype) if "int" in dtype else rng.random(shape, "f")
        for _ in "ab"
    )
    return a.astype(dtype, copy=False), b.astype(dtype, copy=False)


def _time_calls(add: Adder, a: Array, b: Array) -> list[float]:
    def seconds_each(calls: int) -> float:
        return (
            timeit.timeit("add(a, b)", globals={"add": add, "a": a, "b": b}, number=calls) / calls
        )

    # Quick calls are timed in batches, so that reading the clock does not count.
    batch = max(1, int(BATCH_SECONDS / min(seconds_each(1) for _ in range(2))))
    times = [seconds_each(batch)]
    while len(times) < 2 or batch * sum(times) < ROUND_SECONDS:
        times.append(seconds_each(batch))
    return times


def _time_kept_calls(add: Adder, a: Array, b: Array) -> list[float]:
    gpuadd.release_memory()  # or results freed earlier would spare it the fresh pages
    kept = [add(a, b)]
    return timeit.repeat(lambda: kept.append(add(a, b)), repeat=2, number=1)


def race(adders: Mapping[str, Adder], a: Array, b: Array, keep: bool = False) -> dict[str, float]:
    """Each one's median seconds a call, taking turns so that the machine's drift is shared.

    Freeing a result counts as part of its call. With `keep`, none is freed while a clock runs.
    """
    expected = a + b
    for name, add in adders.items():
        if not np.array_equal(np.asarray(add(a, b)), expected):
            raise SystemExit(f"{name} gave a wrong sum")
    times: dict[str, list[float]] = {name: [] for name in adders}
    for _ in range(ROUNDS):
        for name, add in adders.items():
            time.sleep(0.02)  # the last contender's threads stop spinning
            times[name] += (_time_kept_calls if keep else _time_calls)(add, a, b)
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def microseconds(seconds: float) -> str:
    return f"{1e6 * seconds:,.{0 if seconds >= 1e-4 else 1 if seconds >= 1e-5 else 2}f}"


def verdict(ratio: float, target: float | None, at_most: bool = False) -> list[str]:
    if target is None:
        return [f"**{ratio:.2f}x**", ""]
    met = ratio <= target if at_most else ratio >= target
    return [
        f"**{ratio:.2f}x**",
        f"{'≤' if at_most else '≥'} {target:g}x{'' if met else ', missed'}",
    ]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---", *["---:"] * (len(header) - 1)]):
        print(f"| {' | '.join(row)} |")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def print_spread(
    title: str,
    ratios: Mapping[str, Sequence[float]],
    targets: Mapping[str, tuple[float | None, float | None, float | None]] | None = None,
) -> None:
    """A row for each list of ratios. A row's targets are in the order of the columns."""
    rows = []
    for name, values in ratios.items():
        found = statistics.geometric_mean(values), np.percentile(values, 10), min(values)
        wanted = (targets or {}).get(name, (None, None, None))
        cells = [
            f"{ratio:.2f}x" if target is None else "{} ({})".format(*verdict(ratio, target))
            for ratio, target in zip(found, wanted, strict=True)
        ]
        rows.append([name, *cells])
    print_table(title, ["", "Geometric mean", "Tenth percentile", "Worst"], rows)
