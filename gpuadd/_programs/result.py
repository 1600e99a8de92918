"""ProgramRun, which is the result of running a whole program."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import ClassVar

from gpuadd._device_model.replay import Replay
from gpuadd._diagnostics.findings import Finding, as_html, as_text, shorten_output, tally
from gpuadd._diagnostics.replayable import Replayable
from gpuadd._display.html import preformatted, verdict
from gpuadd._display.tables import Table
from gpuadd._display.text import printable
from gpuadd._estimates.counters import Counters
from gpuadd._hardware.indexing import Dims
from gpuadd._pickling import Record

_MOST_LINES = 200  # lines of output that a run shows


@dataclass(frozen=True)
class Launch(Replayable, module="gpuadd.records"):
    """A launch that a program made, or that CUDA `refused`. `line` is the host's.

    `stream` is 0 for the default stream. The others count from 1, in the order of their first use.
    A launch is `concurrent` if nothing makes it wait for the launch before it, so that a GPU may
    run both at once.

    `counters`, `estimate`, `draw`, `thread` and `writes` need gpuadd.run(..., profile=True).
    """

    kernel: str
    grid: Dims
    block: Dims
    shared_bytes: int
    line: int | None
    refused: bool = False
    # These two are None in a pickle from a release that did not record them.
    stream: int | None = 0
    concurrent: bool | None = False

    # These are not fields, so dataclasses.asdict gives plain data.
    _replay: ClassVar[Replay | str] = "it was unpickled"  # the replay, or why there is none
    _counters: ClassVar[Counters | None] = None
    _group: ClassVar[Hashable] = None  # the same for launches that can share an estimate
    _NOT_PICKLED = ("_replay", "_counters", "_group")

    @property
    def counters(self) -> Counters:
        """What the warps did, in all and on each source line."""
        if not self._counters:
            raise self._explain_absence()
        return self._counters

    def _require_replay(self) -> Replay:
        if isinstance(self._replay, str):
            raise self._explain_absence()
        return self._replay

    def _explain_absence(self) -> ValueError:
        why = "CUDA refused it, so no thread ran" if self.refused else self._replay
        return ValueError(f"this launch of {self.kernel} cannot be looked into: {why}")


@dataclass(frozen=True)
class Copy(Record, module="gpuadd.records"):
    """A copy that a program made. `line` and `stream` are as for a Launch.

    `source` and `destination` are kinds of memory: "pageable", "pinned", "managed" or "device".
    """

    source: str
    destination: str
    bytes: int
    line: int | None
    stream: int


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ProgramRun(Table):
    """What a program did. It is `ok` if its exit status is 0 and no finding is an error.

    `output` is its standard output and standard error together. If a signal ended it,
    `exit_status` is minus that signal's number. `launches` and `copies` always come from the
    simulator.
    """

    ok: bool = field(init=False)
    findings: tuple[Finding, ...]
    output: str
    exit_status: int | None
    launches: tuple[Launch, ...]
    copies: tuple[Copy, ...] = ()
    _name: str = "program.cu"
    _device: str | None = None
    _is_simulated: bool = True
    # For a run on a GPU: the simulator's run, if its output may hold estimates.
    _estimated: "ProgramRun | None" = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "ok", self.exit_status == 0 and not self._has_errors)

    @property
    def _has_errors(self) -> bool:
        return any(finding.error for finding in self.findings)

    @property
    def simulated(self) -> bool:
        """Whether `output` and `exit_status` are from the simulator, and not from a GPU."""
        return self._is_simulated

    def __bool__(self) -> bool:
        return self.ok

    def _title(self) -> str:
        how = f"simulated as the {self._device}" if self._device else "simulated"
        how = how if self.simulated else f"on the {self._device}"
        joined = "and" if self._has_errors else "but"
        status = f", {joined} exit status {self.exit_status}" if (self.exit_status or 0) > 0 else ""
        return f"{printable(self._name)}, {how}: {tally(self.findings)}{status}"

    def __repr__(self) -> str:
        shown = shorten_output(self.output, _MOST_LINES)
        return "\n".join([*shown, self._title(), *as_text(self.findings)])

    def _repr_html_(self) -> str:
        shown = shorten_output(self.output, _MOST_LINES)
        output = preformatted("\n".join(shown), is_boxed=True) if shown else ""
        return verdict(self.ok, self._title(), output + as_html(self.findings))
