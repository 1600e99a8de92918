"""The user's own files in one compilation, and the locations in them."""

import codecs
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from gpuadd._display.text import printable
from gpuadd._toolchain.source import Source


class Location(NamedTuple):
    file: int  # a position in SourceMap.files
    line: int  # from 1, or 0 if the location is not known


NOWHERE = Location(0, 0)


def read_file_directives(ptx: str) -> dict[int, str]:
    """Returns the files that the PTX's line information names, by their numbers there."""
    found = re.findall(r'^\s*\.file\s+(\d+) "(.*)"', ptx, re.MULTILINE)
    return {int(n): unescape_path(path) for n, path in found}


def unescape_path(text: str) -> str:
    """Decodes a path that a compiler has written as a C string, with octal escapes."""
    return os.fsdecode(codecs.escape_decode(os.fsencode(text))[0])


class SourceMap:
    """The user's files in one compilation: the source as file 0, and then all the others.

    `main` is the name by which the compiler knows the source: its path, or a name with no folder.
    With `has_several_sources`, messages name the file of every line, even of the first source's.
    """

    def __init__(
        self,
        source: Source,
        main: Path,
        others: Iterable[Source],
        has_several_sources: bool = False,
    ) -> None:
        self.files, self._main, self._has_several_sources = [source], main, has_several_sources
        self._positions = {main.resolve(): 0} if main.is_absolute() else {}
        for file in others:
            if file.path and self._position(str(file.path)) is None:
                self._positions[file.path.resolve()] = len(self.files)
                self.files.append(file)

    def _position(self, path: str) -> int | None:
        if Path(Path(path).name) == self._main:
            return 0
        return self._positions.get(Path(path).resolve())

    def locate(self, path: str, line: int) -> Location:
        """Converts a compiler's file and line. One that is not the user's gives NOWHERE."""
        position = self._position(path)
        return Location(position, line) if position is not None and line else NOWHERE

    def numbers_in(self, ptx: str) -> tuple[int, ...]:
        """The number that the PTX has for each file, or 0 if no instruction comes from that one."""
        numbers = {self._position(path): n for n, path in read_file_directives(ptx).items()}
        return tuple(numbers.get(position, 0) for position in range(len(self.files)))

    @cached_property
    def code(self) -> str:
        """The code of all the files, in which to search for a declaration."""
        return "\n".join(file.code for file in self.files)

    def file_name(self, location: Location) -> str | None:
        """The name of the file that a location is in, or None if that is the only source."""
        path = self.files[location.file].path
        is_named = location.file or (location.line and self._has_several_sources)
        return path.name if path and is_named else None

    def path(self, location: Location) -> str | None:
        """The path of a location's file, relative to the working folder if it is under that."""
        path = self.files[location.file].path
        return shorten_path(path) if path and location.line else None

    def name(self, location: Location) -> str:
        return name_line(location.line, self.file_name(location))

    def text(self, location: Location) -> str:
        """The line's text, which is empty if it is not known."""
        lines = self.files[location.file].lines
        is_known = 0 < location.line <= len(lines)
        return printable(lines[location.line - 1].strip()) if is_known else ""


def shorten_path(path: Path) -> str:
    with suppress(ValueError, FileNotFoundError):  # the working folder may have been deleted
        path = path.resolve().relative_to(Path.cwd())
    return str(path)


def name_line(line: int | None, file: str | None) -> str:
    return f"line {line} of {printable(file)}" if file else f"line {line}"
