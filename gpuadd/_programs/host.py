"""From the host's call stack to a line of the source, and what that line says."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from gpuadd._programs.listing import Listing

Stack = tuple[int, ...]


class HostCode:
    def __init__(self, executable: Path, listing: Listing) -> None:
        self._executable, self.listing = executable, listing
        self._lines: dict[int, int] = {}  # by return address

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


@dataclass(frozen=True)
class Call:
    """A call of the runtime. Its line is looked up only if something is said of it."""

    function: str
    stack: Stack
    host: HostCode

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
        return self.name + f" on {self.host.listing.name_line(self.line)}" * bool(self.line)

    @property
    def is_result_used(self) -> bool:
        """Only a call that is a statement by itself certainly drops its error."""
        if self.function == "launch":  # <<<...>>> gives no result
            return False
        before, after = self._split_code()
        return not after or not re.search(r"([;{})]|\belse|^\s*#.*\n)\s*\Z", before[-400:], re.M)

    @property
    def pointer_name(self) -> str | None:
        """The d_a of cudaMalloc((void **)&d_a, bytes)."""
        found = re.match(r"[^,;]*?&[\s(]*([\w.>\[\]-]+)[\s)]*,", self._split_code()[1])
        return found[1] if found else None

    @property
    def has_sizeof(self) -> bool:
        return "sizeof" in self._split_code()[1].partition(";")[0]

    def _split_code(self) -> tuple[str, str]:
        """The code before this call, and from it on. Both are empty if a macro hides it."""
        lines = self.host.listing.code.split("\n")
        before, rest = "\n".join(lines[: self.line - 1]), "\n".join(lines[self.line - 1 :])
        found = re.match(rf"(.*?|[^;]*?)(?=\b{self.name}\b)", rest) if self.line else None
        return (f"{before}\n{found[0]}", rest[found.end() :]) if found else ("", "")
