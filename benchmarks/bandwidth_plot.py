"""Draws the curve of bandwidth against size."""

from pathlib import Path

from matplotlib.figure import Figure

STYLES = {
    "gpuadd": {"color": "#0b6e4f", "marker": "o", "linewidth": 2.5},
    "gpuadd, tensors": {"color": "#0b6e4f", "marker": "o", "linestyle": ":", "fillstyle": "none"},
    "PyTorch": {"color": "#d1495b", "marker": "s", "markersize": 4, "linewidth": 1},
    "CuPy": {"color": "#30638e", "marker": "^", "linewidth": 1},
}


def draw(rates: dict[int, dict[str, float]], gpu: str, path: Path) -> None:
    """`rates` has the GB/s of each contender, for each power of two."""
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    figure.suptitle(f"Contiguous float32 on the {gpu}, called in a loop")
    absolute, relative = figure.subplots(1, 2, sharex=True)
    for name, style in STYLES.items():
        absolute.plot(list(rates), [row[name] for row in rates.values()], label=name, **style)
        relative.plot(list(rates), [row[name] / row["PyTorch"] for row in rates.values()], **style)
    for axes, label in ((absolute, "GB/s"), (relative, "Speed over PyTorch's")):
        axes.set_xticks(list(rates)[::2], [f"$2^{{{power}}}$" for power in list(rates)[::2]])
        axes.set(xlabel="Elements", ylabel=label, ylim=(0, None))
        axes.grid(alpha=0.25)
    absolute.legend(frameon=False)
    figure.savefig(path, dpi=110)
