"""The record of a source's compilation, which is stored in a section of its object file.

The linker copies it into the executable. So gpuadd can check a program from that file alone,
whichever build system has made it, and wherever it has been moved.
"""

import json
import re
import zlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from gpuadd._programs.stand_in import SOURCES
from gpuadd._toolchain.source import Source, read_file


@cache
def runtime_version() -> str:
    """Returns a version tag, which is a checksum of the stand-in's sources and of this file.

    A program that was built with another tag may not work with this gpuadd, so it is refused.
    """
    files = sorted([*SOURCES.glob("*.[ch]"), Path(__file__)])
    return f"gpuadd-{zlib.crc32(b''.join(x.read_bytes() for x in files)):08x}"


def checksum(ptx: str) -> int:
    return zlib.crc32(ptx.encode())


@dataclass(frozen=True)
class Compilation:
    files: list[Source]  # the source, and then the user's own headers
    command: list[str]  # the compiler, its file and the user's options, to compile it again
    folder: str  # the working folder
    log: str  # what the compiler printed, which has ptxas's count of each kernel's registers
    ptx_checksum: int | None  # None if it has no device code

    @property
    def changed_files(self) -> list[Path]:
        """The files that have been edited or removed since the compilation."""
        return [
            x.path
            for x in self.files
            if x.path and not (x.path.is_file() and read_file(x.path).text == x.text)
        ]

    def to_bytes(self) -> bytes:
        files = [(x.text, x.path and str(x.path)) for x in self.files]
        return f"{runtime_version()}{json.dumps(vars(self) | {'files': files})}\n".encode()


def read_compilations(binary: bytes) -> list[Compilation]:
    """Returns the records in an executable or a library, in the order of its linking."""
    records = map(
        json.loads, re.findall(re.escape(runtime_version().encode()) + rb"(\{.*\})\n", binary)
    )
    return [
        Compilation(**x | {"files": [Source(text, y and Path(y), ()) for text, y in x["files"]]})
        for x in records
    ]
