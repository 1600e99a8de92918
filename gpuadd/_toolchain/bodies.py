"""Tells a kernel's own warnings from those about the host code and the other kernels beside it."""

import re
from collections.abc import Iterator

from gpuadd._toolchain.source_map import Location, SourceMap


def _find_functions(code: str) -> Iterator[range]:
    """Yields the lines of each function that is not marked __device__.

    This is no parser of C++. A function is a block that follows a ")" and lies in no other one.
    """
    start = depth = 0  # where the declaration starts, and how deep in a function's body this is
    head = ""
    for mark in re.finditer(r"[{};]|^\s*#.*", code, re.MULTILINE):
        if depth:
            depth += (mark[0] == "{") - (mark[0] == "}")
            if not depth and "__device__" not in head:
                first = code.count("\n", 0, start + len(head) - len(head.lstrip())) + 1
                yield range(first, code.count("\n", 0, mark.end()) + 2)
        elif mark[0] == "{":
            head = code[start : mark.start()]
            depth = int(head.rstrip().endswith(")"))
        if not depth:
            start = mark.end()


def drop_others_warnings(
    warnings: list[tuple[Location, str]], source_map: SourceMap, ptx: str, symbol: str
) -> list[tuple[Location, str]]:
    """Drops the warnings about functions from which this kernel has no instruction."""
    if not warnings:
        return []
    others = rf"(?ms)^(\.\w+ )?\.entry (?!{re.escape(symbol)}\()[\w$]+\(.*?^}}"
    reached = set(re.findall(r"\.loc\s+(\d+) (\d+)", re.sub(others, "", ptx)))
    numbers = source_map.numbers_in(ptx)
    dropped = {
        Location(file, line)
        for file in {location.file for location, _ in warnings}
        for lines in _find_functions(source_map.files[file].code)
        if reached.isdisjoint((str(numbers[file]), str(line)) for line in lines)
        for line in lines
    }
    return [x for x in warnings if x[0] not in dropped]
