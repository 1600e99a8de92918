"""Finds in a source's text which function a HostFunction is to call, and its parameters' names."""

import re

from gpuadd._errors import CompileError
from gpuadd._toolchain.bodies import find_closing_brace, find_functions
from gpuadd._toolchain.parameters import unqualify

# A function's name, and the text after its "(". A type stands before the name, unlike in a class's
# member such as Timer::stop, or in a macro such as TEST(...).
_HEAD = re.compile(r"[^(]*[\w*&>][\s*&]+(\w+)\s*\((.*)", re.DOTALL)
_NOT_TO_CALL = re.compile(r"\b(__global__|__device__|template|operator|main|else)\b")


def list_host_functions(code: str) -> list[str]:
    heads = (x.head for x in find_functions(code))
    found = (_HEAD.match(x) for x in heads if not _NOT_TO_CALL.search(x.partition("(")[0]))
    return list(dict.fromkeys(x[1] for x in found if x))


def _list_extern_c(code: str) -> list[str]:
    """Returns the names that are declared extern "C".

    The code's string literals have been blanked out, so only the word extern is left to match.
    """
    blocks = (
        code[x.end() : find_closing_brace(code, x.end())]
        for x in re.finditer(r"\bextern\s+\{", code)
    )
    declared = [*re.findall(r"\bextern\s[^;{}(]*\(", code), *blocks]
    return re.findall(r"(\w+)\s*\(", "".join(declared))


def choose_function(code: str) -> str:
    """Returns the one function that is extern "C", or else the one that no other calls."""
    names, extern_c = list_host_functions(code), _list_extern_c(code)
    names = [x for x in names if x in extern_c] or names
    others = "".join(x.body for x in find_functions(code) if not re.search(r"\bmain\s*\(", x.head))
    names = [x for x in names if not re.search(rf"\b{x}\s*\(", others)] or names
    if len(names) != 1:
        raise CompileError(describe_choice(names, "several host functions"))
    return names[0]


def describe_choice(names: list[str], lack: str) -> str:
    if not names:
        return "the source has no host function to call. A kernel by itself is for gpuadd.Kernel"
    return (
        f"the source has {lack}. Pick one from {', '.join(map(repr, names))}, with name= or a "
        'cell\'s --function. Put any namespace before it, as in "lab::solve"'
    )


def find_parameter_lists(code: str, function: str) -> list[str]:
    """Returns what follows the "(" in each definition of that function."""
    heads = filter(None, (_HEAD.match(x.head) for x in find_functions(code)))
    return [x[2] for x in heads if x[1] == unqualify(function)]
