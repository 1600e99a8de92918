"""Finds the functions in a source, and tells a kernel's own warnings from those about the rest."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gpuadd._toolchain.source_map import Location, SourceMap


def find_closing_brace(code: str, start: int, depth: int = 1) -> int:
    """Returns where the blocks end, of which `depth` are open at `start`."""
    for brace in re.compile(r"[{}]").finditer(code, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.start()
    return len(code)


class Definition(NamedTuple):
    head: str  # what stands before the body
    body: str
    lines: range


def find_functions(code: str) -> Iterator[Definition]:
    """Yields each function that the code defines.

    This is no parser of C++. A function is a block that follows a ")" and lies in no other one.
    """
    start = depth = 0  # where the declaration starts, and how deep in a function's body this is
    head = ""
    for mark in re.finditer(r"[{};]|^\s*#.*", code, re.MULTILINE):
        if depth:
            depth += (mark[0] == "{") - (mark[0] == "}")
            if not depth:
                first = code.count("\n", 0, start + len(head) - len(head.lstrip())) + 1
                lines = range(first, code.count("\n", 0, mark.end()) + 2)
                yield Definition(head, code[start + len(head) : mark.end()], lines)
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
        for head, _, lines in find_functions(source_map.files[file].code)
        if "__device__" not in head
        if reached.isdisjoint((str(numbers[file]), str(line)) for line in lines)
        for line in lines
    }
    return [x for x in warnings if x[0] not in dropped]
