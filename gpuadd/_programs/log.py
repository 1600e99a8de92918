"""The findings of a program's run, in the order in which they happen."""

from typing import Any

from gpuadd._diagnostics.findings import Finding, on_line
from gpuadd._programs.host import Call


def _key(x: Finding) -> tuple[object, ...]:
    return x.kind, x.error, x.access, x.array, x.path, x.line


class Log:
    def __init__(self) -> None:
        self._findings: dict[tuple[object, ...], Finding] = {}

    @property
    def findings(self) -> tuple[Finding, ...]:
        """The findings, with errors first. An early error is often the cause of the later ones."""
        return tuple(sorted(self._findings.values(), key=lambda finding: not finding.error))

    @property
    def has_errors(self) -> bool:
        return any(finding.error for finding in self._findings.values())

    def add(self, *findings: Finding) -> None:
        """Adds findings. If a loop repeats a mistake, only its first finding is kept."""
        for x in findings:
            self._findings.setdefault(_key(x), x)

    def remove(self, finding: Finding) -> None:
        self._findings.pop(_key(finding), None)

    def error(self, call: Call, kind: str, fact: str, *notes: str, **fields: Any) -> Finding:
        """Adds a finding on the line of that call."""
        known = {"error": True, **on_line(call.host.source_map, call.location)}
        finding = Finding(kind=kind, fact=fact, notes=notes, **known | fields)
        self.add(finding)
        return finding

    def advise(self, call: Call, kind: str, fact: str, *notes: str, **fields: Any) -> None:
        self.error(call, kind, fact, *notes, error=False, **fields)
