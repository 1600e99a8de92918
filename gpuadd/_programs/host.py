"""From the host's call stack to a line of the source, and what that line says."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from gpuadd._toolchain.source_map import Listing

Stack = tuple[int, ...]


class HostCode:
    def __init__(self, executable: Path, listing: Listing) -> None:
        self._executable, self.listing = executable, listing
        self._lines: dict[int, int] = {}  # by return address
        self._calls: dict[tuple[str, int], list[tuple[str, str]]] = {}  # by name and line

    def frame(self, stack: Stack) -> tuple[int, int]:
        """The innermost return address that is in the user's code, and its line; or zeros."""
        ours = [address for address in stack if 0 < address < 2**31]  # the rest are in libraries
        if new := [address for address in ours if address not in self._lines]:
            self._lines |= zip(new, self._look_up(new), strict=True)
        return next(((x, self._lines[x]) for x in ours if self._lines[x]), (0, 0))

    def _look_up(self, addresses: list[int]) -> list[int]:
        # A call returns to the instruction after it, which may be on the next line.
        calls = [hex(address - 1) for address in addresses]
        command = ["addr2line", "--addresses", "--inlines", "-e", str(self._executable), *calls]
        said = subprocess.check_output(command, encoding="utf-8", errors="surrogateescape")
        lines = []
        for places in re.split(r"^0x\w+\n", said, flags=re.MULTILINE)[1:]:
            found = re.findall(r"^(.+):(\d+)", places, re.MULTILINE)
            numbers = (self.listing.number(file, int(line)) for file, line in found)
            lines.append(next(filter(None, numbers), 0))
        return lines

    def find_calls(self, name: str, line: int) -> list[tuple[str, str]]:
        """For each call of this name on the line, some code before it, and its text."""
        if (name, line) not in self._calls:
            self._calls[name, line] = _find_calls(self.listing.code, name, line) if line else []
        return self._calls[name, line]


def _find_calls(code: str, name: str, number: int) -> list[tuple[str, str]]:
    """A macro's arguments have the macro's line, so the call may be later in the statement."""
    lines = code.split("\n")
    start, line = sum(len(x) + 1 for x in lines[: number - 1]), lines[number - 1]
    end = start + len(line) if name in line or not line else code.find(";", start)
    return [
        (code[max(x.start() - 400, 0) : x.start()], code[x.start() :].partition(";")[0])
        for x in re.compile(rf"\b{name}\b").finditer(code, start, end)
    ]


@dataclass(frozen=True)
class Call:
    """A call of the runtime. Its line is looked up only if something is said of it."""

    function: str
    stack: Stack
    host: HostCode
    stream: int = 0  # the stream's handle, which is 0 for the default stream

    @property
    def line(self) -> int:
        return self.host.frame(self.stack)[1]

    @property
    def name(self) -> str:
        """As the source has it. In C++, CUDA's header turns cudaMallocHost into cudaHostAlloc."""
        name = self.function.removesuffix("_v2")
        is_renamed = name == "cudaHostAlloc" and name not in self.host.listing.line(self.line)
        return "cudaMallocHost" if is_renamed else name

    def __str__(self) -> str:
        return self.name + (f" on {self.host.listing.name_line(self.line)}" if self.line else "")

    @property
    def is_result_used(self) -> bool:
        """Only a call that is a statement by itself certainly drops its error."""
        if self.function == "launch":  # <<<...>>> gives no result
            return False
        starts_a_statement = re.compile(r"([;{})]|\belse|^\s*#.*\n)\s*\Z", re.MULTILINE)
        places = self._find()
        return not places or not all(starts_a_statement.search(before) for before, _ in places)

    @property
    def text(self) -> str:
        """From its name to its statement's end. It is empty unless it is clear which call it is."""
        places = self._find()
        return places[0][1] if len(places) == 1 else ""

    @property
    def pointer_name(self) -> str | None:
        """The d_a of cudaMalloc((void **)&d_a, bytes)."""
        found = re.match(r"[^,]*?&[\s(]*([\w.>\[\]-]+)[\s)]*,", self.text)
        return found[1] if found else None

    @property
    def has_sizeof(self) -> bool:
        return any("sizeof" in text for _, text in self._find())

    def _find(self) -> list[tuple[str, str]]:
        return self.host.find_calls(self.name, self.line)
