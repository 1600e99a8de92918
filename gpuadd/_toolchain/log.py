"""Makes a compiler's log of errors fit to show.

Code that is pasted from a web page or a slide often holds no-break spaces, curly quotes or dashes.
They look like ASCII, or like nothing at all, so the compiler's "unrecognized token" is no help.
"""

import re
import unicodedata

from gpuadd._display.text import printable
from gpuadd._toolchain.source import Source

# An error that such a character causes: its place, and its text with the source line under it.
_ERROR = re.compile(
    r"^(.+?(?:\(\d+\)|:\d+))(?::\d+)?: error: "
    r"(.*(?:unrecognized token|extended character|literal operator|\\u[0-9a-f]{4}).*(?:\n  .*)?)",
    re.MULTILINE,
)
_STATISTICS = re.compile(r"ptxas +(info|\.)")  # what ptxas prints for -v
_MOST_NAMED = 5


def _find_strays(log: str) -> dict[str, str]:
    """Returns each character that is not C++, with the place of its first error."""
    places: dict[str, str] = {}
    for place, text in _ERROR.findall(log):
        # nvcc's preprocessor spells some of them as \U0000200b.
        code = re.sub(r"\\U(000[0-9a-f]{5})", lambda x: chr(int(x[1], 16)), text)
        for character in re.findall(r"[^\t-\r -~]", Source(code, None, ()).code):
            places.setdefault(character, place)
    return places


def _name(character: str) -> str:
    if character == "\N{REPLACEMENT CHARACTER}":
        return "a byte that is not UTF-8"
    return f"U+{ord(character):04X} ({unicodedata.name(character, 'control character').lower()})"


def explain_log(log: str) -> str:
    """Returns the log as printable text, under a line that names each pasted character."""
    strays = list(_find_strays(log).items())[:_MOST_NAMED]
    lines = [f"{place} has {_name(character)}." for character, place in strays]
    if lines:
        lines += ["Pasted text often brings such characters. Type them again in ASCII.", ""]
    lines += (x for x in re.split(r"\r?\n", log) if not _STATISTICS.match(x))
    return printable("\n".join(lines))
