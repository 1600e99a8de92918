"""Takes apart the arguments of nvcc or g++, so that a course's own command can be changed."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

SOURCE_SUFFIXES = ".cu", ".cpp", ".cc", ".c"
_ALL_SOURCE_SUFFIXES = *SOURCE_SUFFIXES, ".cxx", ".c++", ".C"

# An option of gcc's that has its value in the same word, as in -oprogram.
_JOINED = re.compile(r"-(o(?!dir|pt[f-]|ptix|bjtemp)|MF|L)([^=].*)")
# The options whose value may be the next word. The list has only those that gpuadd reads or drops,
# and those whose value may look like a file to compile or link.
_TAKES_A_VALUE = re.compile(
    r"o|output-file|odir|output-directory|x|l|library|L|library-path|M[FTQ]|include|pre-include|X[a-z]+"
    r"|[a-z]+-options|arch|gpu-architecture|code|gpu-code|gencode|generate-code|ccbin"
    r"|compiler-bindir|rdc|relocatable-device-code|cudart|cudadevrt|compress-mode|run-args"
    r"|optf|options-file"
)


class Argument(NamedTuple):
    """An option with its value, or a file."""

    words: tuple[str, ...]
    name: str  # the option without its dashes, or "" for a file
    value: str
    is_source: bool = False

    @property
    def is_linked_file(self) -> bool:
        return not self.name and bool(re.search(r"\.(o|obj|a|so(\.\d+)*)$", self.value))

    @property
    def library(self) -> str:
        """The library that it names: "cudart" for -lcudart, and for a path to libcudart.so."""
        if self.name in ("l", "library"):
            return self.value
        if self.is_linked_file:
            found = re.match(r"lib([\w-]+)\.(a|so)", Path(self.value).name)
            return found[1] if found else ""
        return self.name[1:] if self.words[0].startswith("-l") else ""


def _read_arguments(words: Iterator[str]) -> Iterator[Argument]:
    for word in words:
        name, has_value, value = word.lstrip("-").partition("=")
        if not word.startswith("-"):
            argument = Argument((word,), "", word, word.endswith(_ALL_SOURCE_SUFFIXES))
        elif joined := _JOINED.fullmatch(word):
            argument = Argument((word,), joined[1], joined[2])
        elif not has_value and _TAKES_A_VALUE.fullmatch(name) and (value := next(words, "")):
            argument = Argument((word, value), name, value)
        else:
            argument = Argument((word,), name, value)
        # CMake puts some of the arguments in files.
        if word.startswith("@") or argument.name in ("optf", "options-file"):
            text = Path(argument.value.removeprefix("@")).read_text(errors="surrogateescape")
            yield from _read_arguments(iter(shlex.split(text)))
        else:
            yield argument


class CommandLine(tuple[Argument, ...]):
    """A compiler's arguments. Its methods take a regular expression for options' names."""

    @classmethod
    def read(cls, words: Iterable[str]) -> Self:
        command = cls(_read_arguments(iter(words)))
        if not command.has("x"):
            return command
        # -x gives the language, so a file with any suffix is a source.
        others = [
            x for x in command if not (x.name or x.is_linked_file) and os.path.isfile(x.value)
        ]
        return cls(x._replace(is_source=True) if x in others else x for x in command)

    @property
    def words(self) -> list[str]:
        return [word for argument in self for word in argument.words]

    @property
    def sources(self) -> list[str]:
        return [x.value for x in self if x.is_source]

    @property
    def linked_files(self) -> list[str]:
        """The objects and libraries that it links, other than those in the system's folders."""
        folders = [x.value for x in self if x.name in ("L", "library-path")]
        names = [f"lib{x.library}{y}" for x in self if x.name and x.library for y in (".so", ".a")]
        found = [os.path.join(folder, name) for name in names for folder in folders]
        return [*(x.value for x in self if x.is_linked_file), *filter(os.path.exists, found)]

    @property
    def options(self) -> Self:
        """The arguments, less the files to compile or link."""
        return type(self)(x for x in self if not (x.is_source or x.is_linked_file))

    def has(self, names: str) -> bool:
        return any(re.fullmatch(names, x.name) for x in self)

    def value(self, names: str) -> str:
        """The value of the last such option, or "" if there is none."""
        return next((x.value for x in reversed(self) if re.fullmatch(names, x.name)), "")

    def without(self, names: str) -> Self:
        return type(self)(x for x in self if not re.fullmatch(names, x.name))
