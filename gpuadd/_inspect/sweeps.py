"""What a sweep gives: its rows, and which of them are best."""

from dataclasses import dataclass
from typing import Any

from gpuadd._inspect.results import Result
from gpuadd._inspect.sweep_rows import SweepRow
from gpuadd._tables import format_count, format_rate, format_seconds, format_share

_EVENT_RESOLUTION = 0.5e-6  # CUDA promises no better


@dataclass(frozen=True, repr=False, kw_only=True)
class Sweep(Result):
    """The times of one sum: `rows` at each launch shape, and `tuned` with the block left out."""

    rows: tuple[SweepRow, ...]
    tuned: SweepRow
    rounds: int

    def __post_init__(self) -> None:
        if not self.rows:
            raise ValueError("a sweep has at least one row")

    @property
    def best(self) -> SweepRow:
        """The row with the lowest median."""
        return min(self.rows, key=lambda row: row.seconds)

    @property
    def ties(self) -> tuple[SweepRow, ...]:
        """The best row, and then all those that the noise cannot part from it."""
        reach = self.best.interval[1] + _EVENT_RESOLUTION
        tied = (row for row in self.rows if row.interval[0] <= reach)
        return tuple(sorted(tied, key=lambda row: row.seconds))

    @property
    def _axes(self) -> str:
        """Says that a block's sides are in CUDA's order, which is the reverse of a shape's."""
        if any(row.block[2] > 1 for row in self.rows):
            return " (x, y, z)"
        return " (x, y)" * any(row.kernel != "1d" for row in self.rows)

    def _rows(self) -> list[tuple[str, str]]:
        best, others = self.best, len(self.ties) - 1
        tie = f", tied with {format_count(others, 'other')}" * (others > 0)
        return [
            (f"Best block{self._axes}", f"{best._label}: {format_rate(best.gb_per_s)} GB/s{tie}"),
            ("gpuadd's tuned", f"{self.tuned._label}: {format_rate(self.tuned.gb_per_s)} GB/s"),
            ("Method", f"the median of {self.rounds} rounds, by CUDA events, with a cold L2"),
        ]

    def _figures(self) -> list[tuple[str, ...]]:
        best, ties = self.best, self.ties
        lines = [
            (
                row._label,
                format_seconds(row.seconds),
                " to ".join(map(format_seconds, row.interval)),
                format_rate(row.gb_per_s),
                *("" if x is None else format_share(x) for x in (row.share_of_peak, row.occupancy)),
                "best" if row is best else "tied" if row in ties else "",
            )
            for row in self.rows
        ]
        header = "Median", "95% interval", "GB/s", "Of peak", "Occupancy", ""
        return [(f"Block{self._axes}", *header), *lines]

    def _draw(self, plots: Any, figure: Any) -> None:
        plots.draw_sweep(figure, self.rows, self.ties, self.tuned, self.device.peak_bandwidth)
