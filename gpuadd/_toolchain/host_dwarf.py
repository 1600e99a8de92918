"""Reads the host code's variables, with their places and sizes, from an executable's DWARF.

DWARF is the debugging information that -g adds. It is a tree of entries, which readelf prints:

     <2><92d9>: Abbrev Number: 51 (DW_TAG_variable)
        <92da>   DW_AT_name        : h
        <92df>   DW_AT_type        : <0x934b>
        <92e3>   DW_AT_location    : 3 byte block: 91 a0 7f (DW_OP_fbreg: -96)

A variable that has no single place in memory, as may happen under -O2, is left out.

The device code's DWARF is in PTX, which readelf cannot read, so ptx_dwarf.py decodes that itself.
"""

import os
import re
import subprocess
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

_ATTRIBUTES = (
    "name|type|location|byte_size|upper_bound|low_pc|high_pc|ranges|frame_base"
    "|specification|abstract_origin"
)
_LINE = re.compile(
    r"^ <(\d+)><(\w+)>: .*\(DW_TAG_(\w+)\)"
    rf"|^ +<\w+> +DW_AT_({_ATTRIBUTES}) *: (?:\(indirect.*?\): )?(.*)",
    re.MULTILINE,
)
_RANGE = re.compile(r"^ +(\w{8}) (\w{16}) (\w{16})", re.MULTILINE)
_STATIC = re.compile(r"\(DW_OP_addr: (\w+)\)")
# A place in a stack frame. With DW_OP_deref, it is the word that is stored there.
_IN_FRAME = re.compile(r"\(DW_OP_fbreg: (-?\d+)(; DW_OP_deref)?\)")
_ALIASES = "typedef", "const_type", "volatile_type", "restrict_type"


class Frame(NamedTuple):
    """One call on the program's stack."""

    instruction: int  # the offset in the executable of the instruction that it has reached
    base: int  # the address that its variables' places are counted from
    read_word: Callable[[int], int]  # reads 8 bytes at an address


class Variable(NamedTuple):
    name: str
    start: int
    size: int
    type: str  # "pointer", "array", or a name such as "vector<float, std::allocator<float> >"
    itemsize: int  # for an array of numbers, or else 0


@dataclass
class _Entry:
    tag: str
    attributes: dict[str, str] = field(default_factory=dict)
    children: list["_Entry"] = field(default_factory=list)


class DebugInfo:
    def __init__(self, executable: Path) -> None:
        command = ["readelf", "--debug-dump=info,Ranges", str(executable)]
        environment = os.environ | {"LC_ALL": "C"}
        said = subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL)
        text = said.decode(errors="replace")
        self._entries = _read_entries(text)
        self._ranges: dict[int, list[range]] = {}
        for offset, start, end in _RANGE.findall(text):
            self._ranges.setdefault(int(offset, 16), []).append(range(int(start, 16), int(end, 16)))
        statics = {
            int(found[1], 16): x
            for x in self._entries.values()
            if (found := _STATIC.search(x.attributes.get("location", "")))
        }
        self._statics = sorted(x for x in statics.items() if x[0])  # 0 is for those not linked
        self._locals: dict[int, list[_Entry]] = {}  # by instruction

    def find_static(self, offset: int) -> Variable | None:
        """Returns the global or static variable that holds this offset in the executable."""
        if not (after := bisect_right(self._statics, offset, key=lambda x: x[0])):
            return None
        start, entry = self._statics[after - 1]
        variable = self._describe(entry, start, None)
        return variable if offset < start + variable.size else None

    def find_local(self, frame: Frame, address: int) -> Variable | None:
        """Returns the frame's variable that holds this address."""
        if frame.instruction not in self._locals:
            self._locals[frame.instruction] = [
                entry
                for function in self._entries.values()
                if "DW_OP_call_frame_cfa" in function.attributes.get("frame_base", "")
                for entry in self._in_scope(function, frame.instruction)
            ]
        holders = []
        for entry in self._locals[frame.instruction]:
            if (start := _evaluate(entry.attributes["location"], frame)) is not None:
                variable = self._describe(entry, start, frame)
                if start <= address < start + variable.size:
                    holders.append(variable)
        # An optimiser may give two variables one place, and the longer gives no false error.
        return max(holders, key=lambda x: x.start + x.size, default=None)

    def _in_scope(self, scope: _Entry, instruction: int) -> Iterator[_Entry]:
        """Yields the variables of a function or a block that exist at this instruction."""
        attributes = scope.attributes
        if start := int(attributes.get("low_pc", "0"), 0):
            code = [range(start, start + int(attributes["high_pc"], 0))]
        else:
            code = self._ranges.get(int(attributes.get("ranges", "-1"), 0), [])
        if any(instruction in part for part in code):
            for child in scope.children:
                if child.tag in ("lexical_block", "inlined_subroutine"):
                    yield from self._in_scope(child, instruction)
                elif "location" in child.attributes:
                    yield child

    def _describe(self, entry: _Entry, start: int, frame: Frame | None) -> Variable:
        """The variable's size is 0 if it is not known."""
        whole = element = self._type_of(entry)
        count = 1
        while element.tag == "array_type":
            for axis in element.children:
                # A variable-length array keeps its highest index in the frame.
                bound = axis.attributes.get("upper_bound", "")
                last = int(bound, 0) if bound.isalnum() else _evaluate(bound, frame)
                count *= 0 if last is None else (last + 1) % 2**64
            element = self._type_of(element)
        size = int(element.attributes.get("byte_size", "0"), 0)
        kind = whole.attributes.get("name", whole.tag.removesuffix("_type"))
        itemsize = size if element.tag == "base_type" else 0
        return Variable(self._get(entry, "name"), start, count * size, kind, itemsize)

    def _type_of(self, entry: _Entry) -> _Entry:
        found = self._follow(self._get(entry, "type"))
        return self._type_of(found) if found.tag in _ALIASES else found

    def _get(self, entry: _Entry, name: str) -> str:
        """Returns an attribute, which a definition may leave to its declaration."""
        attributes = entry.attributes
        declaration = attributes.get("specification") or attributes.get("abstract_origin")
        if name not in attributes and declaration:
            return self._get(self._follow(declaration), name)
        return attributes.get(name, "")

    def _follow(self, reference: str) -> _Entry:
        return self._entries.get(reference.removeprefix("<0x").removesuffix(">"), _Entry("void"))


def _read_entries(text: str) -> dict[str, _Entry]:
    """Returns every entry, by its offset in hexadecimal."""
    entries, path = {}, [_Entry("root")]
    for depth, offset, tag, attribute, value in _LINE.findall(text):
        if tag:
            entries[offset] = _Entry(tag)
            path[int(depth)].children.append(entries[offset])
            path[int(depth) + 1 :] = [entries[offset]]
        else:
            path[-1].attributes[attribute] = value
    return entries


def _evaluate(expression: str, frame: Frame | None) -> int | None:
    if not (frame and (found := _IN_FRAME.search(expression))):
        return None
    address = frame.base + int(found[1])
    return frame.read_word(address) if found[2] else address
