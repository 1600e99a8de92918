"""Compares the estimates with the times in recorded/. It needs no GPU.

Given a path, it also draws there the plot of estimated against measured times.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import fitted
import held_out
import numpy as np
from launches import FOLDER, Launch

import gpuadd

GPUS = "H100", "H200"


class Pair(NamedTuple):
    launch: Launch
    estimated: float
    measured: float


class Accuracy(NamedTuple):
    median: float  # of the errors, as shares of the measured times
    ninetieth: float
    worst: float  # the largest ratio of the two times, either way
    # The measured time of the block size with the best estimate, over the fastest one's, at worst.
    choice: float


def compare(launches: Sequence[Launch], name: str) -> list[Pair]:
    measured = json.loads((FOLDER / "recorded" / f"{name}.json").read_text())["measured_seconds"]
    gpu = gpuadd.device_query(name)
    return [Pair(x, x.estimate(gpu).seconds, measured[str(x)]) for x in launches]


def summarize(pairs: Sequence[Pair]) -> Accuracy:
    ratios = np.array([x.estimated / x.measured for x in pairs])
    by_problem = defaultdict(list)
    for pair in pairs:
        by_problem[pair.launch[:3]].append(pair)
    choices = (
        min(rivals, key=lambda x: x.estimated).measured / min(x.measured for x in rivals)
        for rivals in by_problem.values()
    )
    median, ninetieth = np.percentile(abs(ratios - 1), [50, 90])
    return Accuracy(median, ninetieth, max(ratios.max(), 1 / ratios.min()), max(choices))


def by_family(pairs: Sequence[Pair]) -> dict[str, list[Pair]]:
    families = defaultdict(list)
    for pair in pairs:
        families[pair.launch.family].append(pair)
    return families


def print_table(rows: dict[str, list[Pair]], name: str) -> None:
    print(f"\n| {name} | Launches | Median | 90th percentile | Worst | Chosen block |")
    print("|---|---:|---:|---:|---:|---:|")
    for label, pairs in rows.items():
        median, ninetieth, worst, choice = summarize(pairs)
        cells = f"{median:.0%}", f"{ninetieth:.0%}", f"{worst:.2f}x", f"{choice - 1:.0%}"
        print(f"| {label} | {len(pairs)} | {' | '.join(cells)} |")
    print("| Target | | 10% | 30% | 2.5x | 10% |\n")
    for pair in sorted(rows["All held out"], key=lambda x: -abs(np.log(x[1] / x[2])))[:5]:
        print(f"{pair.estimated / pair.measured:.2f}x  {pair.launch}")


def draw(pairs: dict[str, list[Pair]], path: str) -> None:
    from matplotlib.figure import Figure

    from gpuadd._inspect.plots import _COLOURS

    figure = Figure(figsize=(9, 4.9), layout="constrained")
    ends = np.array([2, 1e4])
    panels = figure.subplots(1, len(pairs), sharey=True)
    for axes, (name, its) in zip(panels, pairs.items(), strict=True):
        axes.fill_between(ends, 0.7 * ends, 1.3 * ends, color="0.88", label="within 30%")
        styles = zip(by_family(its).items(), [*_COLOURS, "black"], "osD^vPx", strict=True)
        for (family, members), colour, marker in styles:
            times = [1e6 * x.measured for x in members], [1e6 * x.estimated for x in members]
            axes.scatter(*times, s=16, color=colour, marker=marker, label=family)
        axes.set(title=name, xscale="log", yscale="log", xlim=ends, ylim=ends, aspect="equal")
        axes.set_xlabel("Measured, in microseconds")
    panels[0].set_ylabel("Estimated, in microseconds")
    panels[0].legend(frameon=False)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    judged = {name: compare(held_out.LAUNCHES, name) for name in GPUS}
    for name, pairs in judged.items():
        rest = {"All held out": pairs, "Fitted on": compare(fitted.LAUNCHES, name)}
        print_table(by_family(pairs) | rest, name)
    if sys.argv[1:]:
        draw(judged, sys.argv[1])
