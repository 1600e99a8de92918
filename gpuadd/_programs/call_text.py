"""Reads the source text of a host's call, for the names and the likely causes in a finding."""

import re
from typing import NamedTuple

from gpuadd._toolchain.bodies import find_closing_brace
from gpuadd._toolchain.parameters import split_at_commas


class CallText(NamedTuple):
    """A file's code, cut in two where a function's name starts a call."""

    before: str
    after: str

    @property
    def statement(self) -> str:
        """The call, to the end of its statement."""
        return self.after.partition(";")[0]

    @property
    def starts_a_statement(self) -> bool:
        ending = r"([;{})]|\belse|^\s*#.*\n)\s*\Z"
        return bool(re.search(ending, self.before[-400:], re.MULTILINE))

    def argument(self, position: int) -> str:
        """The text of one argument. It is empty if there are too few, as when a macro has some."""
        arguments = split_at_commas(self.statement.partition("(")[2])
        return arguments[position] if position < len(arguments) else ""

    def has_sizeof(self, position: int) -> bool:
        """Whether sizeof makes an argument, or makes a variable or a macro that it uses."""
        return _has_sizeof(self.argument(position), self.before)

    def enclosing_function(self) -> tuple[str, str, str] | None:
        """Returns the head of the function that makes the call, and its body before and after."""
        opened: list[int] = []
        for brace in re.finditer(r"[{}]", self.before):
            opened = [*opened, brace.start()] if brace[0] == "{" else opened[:-1]
        heads = [(re.split(r"[;{}]|#.*", self.before[:x])[-1].strip(), x) for x in opened]
        for level, (head, start) in enumerate(heads):
            if re.search(r"\)(\s*(const|noexcept))*\Z", head):  # not a namespace or a class
                end = find_closing_brace(self.after, 0, len(opened) - level)
                return head, self.before[start:], self.after[:end]
        return None


def find_calls(code: str, name: str, number: int) -> list[CallText]:
    """Searches that line, or if the name is not on it, the rest of its statement.

    A call that is an argument of a macro has the macro's line, though it may stand on a later one.
    """
    lines = code.split("\n")
    if number > len(lines):  # a #line directive has renumbered the file
        return []
    start, line = sum(len(x) + 1 for x in lines[: number - 1]), lines[number - 1]
    end = start + len(line) if name in line or not line else code.find(";", start)
    found = re.compile(rf"\b{name}\b").finditer(code, start, end)
    return [CallText(code[: x.start()], code[x.start() :]) for x in found]


def _has_sizeof(expression: str, before: str, depth: int = 3) -> bool:
    if "sizeof" in expression:
        return not re.search(r"/\s*sizeof", expression)  # that gives a count of elements
    for name in re.findall(r"\b[A-Za-z_]\w*", expression) if depth else []:
        definitions = list(
            re.finditer(rf"\b{name}\s*=([^=;][^;]*)|#\s*define\s+{name}\b(.*)", before)
        )
        if definitions:
            last = definitions[-1]
            if _has_sizeof(split_at_commas(last[1] or last[2])[0], before, depth - 1):
                return True
    return False
