"""Trial, which is one call of a user's function, and the findings that any trial can have."""

from collections.abc import Callable
from typing import NamedTuple

from gpuadd._device_model.replay import Replay
from gpuadd._diagnostics.findings import Finding
from gpuadd._diagnostics.pictures.choice import draw_worst_request, illustrate, shows_a_request
from gpuadd._diagnostics.pictures.comparison import Comparison
from gpuadd._diagnostics.pictures.writes import draw_writes
from gpuadd._diagnostics.replayable import arrays_by_name
from gpuadd._display.canvas import Diagram
from gpuadd._display.tables import format_count
from gpuadd._errors import LaunchError
from gpuadd._grading.origins import differs
from gpuadd._grading.shapes import Shape
from gpuadd._hardware.measuring import Array
from gpuadd._kernels import Simulated

# Errors about an array's values, each with the comparison that shows it.
Mismatches = dict[Finding, Comparison]


class Trial(NamedTuple):
    shape: Shape
    dtype: str  # the result's
    findings: list[Finding]
    launches: list[Simulated]
    draw_result: Callable[..., Diagram] | None = None
    mismatches: Mismatches | None = None
    copies: bool = False  # whether an add's function copies an operand, as opposed to passing it
    elements: int = 0  # of the largest array, for a kernel other than the add

    @property
    def ok(self) -> bool:
        return not any(finding.error for finding in self.findings)

    @property
    def _replays(self) -> list[Replay]:
        return [x.replay for x in self.launches if x.replay]

    def illustrate(self, findings: tuple[Finding, ...]) -> list[Diagram]:
        return illustrate(findings, self._replays, self.mismatches)

    def draw(self, array: str | None, by: str) -> Diagram:
        if not isinstance(array, str | None):
            raise TypeError(f"array is a kernel's name for it, not {type(array).__name__}")
        launches = [replay.with_writers for replay in self._replays]
        if shows_a_request(by):
            return draw_worst_request(launches, array, by)
        if array is None:
            if not self.draw_result:
                raise ValueError("there is none to draw: no simulated launch was given the result")
            return self.draw_result(by=by)
        named = {name: (x, y) for x in launches for name, y in arrays_by_name(x).items()}
        if array not in named:
            raise ValueError(f"that is not one of the kernels' arrays: {', '.join(named)}")
        return draw_writes(*named[array], by)


class Operand(NamedTuple):
    """One of the arrays that the user's function is given, with the name that findings use."""

    name: str
    position: int
    shape: Shape

    def error(
        self, kind: str, marked: Array, fact: str, *notes: str, detail: str = "", help: str = ""
    ) -> Finding:
        """Returns an error about the marked elements, which are named in place of {} in `fact`.

        `detail` says more about the first of them.
        """
        count, index = int(marked.sum()), int(marked.argmax())
        which = f"{self.name}[{index}]"
        if len(self.shape) == 2:
            which += " (row {}, column {})".format(*divmod(index, self.shape[1]))
        which += detail
        if count > 1 and "{}" in fact:
            notes = f"The first is {which}.", *notes
            which = f"{count:,} of the {marked.size:,} elements of {self.name}"
        return Finding(
            kind=kind,
            error=True,
            fact=fact.format(which),
            notes=notes,
            help=help,
            argument=self.position,
            array=self.name,
            elements=count,
            index=index,
        )

    def check_unchanged(self, now: Array, before: Array, help: str) -> Mismatches:
        """Returns an error if the call has changed this input."""
        if not (changed := differs(now, before)).any():
            return {}
        error = self.error("input-changed", changed, "The launch changes {}.", help=help)
        return {error: Comparison(self.name, now, before, changed)}


NO_LAUNCH = "The function launched no Kernel, at least in the thread that called it."


def refused(error: LaunchError) -> Finding:
    """Returns the error for a launch that CUDA, or the user's own function, has refused."""
    return Finding(kind="launch", error=True, fact=str(error))


def own_findings(launches: list[Simulated]) -> list[Finding]:
    """Returns the launches' findings, without the advice that a grid may be too small.

    A trial knows the right result, so it reports any missed elements itself. A HostFunction's
    errors of that kind are kept, since they may be about other arrays.
    """
    found = (x for launch in launches for x in launch.findings)
    return list(dict.fromkeys(x for x in found if x.error or x.kind != "unwritten"))


def has_launched(launches: list[Simulated]) -> bool:
    """Whether any kernel ran. A HostFunction's call can leave a record even if none did."""
    return any(x.configurations for x in launches)


def blame_the_grid(launches: list[Simulated], missed: Array | None = None) -> tuple[str, str]:
    """Returns a note and a help line if the grid is too small, or else two empty strings.

    `missed` marks the elements of the result that no thread wrote.
    """
    threads = sum(x.threads for launch in launches for x in launch.configurations)
    if threads and missed is not None:
        first = int(missed.argmax())
        if missed[first:].all() and first in (threads, 2 * threads, 4 * threads):
            return "", (
                f"The grid has only {format_count(threads, 'thread')}: round its size up, or if it "
                "is fixed, use a grid-stride loop."
            )
    found = (x for launch in launches if not launch.is_in_program for x in launch.findings)
    for short in (x for x in found if x.kind == "unwritten"):
        return (
            short.fact.replace("This guard", f"The guard on line {short.line}"),
            "Round the grid's size up, or if it is fixed, use a grid-stride loop.",
        )
    return "", ""
