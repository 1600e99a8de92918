"""A user's CUDA C++, as text or as a file, with the options that it is compiled with."""

import os
import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from gpuadd._errors import CompileError

_COMMENT_OR_STRING = re.compile(r"""//.*|(?s:/\*.*?\*/)|"(?:\\.|[^"\\\n])*"|'\\?"'""")


def keep_code(text: str) -> str:
    """Returns C++ without its comments and strings. Every line keeps its number."""
    return _COMMENT_OR_STRING.sub(lambda x: " " + "\n" * x[0].count("\n"), text)


@dataclass(frozen=True)
class Source:
    text: str
    path: Path | None
    options: tuple[str, ...]

    @cached_property
    def code(self) -> str:
        return keep_code(self.text)

    @property
    def has_main(self) -> bool:
        return bool(re.search(r"\b(int|void|auto)\s+main\s*\(", self.code))

    @property
    def templates(self) -> list[str]:
        """The names of its kernel templates, which are in the PTX only if instantiated."""
        return re.findall(r"template[^;{]*?__global__[^;{]*?void\s+(\w+)", self.code)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def with_options(self, *more: str) -> Self:
        return replace(self, options=(*self.options, *more))


def read_file(path: Path) -> Source:
    return Source(path.read_text("utf-8-sig", "replace"), path, ())


def read_source(source: object, options: object) -> Source:
    if isinstance(source, os.PathLike):
        path, text = Path(source).absolute(), read_file(Path(source)).text
    elif isinstance(source, str):
        path, text = None, source.removeprefix("\N{BYTE ORDER MARK}")
    else:
        raise TypeError(f"a source is a str or a Path, not {type(source).__name__}")
    if not isinstance(options, list | tuple) or not all(isinstance(x, str) for x in options):
        raise TypeError(f'options is a list of str, such as ["-DN=4"], not {options!r}')
    for option in options:
        if re.match(r"--?(arch|gpu-architecture)\b", option):
            raise ValueError(f"{option} cannot be an option: gpuadd chooses the target")
    if "\0" in text:
        raise CompileError("the source holds NUL bytes, as UTF-16 does. Save it as UTF-8")
    if re.fullmatch(r"[^\n;{}]*\.cuh?\s*", text):
        raise CompileError(f"a str is the source itself. For a file, pass Path({text!r})")
    return Source(text, path, tuple(options))
