"""Finds the source line of a call from the host's stack."""

import re
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gpuadd._programs.call_text import CallText, find_calls
from gpuadd._toolchain.host_dwarf import DebugInfo
from gpuadd._toolchain.source_map import NOWHERE, Location, SourceMap

Stack = tuple[int, ...]

_EDGE_OF_A_CLASS = re.compile(r"(typedef\s+)?(struct|class|union)\b[^(=]*$|}\s*\w+;")
# Which argument is the size, by a part of the function's name. For the rest, it is the second.
_SIZE_POSITIONS = {"Memcpy2D": 4, "Memset2D": 3, "Memcpy": 2, "Memset": 2, "Pitch": 2, "malloc": 0}


class HostCode:
    def __init__(self, executable: Path, source_map: SourceMap) -> None:
        self.executable, self.source_map = executable, source_map
        self._locations: dict[int, Location] = {}  # by return address
        self._calls: dict[tuple[str, Location], list[CallText]] = {}  # by name and location

    @cached_property
    def debug_info(self) -> DebugInfo:
        return DebugInfo(self.executable)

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
        command = ["addr2line", "--addresses", "--inlines", "-e", str(self.executable), *calls]
        said = subprocess.check_output(command, encoding="utf-8", errors="surrogateescape")
        locations = []
        for places in re.split(r"^0x\w+\n", said, flags=re.MULTILINE)[1:]:
            found = re.findall(r"^(.+):(\d+)", places, re.MULTILINE)
            inlined = (self.source_map.locate(file, int(line)) for file, line in found)
            locations.append(next(filter(self._is_written_by_user, inlined), NOWHERE))
        return locations

    def _is_written_by_user(self, location: Location) -> bool:
        """A member that the compiler writes, such as a copy constructor, has its class's line."""
        return bool(location.line) and not _EDGE_OF_A_CLASS.match(self.source_map.text(location))

    def find_calls(self, name: str, location: Location) -> list[CallText]:
        """Finds the calls of a function on one line."""
        if not location.line:
            return []
        if (name, location) not in self._calls:
            code = self.source_map.files[location.file].code
            self._calls[name, location] = find_calls(code, name, location.line)
        return self._calls[name, location]


@dataclass(frozen=True)
class Call:
    """A program's call of the CUDA runtime. Its line is looked up only when it is needed."""

    function: str
    stack: Stack
    host: HostCode
    stream: int = 0  # the stream's handle, which is 0 for the default stream
    thread: int = 0  # the number of the host's thread
    time: int = 0  # on the host's clock, in nanoseconds
    has_read_clock: bool = False  # whether the program had read a clock by then

    @property
    def location(self) -> Location:
        return self.host.frame(self.stack)[1]

    @property
    def name(self) -> str:
        """The function's name as the source spells it.

        In C++, CUDA's header turns cudaMallocHost into cudaHostAlloc.
        """
        name = re.sub(r"(_v2)?(_pt(ds|sz))?$", "", self.function)
        if name == "cudaHostAlloc" and name not in self.host.source_map.text(self.location):
            return "cudaMallocHost"
        return name

    def __str__(self) -> str:
        if not self.location.line:
            return self.name
        return f"{self.name} on {self.host.source_map.name(self.location)}"

    @property
    def is_result_used(self) -> bool:
        """Whether the program may look at the error. It does not if the call is a statement."""
        if self.function == "launch":  # <<<...>>> gives no result
            return False
        places = self._find()
        return not places or not all(x.starts_a_statement for x in places)

    @property
    def text(self) -> CallText | None:
        """The call in the source. It is None if the line has several."""
        places = self._find()
        return places[0] if len(places) == 1 else None

    def argument(self, position: int) -> str:
        """The text of an argument, which is empty if it is not known."""
        return self.text.argument(position) if self.text else ""

    @property
    def pointer_name(self) -> str | None:
        """The name of the pointer that the call sets, such as d_a in cudaMalloc(&d_a, bytes)."""
        found = re.fullmatch(r"(?s:.*?)&[\s(]*([\w.>\[\]-]+)[\s)]*", self.argument(0))
        return found[1] if found else None

    @property
    def has_sizeof(self) -> bool:
        """Whether sizeof makes the size of this allocation or copy, or the width of its rows."""
        position = next((x for part, x in _SIZE_POSITIONS.items() if part in self.name), 1)
        return any(x.has_sizeof(position) for x in self._find())

    def _find(self) -> list[CallText]:
        return self.host.find_calls(self.name, self.location)
