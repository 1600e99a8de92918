"""A finding, and how a list of them is shown as text and as HTML."""

import re
import textwrap
from dataclasses import dataclass, field
from html import escape
from typing import Any, Literal, NamedTuple

from gpuadd._display.html import preformatted
from gpuadd._display.tables import format_count, join_words
from gpuadd._display.text import printable
from gpuadd._hardware.indexing import Dims
from gpuadd._pickling import Record
from gpuadd._toolchain.source_map import Location, SourceMap, name_line

COUNT_BYTES = "Sizes are in bytes, so n floats need n * sizeof(float)."

_MOST_SHOWN = 12
_LONGEST_LINE = 200  # characters shown of each line of output


@dataclass(frozen=True, kw_only=True)
class Finding(Record):
    """Something that a kernel or a program does wrong, or with `error` false, could do better.

    `fact` says what happened, `notes` give the details, and `help` says what to change. `message`
    is their joined text.

    `threads` and `elements` are counts. `block`, `thread` and `index` are those of the first of the
    threads, by flat block and then flat thread. `path` is that of the file that `line` is in,
    relative to the working folder if the file is under it. `file` is that file's name, if it is a
    header or one of several sources. In a whole program, `launch` is the launch. A field that does
    not apply is None.
    """

    kind: str
    error: bool
    message: str = field(init=False)
    # `message` joins the next three fields, so they are left out of the repr and of comparisons.
    fact: str = field(repr=False, compare=False)
    notes: tuple[str, ...] = field(default=(), repr=False, compare=False)
    help: str | None = field(default=None, repr=False, compare=False)
    access: Literal["read", "write"] | None = None
    argument: int | None = None
    array: str | None = None
    path: str | None = field(default=None, repr=False)
    file: str | None = None
    line: int | None = None
    code: str | None = None
    launch: str | None = None
    threads: int | None = None
    elements: int | None = None
    block: Dims | None = None
    thread: Dims | None = None
    index: int | None = None

    def __post_init__(self) -> None:
        notes, help = tuple(filter(None, self.notes)), self.help or None
        message = printable(" ".join(filter(None, [self.fact, *notes, help])))
        vars(self).update(message=message, notes=notes, help=help)

    def __str__(self) -> str:
        if self.path:
            return _as_compilers_line(self, self.message)
        return f"{_where(self)}: {self.message}" if self.line else self.message


def _as_compilers_line(finding: Finding, text: str) -> str:
    """Returns "path:line: error: text", as gcc prints it, so that an editor can jump there."""
    severity = "error" if finding.error else "warning"
    launch = f" [{finding.launch}]" if finding.launch else ""
    return printable(f"{finding.path}:{finding.line}: {severity}: {text}{launch}")


def _where(finding: Finding) -> str:
    line = name_line(finding.line, finding.file)
    return f"{line}, in {finding.launch}" if finding.launch else line


def on_line(source_map: SourceMap, location: Location) -> dict[str, Any]:
    """Returns the fields of a finding that say where it is."""
    code = source_map.text(location)
    return {
        "path": source_map.path(location),
        "file": source_map.file_name(location),
        "line": location.line or None,
        "code": code or None,
    }


def tally(findings: tuple[Finding, ...]) -> str:
    errors = sum(finding.error for finding in findings)
    advice = len(findings) - errors
    counted = format_count(errors, "error") if errors else "no errors"
    return f"{counted}, {format_count(advice, 'piece')} of advice" if advice else counted


class _Paragraph(NamedTuple):
    """The findings that are shown as one: the same mistake, on one line, in one or more arrays."""

    first: Finding
    others: list[Finding]

    @property
    def text(self) -> str:
        if not self.others:
            return self.first.message
        arrays: dict[str | None, list[str]] = {}
        for finding in self.others:
            arrays.setdefault(finding.access, []).append(str(finding.array))
        parts = [
            f"the {access}s of {join_words(names)}" if access else join_words(names)
            for access, names in arrays.items()
        ]
        return f"{self.first.message} The same goes for {', and '.join(parts)}."


