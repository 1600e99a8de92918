"""Reads the warnings in a compiler's log, and makes a log of errors fit to show.

Code that is pasted from a web page or a slide often holds no-break spaces, curly quotes or dashes.
They look like ASCII, or like nothing at all, so the compiler's "unrecognized token" is no help.
"""

import re
import unicodedata
from typing import NamedTuple

from gpuadd._display.text import printable
from gpuadd._toolchain.cuda_12 import advise_on_old_code
from gpuadd._toolchain.ptxas import drop_statistics
from gpuadd._toolchain.source import keep_code

# An error that such a character causes: its place, and its text with the source line under it.
_ERROR = re.compile(
    r"^(.+?(?:\(\d+\)|:\d+))(?::\d+)?: error: "
    r"(.*(?:unrecognized token|extended character|literal operator|\\u[0-9a-f]{4}).*(?:\n  .*)?)",
    re.MULTILINE,
)
# NVIDIA's compiler writes file(line), and the host's compiler file:line:column.
_WARNING = re.compile(r"^(.+?)(?:\((\d+)\)|:(\d+):\d+): warning[^:]*: (.*)", re.MULTILINE)
_MOST_NAMED = 5


class Remark(NamedTuple):
    """A warning, at the place that the compiler names."""

    file: str
    line: int
    text: str


def read_warnings(log: str) -> list[Remark]:
    return [Remark(file, int(a or b), text) for file, a, b, text in _WARNING.findall(log)]


def _find_strays(log: str) -> dict[str, str]:
    """Returns each character that is not C++, with the place of its first error."""
    places: dict[str, str] = {}
    for place, text in _ERROR.findall(log):
        # nvcc's preprocessor spells some of them as \U0000200b.
        code = re.sub(r"\\U(000[0-9a-f]{5})", lambda x: chr(int(x[1], 16)), text)
        for character in re.findall(r"[^\t-\r -~]", keep_code(code)):
            places.setdefault(character, place)
    return places


def _name(character: str) -> str:
    if character == "\N{REPLACEMENT CHARACTER}":
        return "a byte that is not UTF-8"
    return f"U+{ord(character):04X} ({unicodedata.name(character, 'control character').lower()})"


def explain_log(log: str) -> str:
    """Returns the log as printable text, under any advice on old code and pasted characters."""
    strays = list(_find_strays(log).items())[:_MOST_NAMED]
    lines = [f"{place} has {_name(character)}." for character, place in strays]
    if lines:
        lines += ["Pasted text often brings such characters. Type them again in ASCII.", ""]
    lines.append(drop_statistics(log).replace("\r\n", "\n").strip())
    return advise_on_old_code(log) + printable("\n".join(lines))
