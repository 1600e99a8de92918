"""A source after the preprocessor, from which host code that does not compile can be taken out.

A kernel often lies beside host code that is unfinished, or that needs a library which is not here.
That code would never run, so it need not stop the kernel from being checked.

The preprocessor marks where each run of lines comes from. The flag 1 enters a header, and the flag
3 marks text that is the system's:

    # 1 "/usr/include/stdio.h" 1 3
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from gpuadd._toolchain.nvrtc import SOURCE_FILE, is_users_header
from gpuadd._toolchain.source_map import unescape_path

_MARKER = re.compile(r'^# (\d+) "(.*)"(.*)\n', re.MULTILINE)
_TOKEN = re.compile(r"""\n|^#.*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+'|\w+|\S""", re.MULTILINE)
_OPENS_A_SCOPE = re.compile(r'(inline )?namespace\b[^=]* \{|extern "C\+*" \{')
_DEVICE_CODE = re.compile(
    r"__attribute__ \( \( (global|device|constant|shared|managed) |\b(thread|block)Idx\b"
)

Place = tuple[str, int]  # a file's name without its folder, and a line


class _Token(NamedTuple):
    text: str
    start: int
    place: Place


def _spell(tokens: list[_Token]) -> str:
    return " ".join(token.text for token in tokens)


def _split_declarations(tokens: Iterator[_Token]) -> Iterator[list[_Token]]:
    """Yields the declarations that lie in no function or class."""
    declaration: list[_Token] = []
    depth, is_function = 0, False
    for token in tokens:
        declaration.append(token)
        if token.text == "{" and not depth:
            head = _spell(declaration)
            if _OPENS_A_SCOPE.fullmatch(head):
                declaration = []
                continue
            is_function = ")" in head and not head.startswith("typedef")
        depth += (token.text == "{") - (token.text == "}")
        if depth < 0:  # the end of a namespace
            declaration, depth = [], 0
        elif not depth and (token.text == ";" or (token.text == "}" and is_function)):
            yield declaration
            declaration = []
    yield declaration


class Preprocessed:
    def __init__(self, text: str) -> None:
        self.text = text
        self._markers = list(_MARKER.finditer(text))
        entered = dict.fromkeys(x[2] for x in self._markers if x[3] == " 1")
        paths = {name: Path(unescape_path(name)) for name in entered}
        self._headers = {name: path for name, path in paths.items() if is_users_header(path)}

    @property
    def headers(self) -> list[Path]:
        """The user's own headers."""
        return list(self._headers.values())

    def _read_tokens(self) -> Iterator[_Token]:
        """Yields the tokens of the user's own files."""
        files = self._headers | {SOURCE_FILE: Path(SOURCE_FILE)}
        ends = [*(x.start() for x in self._markers[1:]), len(self.text)]
        for marker, end in zip(self._markers, ends, strict=True):
            if not (path := files.get(marker[2])):
                continue
            line = int(marker[1])
            for token in _TOKEN.finditer(self.text, marker.end(), end):
                if token[0] == "\n":
                    line += 1
                elif not token[0].startswith("#"):
                    yield _Token(token[0], token.start(), (path.name, line))

    def without_host_code_at(self, places: set[Place]) -> "Preprocessed | None":
        """Returns this without the declarations at those places. Every line keeps its number.

        Returns None if there are none, or if one of them has device code.
        """
        declarations = _split_declarations(self._read_tokens())
        found = [x for x in declarations if any(token.place in places for token in x)]
        if not found or any(_DEVICE_CODE.search(_spell(x)) for x in found):
            return None
        characters = list(self.text)
        for text, start, _ in (token for declaration in found for token in declaration):
            characters[start : start + len(text)] = " " * len(text)
        return Preprocessed("".join(characters))
