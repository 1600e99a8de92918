"""A program's own files as one text, so that one number can name any line of them.

lines 1 to 40    vector_add.cu
lines 41 to 55   lines 1 to 15 of helpers.cuh
"""

import codecs
import os
import re
from dataclasses import dataclass
from pathlib import Path

from gpuadd._toolchain.source import Source


@dataclass(frozen=True)
class Listing(Source):
    offsets: dict[Path, int]  # of each file: the lines before it

    def place(self, number: int) -> tuple[str | None, int]:
        for path, offset in reversed(self.offsets.items()):
            if 0 < offset < number:
                return path.name, number - offset
        return None, number

    def number(self, file: str, line: int) -> int:
        """0 for a line that is not the user's, such as one of CUDA's headers."""
        offset = self.offsets.get(Path(file).resolve())
        return offset + line if offset is not None and line else 0

    def renumber(self, ptx: str) -> str:
        """Rewrites the PTX's line information, with this listing as file 0."""
        files = re.findall(r'^\s*\.file\s+(\d+) "(.*)"', ptx, re.MULTILINE)
        offsets = {x: self.offsets.get(_unescape(name).resolve()) for x, name in files}

        def rewrite(found: re.Match[str]) -> str:
            directive, file, line = found.groups()
            offset = offsets.get(file)
            is_ours = offset is not None and line != "0"
            return f"{directive} 0 {int(line) + (offset or 0)}" if is_ours else found[0]

        return re.sub(r"(\.loc|inlined_at)\s+(\d+) (\d+)", rewrite, ptx)


def _unescape(quoted: str) -> Path:
    """Compilers write a path as a C string, with octal escapes."""
    return Path(os.fsdecode(codecs.escape_decode(os.fsencode(quoted))[0]))


def list_files(source: Source, main: Path, headers: list[Path]) -> Listing:
    """Returns the listing of a source, followed by the user's own headers."""
    text, offsets = source.text, {main.resolve(): 0}
    for path in headers:
        if path not in offsets:
            offsets[path] = text.count("\n") + 1
            text += "\n" + path.read_text("utf-8-sig", "replace")
    return Listing(text, source.path, source.options, offsets)
