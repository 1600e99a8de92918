"""CUDA's errors, and the findings of a run in the order in which they happen."""

from enum import IntEnum
from typing import Any

from gpuadd._diagnostics.findings import Finding, on_line
from gpuadd._programs.host import Call


class Code(IntEnum):
    """Those of cudaError_t that the runtime gives."""

    InvalidValue = 1
    MemoryAllocation = 2
    InvalidConfiguration = 9
    InvalidPitchValue = 12
    InvalidSymbol = 13
    InvalidMemcpyDirection = 21
    InvalidDevice = 101
    InvalidResourceHandle = 400
    IllegalAddress = 700
    LaunchOutOfResources = 701
    LaunchTimeout = 702
    Assert = 710
    MisalignedAddress = 716
    LaunchFailure = 719

    def __str__(self) -> str:
        return f"cudaError{self.name}"


class CallError(Exception):
    """Makes the program's call fail. `cause` is left out where a finding gives it."""

    def __init__(self, code: Code, cause: str = "") -> None:
        self.code, self.cause = code, cause


class Log:
    def __init__(self) -> None:
        self._findings: dict[tuple[object, ...], Finding] = {}

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Errors come first. Among them, an early one is often the cause of the rest."""
        return tuple(sorted(self._findings.values(), key=lambda finding: not finding.error))

    def add(self, *findings: Finding) -> None:
        """Of a mistake that a loop repeats, the first is kept."""
        for x in findings:
            self._findings.setdefault((x.kind, x.error, x.access, x.array, x.file, x.line), x)

    def error(self, call: Call, kind: str, fact: str, *notes: str, **fields: Any) -> None:
        """Adds a finding on the line of that call."""
        known = {"error": True, **on_line(call.host.listing, call.line)}
        self.add(Finding(kind=kind, fact=fact, notes=notes, **known | fields))

    def advise(self, call: Call, kind: str, fact: str, *notes: str, **fields: Any) -> None:
        self.error(call, kind, fact, *notes, error=False, **fields)
