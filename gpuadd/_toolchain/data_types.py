"""The types of a kernel's parameters and variables as NumPy dtypes, with the compiler's layout."""

from collections.abc import Iterator
from functools import cached_property
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np

from gpuadd._interop.dtypes import bfloat16
from gpuadd._toolchain.parameters import DTYPES, split_vector
from gpuadd._toolchain.ptx_dwarf import Entry, Tag, read_entries, read_leb128

_ALIASES = Tag.TYPEDEF, Tag.CONST, Tag.VOLATILE, Tag.RESTRICT
_RECORDS = Tag.STRUCT, Tag.CLASS, Tag.UNION
_KINDS = {2: "b", 4: "f", 5: "i", 6: "i", 7: "u", 8: "u"}  # NumPy's, for each of DWARF's encodings
_VOID = Entry(0, {"name": "void"})


class NoDtypeError(TypeError):
    """NumPy has no dtype for a type. The message names the part that it lacks."""


class Member(NamedTuple):
    name: str
    offset: int
    type: "DataType"


class PointerMember(NamedTuple):
    keys: tuple[str | int, ...]  # the fields and indexes that lead to it in a record
    offset: int
    target: "DataType"


class DataType:
    """A C++ type, with its typedefs and qualifiers taken off."""

    def __init__(self, entry: Entry) -> None:
        self.is_const, alias = False, ""
        while entry.tag in _ALIASES:
            self.is_const |= entry.tag == Tag.CONST
            alias = entry.attributes.get("name", alias)
            entry = entry.attributes.get("type", _VOID)
        self._entry, self._size = entry, entry.attributes.get("byte_size", 0)
        self.name: str = entry.attributes.get("name", alias)

    @classmethod
    def of(cls, entry: Entry) -> "DataType":
        """The type of a variable, a parameter or a member; or of an array's or pointer's target."""
        return cls(entry.attributes.get("type", _VOID))

    @property
    def target(self) -> "DataType":
        """The type of the elements that a pointer points to."""
        return DataType.of(self._entry).element

    @property
    def element(self) -> "DataType":
        """The type of an array's elements, or this type itself if it is not an array."""
        if self._entry.tag != Tag.ARRAY:
            return self
        element = self.target
        element.is_const |= self.is_const
        return element

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """The dtype with this type's layout.

        A pointer's is `object`, to hold the array that it points to. A float4's is a subarray of
        four float32.
        """
        entry, (scalar, components) = self._entry, split_vector(self.name)
        if entry.tag == Tag.POINTER:
            return np.dtype(object)
        if entry.tag == Tag.ARRAY:
            inner = DataType.of(entry).dtype
            lengths = [axis.attributes.get("count", 0) for axis in entry.children]
            return np.dtype((inner.base, (*lengths, *inner.shape)))
        if entry.tag == Tag.ENUM:
            highest = max((x.attributes["value"] for x in entry.children), default=0)
            return np.dtype(f"{'i' if highest < 2 ** (8 * self._size - 1) else 'u'}{self._size}")
        if (
            entry.tag == Tag.BASE_TYPE
            and entry.attributes["encoding"] in _KINDS
            and self._size <= 8
        ):
            return np.dtype(f"{_KINDS[entry.attributes['encoding']]}{self._size}")
        if entry.tag not in _RECORDS:
            raise NoDtypeError(self.name or "a reference or a function")
        if scalar in DTYPES:
            number = _read_dtype(DTYPES[scalar])
            return number if scalar == self.name else np.dtype((number, (components,)))
        return self._record()

    def _record(self) -> np.dtype[Any]:
        members = list(self._members(0))
        names, formats = [x.name for x in members], [x.type.dtype for x in members]
        offsets = [x.offset for x in members]
        try:
            exact = np.dtype(
                {"names": names, "formats": formats, "offsets": offsets, "itemsize": self._size}
            )
        except (TypeError, ValueError):
            raise NoDtypeError(
                f"the members of {self.name} that share a name or a pointer"
            ) from None
        # align=True gives most structs the same layout, and prints as a user would write it.
        usual = np.dtype(list(zip(names, formats, strict=True)), align=True)
        return usual if usual == exact else exact

    def _members(self, start: int) -> Iterator[Member]:
        """Yields a record's members, with those of its base classes and anonymous unions."""
        for child in self._entry.children:
            attributes, name = child.attributes, child.attributes.get("name")
            if child.tag not in (Tag.MEMBER, Tag.INHERITANCE) or "is_declaration" in attributes:
                continue
            if "bit_size" in attributes:
                raise NoDtypeError(f"the bit-field {name}")
            # The location is an expression: one byte that means "add", and then the offset.
            offset = start + read_leb128(BytesIO(attributes.get("member_location", b"")[1:]))
            if name and not name.startswith("__b_"):  # which is how CUDA 12 names a base class
                yield Member(name, offset, DataType.of(child))
            else:
                yield from DataType.of(child)._members(offset)

    def find_pointers(
        self, keys: tuple[str | int, ...] = (), start: int = 0
    ) -> Iterator[PointerMember]:
        """Yields each pointer in a value of this type."""
        if self._entry.tag == Tag.POINTER:
            yield PointerMember(keys, start, self.target)
        elif self.dtype.hasobject and self._entry.tag == Tag.ARRAY:
            element = self.element
            for i, index in enumerate(np.ndindex(self.dtype.shape)):
                yield from element.find_pointers(
                    (*keys, *index), start + i * element.dtype.itemsize
                )
        elif self.dtype.hasobject:
            for name, offset, member in self._members(start):
                yield from member.find_pointers((*keys, name), offset)


def _read_dtype(name: str) -> np.dtype[Any]:
    """Returns the dtype of that name. Without ml_dtypes, "bfloat16" gives uint16, for its bits."""
    dtype = bfloat16() if name == "bfloat16" else np.dtype(name)
    return dtype if isinstance(dtype, np.dtype) else np.dtype("uint16")


class DataTypes:
    """The types in PTX that was compiled with -G."""

    def __init__(self, ptx: str) -> None:
        self._entries = [x for x in read_entries(ptx) if "symbol" in x.attributes]

    def of_parameters(self, symbol: str) -> list[DataType]:
        kernels = (x for x in self._entries if x.attributes["symbol"] == symbol)
        return [DataType.of(x) for y in kernels for x in y.children if x.tag == Tag.PARAMETER]

    def of_variables(self, files: tuple[int, ...]) -> dict[str, DataType]:
        """Returns the variables' types by symbol, for the files that have these numbers."""
        return {
            x.attributes["symbol"]: DataType.of(x)
            for x in self._entries
            if x.tag == Tag.VARIABLE and x.attributes.get("file") in files
        }
