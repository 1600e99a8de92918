"""Reads the declarations of variables from a source, since PTX keeps neither types nor shapes.

This is no parser of C++, so a caller must compare what it finds with the variable's size.
"""

import ast
import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from gpuadd._toolchain.parameters import split_list, unqualify

_SPACES = {"__shared__", "__device__", "__constant__", "__managed__"}
_QUALIFIERS = {*_SPACES, "const", "constexpr", "extern", "static", "volatile"}
_KEYWORDS = {"return", "else", "do", "typedef", "using", "case", "goto"}

# Directives, alignments and lists of initial values, none of which changes a type or a shape.
_IGNORED = re.compile(r"(?m)^\s*#.*|(?:__align__|alignas)\s*\([^;{]*?\)+|=\s*\{[^;]*?\}(?=\s*[,;])")
_STATEMENT = re.compile(r"(?s)\s*((?:[\w:]+(?:<[^<>=]*>)?\s+)+)([*\s]*\w+\s*(?:[\[,=].*)?)")
_DECLARATOR = re.compile(r"([*\s]*)(\w+)((?:\s*\[[^\]]*\])*)")

_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.LShift: lambda a, b: a << min(b, 64),
    ast.RShift: operator.rshift,
}
_MOST_EXPANSIONS, _LONGEST_EXPANSION = 8, 200


class Declaration(NamedTuple):
    name: str
    type: str  # of an element, without qualifiers
    shape: tuple[int | None, ...]  # None for a length that could not be worked out
    is_local: bool


def _read_definitions(code: str, options: tuple[str, ...], kernel: str) -> dict[str, str]:
    """The text that each constant, typedef, macro and parameter of the kernel's template means."""
    found: dict[str, str] = {}
    for statement in re.findall(r"\b(?:const|constexpr|enum|using)\b[^;]*", code):
        found |= dict(re.findall(r"(\w+)\s*=\s*([^,{}]+)", statement))
    found |= {name: x for x, name in re.findall(r"\btypedef\s+([\w ]+)\s(\w+)\s*;", code)}
    found |= dict(re.findall(r"(?m)^\s*#\s*define\s+(\w+)[ \t]+(.+)", code))
    found |= dict(re.findall(r"-D ?(\w+)=(\S+)", " ".join(options)))
    plain, arguments = re.escape(unqualify(kernel)), kernel.partition("<")[2]
    if template := re.search(rf"template\s*<([^;{{]*?__global__[^;{{]*?\b{plain}\s*\()", code):
        names = [re.split(r"\W", x.partition("=")[0].strip())[-1] for x in split_list(template[1])]
        found |= dict(zip(names, split_list(arguments), strict=False))
    return found


def _expand(text: str, definitions: dict[str, str]) -> str:
    for _ in range(_MOST_EXPANSIONS):
        text = re.sub(r"\w+", lambda x: definitions.get(x[0], x[0]), text)[:_LONGEST_EXPANSION]
    return " ".join(text.split())


def _compute(node: ast.expr) -> int:
    match node:
        case ast.Constant(value=int(value)):
            return value
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_compute(left), _compute(right))
    raise ValueError("not arithmetic on integers")


def _evaluate(length: str) -> int | None:
    try:
        value = _compute(ast.parse(re.sub(r"(?<=\d)[uUlL]+\b", "", length), mode="eval").body)
    except (SyntaxError, ValueError, ZeroDivisionError):
        return None
    return value if value > 0 else None


@lru_cache(16)
def read_declarations(code: str, options: tuple[str, ...], kernel: str) -> list[Declaration]:
    """Returns the variables of the whole source, as they are for that instance of a kernel."""
    definitions, declarations = _read_definitions(code, options, kernel), []
    for statement in re.split(r"[;{}]", _IGNORED.sub(" ", code)):
        if not (parts := _STATEMENT.fullmatch(statement)):
            continue
        words = parts[1].split()
        if _KEYWORDS.intersection(words):
            continue
        base = _expand(" ".join(x for x in words if x not in _QUALIFIERS), definitions)
        is_local, listed = _SPACES.isdisjoint(words), re.split(r",(?![^(]*\))", parts[2])
        for declarator in filter(None, map(_DECLARATOR.match, listed)):
            stars, name, lengths = declarator.groups()
            shape = [_evaluate(_expand(x, definitions)) for x in re.findall(r"\[(.*?)\]", lengths)]
            declarations.append(Declaration(name, base + stars.strip(), tuple(shape), is_local))
    return declarations
