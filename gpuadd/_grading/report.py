"""Report, which is the result of `check`."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from html import escape

from gpuadd._diagnostics.findings import Finding, as_html, as_text
from gpuadd._diagnostics.pictures.choice import By
from gpuadd._display.canvas import Diagram
from gpuadd._display.html import picture, verdict
from gpuadd._display.tables import Table, format_count, format_rate, format_share
from gpuadd._estimates.counters import Counters
from gpuadd._estimates.estimate import Estimate, gpu_to_estimate
from gpuadd._grading.shapes import Shape
from gpuadd._grading.trial import Trial
from gpuadd._hardware.query import GPUInfo
from gpuadd._tracebacks import hides_own_frames


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Report(Table):
    """The grade of a kernel. If it is not `ok`, `shape` is the smallest on which it fails.

    `findings` are that shape's. If the kernel passes, `findings` and `counters` are those of the
    largest shape. On a GPU, a passing add is timed at `timed_shape`, and `share_of_gpuadd` is its
    speed over gpuadd's own.
    """

    ok: bool
    shape: Shape | None
    findings: tuple[Finding, ...]
    dtype: str
    shapes_passed: int
    device: str | None = None
    timed_shape: Shape | None = None
    gb_per_s: float | None = None
    share_of_gpuadd: float | None = None
    counters: Counters | None = None
    _trial: Trial | None = None  # the simulated call that the findings are about
    _gpu: GPUInfo | None = None  # the one that `check` was given
    _estimate: Callable[[GPUInfo], Estimate] | None = None
    _estimates: dict[str, Estimate] = field(default_factory=dict)  # those made so far, by GPU
    _estimate_text: tuple[str, ...] = ()  # the paragraphs that check(estimate=True) shows

    _NOT_PICKLED = "_trial", "_estimate", "_estimate_text"

    @hides_own_frames
    def estimate(self, device: str | int | None = None) -> Estimate:
        """An estimate of a passing kernel's time. It needs no GPU.

        It is for the largest shape that was checked, or for an add, the shape that a GPU would
        time. `device` is a GPU of the catalogue, such as "T4". It defaults to the check's own, and
        else to the H100.
        """
        if not self.ok:
            raise ValueError("the kernel fails its check, so its time would mean nothing")
        gpu = gpu_to_estimate(device, self._gpu)
        if gpu.name not in self._estimates:
            if not self._estimate:
                raise ValueError(
                    f"this Report was pickled before its estimate for the {gpu.name} was asked for"
                )
            self._estimates[gpu.name] = self._estimate(gpu)
        return self._estimates[gpu.name]

    @hides_own_frames
    def draw(self, array: str | None = None, *, by: By = "writes") -> Diagram:
        """A picture as from Run.draw, for the failing shape or else the largest.

        `array` is a kernel's name for it. It defaults to the result, or for by="sector" and
        by="bank", to the array with the worst request.
        """
        if not self._trial:
            raise ValueError(
                "there is none to draw: this Report was unpickled, or it failed only for a shape "
                "that is too large to simulate in full"
            )
        return self._trial.draw(array, by)

    def __bool__(self) -> bool:
        return self.ok

    def _title(self) -> str:
        """The first line. It names the first error, since pytest shows little more."""
        if not self.ok:
            first = self.findings[0]
            where = f" on line {first.line}" if first.line else ""
            return f"check fails for shape {self.shape}: {first.kind}{where}"
        where = f"on the {self.device}" if self.device else "simulated"
        return f"check passes: {format_count(self.shapes_passed, 'shape')} of {self.dtype}, {where}"

    def _speed(self) -> list[str]:
        if self.gb_per_s is None or self.share_of_gpuadd is None:
            return [*self._estimate_text]
        rate, share = format_rate(self.gb_per_s), format_share(self.share_of_gpuadd)
        measured = (
            f"{rate} GB/s for shape {self.timed_shape}, which is {share} of gpuadd's own speed"
        )
        return [f"Measured: {measured}.", *self._estimate_text]

    def __repr__(self) -> str:
        speed = (textwrap.fill(text, 100, subsequent_indent="  ") for text in self._speed())
        return "\n".join([self._title(), *speed, *as_text(self.findings)])

    def _repr_html_(self) -> str:
        speed = "".join(f"<div>{escape(text)}</div>" for text in self._speed())
        diagrams = self._trial.illustrate(self.findings) if self._trial else []
        body = speed + as_html(self.findings) + "".join(map(picture, diagrams))
        return verdict(self.ok, self._title(), body)
