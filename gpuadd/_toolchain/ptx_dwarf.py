"""Reads the debugging information that -G adds to PTX, which has the device code's types.

It is DWARF, a tree of entries, written as lists of numbers:

    .section .debug_info {
    .b32 1091
    .b8 2
    .b64 mask

An entry starts with the number of an abbreviation, in the section .debug_abbrev. That gives its
tag, and for each of its attributes the form in which the value follows.
"""

import re
from dataclasses import dataclass, field
from enum import IntEnum
from io import BytesIO
from typing import Any, NamedTuple


class Tag(IntEnum):
    ARRAY = 0x01
    CLASS = 0x02
    ENUM = 0x04
    PARAMETER = 0x05
    MEMBER = 0x0D
    POINTER = 0x0F
    STRUCT = 0x13
    TYPEDEF = 0x16
    UNION = 0x17
    INHERITANCE = 0x1C
    BASE_TYPE = 0x24
    CONST = 0x26
    VARIABLE = 0x34
    VOLATILE = 0x35
    RESTRICT = 0x37


_ATTRIBUTES = {
    0x03: "name",
    0x0B: "byte_size",
    0x0D: "bit_size",
    0x1C: "value",
    0x37: "count",
    0x38: "member_location",
    0x3A: "file",
    0x3C: "is_declaration",
    0x3E: "encoding",
    0x49: "type",
    0x2007: "symbol",
}

# The forms of a value. A number has a fixed size, and a block starts with its length.
_NUMBER_BYTES = {0x01: 8, 0x05: 2, 0x06: 4, 0x07: 8, 0x0B: 1, 0x0C: 1, 0x10: 8, 0x13: 4}
_LENGTH_BYTES = {0x03: 2, 0x04: 4, 0x0A: 1}
_STRING, _SIGNED, _UNSIGNED = 0x08, 0x0D, 0x0F
_HEADER_BYTES = 11


@dataclass(eq=False, repr=False)
class Entry:
    tag: int
    attributes: dict[str, Any] = field(default_factory=dict)  # a "type" is another Entry
    children: list["Entry"] = field(default_factory=list)


class _Abbreviation(NamedTuple):
    tag: int
    has_children: bool
    forms: list[tuple[int, int]]  # each attribute, and its value's form


def _read_section(ptx: str, name: str) -> BytesIO:
    """Returns a section's bytes. An address, which the PTX gives as a symbol, is 0."""
    text = ptx.partition(f".section\t{name}")[2].partition("}")[0]
    data = bytearray()
    for bits, items in re.findall(r"^\s*\.b(\d+) ([^/\n]+)", text, re.MULTILINE):
        for item in map(str.strip, items.split(",")):
            number = int(item) if item.lstrip("-").isdigit() else 0
            data += (number % 2 ** int(bits)).to_bytes(int(bits) // 8, "little")
    return BytesIO(data)


def read_leb128(data: BytesIO, is_signed: bool = False) -> int:
    """Reads a number that has 7 bits in each byte. The eighth says that another byte follows."""
    number = bits = 0
    while byte := data.read(1):
        number |= (byte[0] & 0x7F) << bits
        bits += 7
        if byte[0] < 0x80:
            break
    return number - (1 << bits) if is_signed and number >> (bits - 1) else number


def _read_value(data: BytesIO, form: int) -> int | str | bytes:
    if form in _NUMBER_BYTES:
        return int.from_bytes(data.read(_NUMBER_BYTES[form]), "little")
    if form in _LENGTH_BYTES:
        return data.read(int.from_bytes(data.read(_LENGTH_BYTES[form]), "little"))
    if form in (_SIGNED, _UNSIGNED):
        return read_leb128(data, form == _SIGNED)
    if form == _STRING:
        return b"".join(iter(lambda: data.read(1).strip(b"\0"), b"")).decode(errors="replace")
    raise NotImplementedError(
        f"gpuadd cannot read DWARF's form {form:#x}, which this compiler uses"
    )


def _read_abbreviations(data: BytesIO) -> dict[int, _Abbreviation]:
    abbreviations = {}
    while number := read_leb128(data):
        tag, has_children = read_leb128(data), bool(read_leb128(data))
        forms = list(iter(lambda: (read_leb128(data), read_leb128(data)), (0, 0)))
        abbreviations[number] = _Abbreviation(tag, has_children, forms)
    return abbreviations


def read_entries(ptx: str) -> list[Entry]:
    """Returns every entry. There are none unless the PTX was compiled with -G."""
    abbreviations = _read_abbreviations(_read_section(ptx, ".debug_abbrev"))
    data, entries, parents = _read_section(ptx, ".debug_info"), {}, [Entry(0)]
    end = data.getbuffer().nbytes
    data.seek(_HEADER_BYTES)
    while (offset := data.tell()) < end and parents:
        if not (number := read_leb128(data)):  # 0 ends a list of children
            parents.pop()
            continue
        tag, has_children, forms = abbreviations[number]
        values = {attribute: _read_value(data, form) for attribute, form in forms}
        entry = Entry(tag, {name: values[x] for x, name in _ATTRIBUTES.items() if x in values})
        entries[offset] = entry
        parents[-1].children.append(entry)
        if has_children:
            parents.append(entry)
    for entry in entries.values():
        if "type" in entry.attributes:
            entry.attributes["type"] = entries[entry.attributes["type"]]
    return list(entries.values())
