"""Tells a kernel's own warnings from those about the host code and the other kernels beside it."""

import re

from gpuadd._toolchain.bodies import find_functions
from gpuadd._toolchain.nvrtc import Compiled
from gpuadd._toolchain.source_map import Location, SourceMap

# This warning is dropped, since a static kernel that only Python launches would get it.
_UNUSED = re.compile(r"function .* was declared but never referenced")


def _find_others_lines(ptx: str, symbol: str, source_map: SourceMap) -> set[Location]:
    """Returns the lines of the host's functions and of the other kernels."""
    others = rf"(?ms)^(\.\w+ )?\.entry (?!{re.escape(symbol)}\()[\w$]+\(.*?^}}"
    found = re.findall(r"\.loc\s+(\d+) (\d+)", re.sub(others, "", ptx))
    reached = {(int(number), int(line)) for number, line in found}
    return {
        Location(file, line)
        for file, number in enumerate(source_map.numbers_in(ptx))
        for head, _, lines in find_functions(source_map.files[file].code)
        if "__device__" not in head and reached.isdisjoint((number, line) for line in lines)
        for line in lines
    }


def locate_warnings(
    compiled: Compiled, symbol: str, source_map: SourceMap
) -> list[tuple[Location, str]]:
    """Returns the location and the text of each warning that concerns this kernel."""
    omissions, warnings = (
        [(source_map.locate(x.file, x.line), x.text) for x in remarks]
        for remarks in (compiled.omissions, compiled.warnings)
    )
    others = _find_others_lines(compiled.ptx, symbol, source_map) if warnings else set()
    return omissions + [x for x in warnings if x[0] not in others and not _UNUSED.match(x[1])]
