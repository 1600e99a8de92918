"""Finds the functions that a source defines."""

import re
from collections.abc import Iterator
from typing import NamedTuple


def find_closing_brace(code: str, start: int, depth: int = 1) -> int:
    """Returns the position of the "}" that closes all `depth` blocks that are open at `start`."""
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

    This is no parser of C++. A function is a block that follows a ")" and is in no other function.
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
            depth = int(bool(re.search(r"\)(\s*(const|noexcept|->[^()]*))*\s*\Z", head)))
        if not depth:
            start = mark.end()