def _gist(finding: Finding, arrays: set[str]) -> object:
    """Returns a key that is equal for findings that differ only in their array and access."""
    # The word "a" is dropped too, since it cannot be told from the name of an array `a`.
    names = "|".join(map(re.escape, sorted({"a", *arrays}, reverse=True)))
    own = rf"(?<!\w)({names})(?!\w)|read|write|address 0x\w+|cuda\w+ on line \d+"
    return finding.kind, finding.error, re.sub(own, "", finding.message)


def _gather(findings: tuple[Finding, ...]) -> list[_Paragraph]:
    arrays: dict[str, set[str]] = {}
    for finding in findings:
        arrays.setdefault(_where(finding), set()).add(finding.array or "a")
    groups: dict[object, list[Finding]] = {}
    for i, finding in enumerate(findings):
        where = _where(finding)
        key = (finding.path, where, _gist(finding, arrays[where])) if finding.array else i
        groups.setdefault(key, []).append(finding)
    return [_Paragraph(first, others) for first, *others in groups.values()]


def _shorten(code: str | None) -> str:
    return (code or "")[:160]


def _headed(paragraphs: list[_Paragraph]) -> list[tuple[str, _Paragraph]]:
    """Pairs each paragraph with its heading, which is empty if the one before has the same."""
    shown = paragraphs[:_MOST_SHOWN]
    lines = [f"{_where(x)}:  {_shorten(x.code)}" if x.line else "" for x, _ in shown]
    lines = [line or ("also:" if any(lines[:i]) else "") for i, line in enumerate(lines)]
    return [("" if i and lines[i - 1] == lines[i] else lines[i], x) for i, x in enumerate(shown)]


def _left_out(paragraphs: list[_Paragraph], rest: str = ".findings") -> list[str]:
    more = sum(1 + len(x.others) for x in paragraphs[_MOST_SHOWN:])
    return [f"... and {more:,} more, in {rest}"] if more else []


def shorten_output(output: str, most_lines: int) -> list[str]:
    lines = output.splitlines()
    shown = [line[:_LONGEST_LINE] for line in lines[:most_lines]]
    if shown != lines:
        shown.append(f"... .output has all of the {len(lines):,} lines")
    return list(map(printable, shown))


def _wrap(text: str) -> list[str]:
    return textwrap.wrap(
        text, 100, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False
    )


def as_text(findings: tuple[Finding, ...], rest: str = ".findings") -> list[str]:
    lines, paragraphs = [], _gather(findings)
    for heading, paragraph in _headed(paragraphs):
        finding, text = paragraph.first, paragraph.text
        if finding.path:
            fact = printable(finding.fact)
            lines.append(_as_compilers_line(finding, fact))
            lines.append(f"{finding.line:5} | {_shorten(finding.code)}")
            lines += _wrap(text.removeprefix(fact).lstrip())
        else:
            lines += [heading] if heading else []
            lines += _wrap(text if finding.error else f"Advice: {text}")
    return lines + _left_out(paragraphs, rest)


def as_html(findings: tuple[Finding, ...]) -> str:
    parts, paragraphs = [], _gather(findings)
    for heading, paragraph in _headed(paragraphs):
        finding = paragraph.first
        label = "error" if finding.error else "advice"
        border = "5px solid #e5484d" if finding.error else "2px dashed #8b949e"
        if heading:
            parts.append(preformatted(heading))
        parts.append(
            f'<div style="max-width: 60em; margin: 0.4em 0; padding-left: 0.7em; '
            f'border-left: {border}"><b>{escape(finding.kind)}</b> ({label}): '
            f"{escape(paragraph.text)}</div>"
        )
    return "".join(parts + [preformatted(text) for text in _left_out(paragraphs)])
