"""Finds the source line of a call from the host's stack, and reads what that line says."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from gpuadd._toolchain.source_map import NOWHERE, Location, SourceMap

Stack = tuple[int, ...]


class HostCode:
    def __init__(self, executable: Path, source_map: SourceMap) -> None:
        self._executable, self.source_map = executable, source_map
        self._locations: dict[int, Location] = {}  # by return address
        self._calls: dict[tuple[str, Location], list[tuple[str, str]]] = {}  # by name and location

    def frame(self, stack: Stack) -> tuple[int, Location]:
        """Returns the innermost return address that is in the user's code, and its location."""
        ours = [address for address in stack if 0 < address < 2**31]  # the rest are in libraries
        if new := [address for address in ours if address not in self._locations]:
            self._locations |= zip(new, self._look_up(new), strict=True)
        frames = ((address, self._locations[address]) for address in ours)
        return next((frame for frame in frames if frame[1].line), (0, NOWHERE))

    def _look_up(self, addresses: list[int]) -> list[Location]:
        # A call returns to the instruction after it, which may be on the next line.
        calls = [hex(address - 1) for address in addresses]
        command = ["addr2line", "--addresses", "--inlines", "-e", str(self._executable), *calls]
        said = subprocess.check_output(command, encoding="utf-8", errors="surrogateescape")
        locations = []
        for places in re.split(r"^0x\w+\n", said, flags=re.MULTILINE)[1:]:
            found = re.findall(r"^(.+):(\d+)", places, re.MULTILINE)
            inlined = (self.source_map.locate(file, int(line)) for file, line in found)
            locations.append(next((x for x in inlined if x.line), NOWHERE))
        return locations

    def find_calls(self, name: str, location: Location) -> list[tuple[str, str]]:
        """Finds the calls of a function on one line.

        For each, it returns the code that precedes the call, and the call's own text.
        """
        if not location.line:
            return []
        if (name, location) not in self._calls:
            code = self.source_map.files[location.file].code
            self._calls[name, location] = _find_calls(code, name, location.line)
        return self._calls[name, location]


def _find_calls(code: str, name: str, number: int) -> list[tuple[str, str]]:
    """Searches that line, or if the name is not on it, the rest of its statement.

    A call that is an argument of a macro has the macro's line, though it may stand on a later one.
    """
    lines = code.split("\n")
    if number > len(lines):  # a #line directive has renumbered the file
        return []
    start, line = sum(len(x) + 1 for x in lines[: number - 1]), lines[number - 1]
    end = start + len(line) if name in line or not line else code.find(";", start)
    return [
        (code[max(x.start() - 400, 0) : x.start()], code[x.start() :].partition(";")[0])
        for x in re.compile(rf"\b{name}\b").finditer(code, start, end)
    ]


@dataclass(frozen=True)
class Call:
    """A program's call of the CUDA runtime. Its line is looked up only when it is needed."""

    function: str
    stack: Stack
    host: HostCode
    stream: int = 0  # the stream's handle, which is 0 for the default stream

    @property
    def location(self) -> Location:
        return self.host.frame(self.stack)[1]

    @property
    def name(self) -> str:
        """The function's name as the source spells it.

        In C++, CUDA's header turns cudaMallocHost into cudaHostAlloc.
        """
        name = self.function.removesuffix("_v2")
        is_renamed = name == "cudaHostAlloc" and name not in self.host.source_map.text(
            self.location
        )
        return "cudaMallocHost" if is_renamed else name

    def __str__(self) -> str:
        if not self.location.line:
            return self.name
        return f"{self.name} on {self.host.source_map.name(self.location)}"

    @property
    def is_result_used(self) -> bool:
        """Whether the program may look at the error. It does not if the call is a statement."""
        if self.function == "launch":  # <<<...>>> gives no result
            return False
        starts_a_statement = re.compile(r"([;{})]|\belse|^\s*#.*\n)\s*\Z", re.MULTILINE)
        places = self._find()
        return not places or not all(starts_a_statement.search(before) for before, _ in places)

    @property
    def text(self) -> str:
        """The call's text, to the end of its statement. It is empty if the line has several."""
        places = self._find()
        return places[0][1] if len(places) == 1 else ""

    @property
    def pointer_name(self) -> str | None:
        """The name of the pointer that the call sets, such as d_a in cudaMalloc(&d_a, bytes)."""
        found = re.match(r"[^,]*?&[\s(]*([\w.>\[\]-]+)[\s)]*,", self.text)
        return found[1] if found else None

    @property
    def has_sizeof(self) -> bool:
        return any("sizeof" in text for _, text in self._find())

    def _find(self) -> list[tuple[str, str]]:
        return self.host.find_calls(self.name, self.location)
