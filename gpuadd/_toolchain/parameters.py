"""A kernel's parameters. The types come from its mangled name, and the names from its source."""

import ctypes
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

# Each C++ type as the demangler spells it, and its dtype.
DTYPES = {
    "bool": "bool",
    "char": "int8",
    "signed char": "int8",
    "unsigned char": "uint8",
    "short": "int16",
    "unsigned short": "uint16",
    "int": "int32",
    "unsigned int": "uint32",
    "long": "int64",
    "unsigned long": "uint64",
    "long long": "int64",
    "unsigned long long": "uint64",
    "__half": "float16",
    "__nv_bfloat16": "bfloat16",
    "float": "float32",
    "double": "float64",
}

# Other names that a source may have for those types.
_ALIASES = {
    "half": "__half",
    "nv_bfloat16": "__nv_bfloat16",
    "unsigned": "unsigned int",
    "uint": "unsigned int",
    "size_t": "unsigned long",
    "long long int": "long long",
    "unsigned long long int": "unsigned long long",
    **{f"{dtype}_t": name for name, dtype in DTYPES.items() if "int" in dtype},
}


def split_vector(name: str) -> tuple[str, int]:
    """Splits "uchar4" into "unsigned char" and 4. Any other type is its own one component."""
    vector = re.fullmatch(r"(u?)(\w+?)([1-4])(_\d+a)?", name)
    if not vector:
        return name, 1
    scalar = vector[2].replace("longlong", "long long")
    return f"unsigned {scalar}" if vector[1] else scalar, int(vector[3])


def read_element_type(name: str) -> tuple[np.dtype[Any] | None, int]:
    """Returns the dtype of a type's components, or None if they are not numbers, and their count.

    A bfloat16 or a pointer is given as an unsigned integer of the same size.
    """
    if name.endswith("*"):
        return np.dtype("uint64"), 1
    scalar, components = split_vector(name)
    dtype = DTYPES.get(_ALIASES.get(scalar, scalar))
    return np.dtype(dtype.replace("bfloat16", "uint16")) if dtype else None, components


@dataclass(frozen=True)
class Parameter:
    name: str
    base: str  # the type without its qualifiers and its first *
    is_pointer: bool
    is_const: bool

    @cached_property
    def declaration(self) -> str:
        declared = f"{self.base} *{self.name}" if self.is_pointer else f"{self.base} {self.name}"
        return f"const {declared}" if self.is_const else declared

    @property
    def is_integer(self) -> bool:
        return not self.is_pointer and "int" in (self.dtype or "")

    @cached_property
    def dtype(self) -> str | None:
        """The dtype of the value, or of what it points to. It is None if that is not a number.

        A pointer to a vector type has the dtype of one component, such as float32 for a float4 *.
        """
        return DTYPES.get(split_vector(self.base)[0] if self.is_pointer else self.base)

    @cached_property
    def element_dtype(self) -> np.dtype[Any] | None:
        """The dtype of the array that a pointer points into."""
        return read_element_type(self.base)[0]


def choose(parameters: tuple[Parameter, ...], positions: list[int], is_write: bool) -> int:
    """Chooses which parameter names an array that is passed at several positions.

    A read is taken to be through the first, and a write through the last that is not const.
    """
    writable = [i for i in positions if not parameters[i].is_const]
    return (writable or positions)[-1] if is_write else positions[0]


def demangle(symbol: str) -> str:
    if not symbol.startswith("_Z"):
        return symbol
    library = ctypes.CDLL("libstdc++.so.6")  # it is installed, since NumPy needs it too
    library.__cxa_demangle.restype = ctypes.c_void_p
    text = ctypes.c_void_p(library.__cxa_demangle(symbol.encode(), None, None, None))
    demangled = ctypes.string_at(text).decode() if text else symbol
    # This uses the process's own free, since an allocator other than libc's may be preloaded.
    ctypes.CDLL(None).free(text)
    return demangled


def split_at_commas(text: str, opening: str = "([{", closing: str = ")]}") -> list[str]:
    """Splits text at the commas outside brackets, up to a bracket that it did not open."""
    items, depth = [""], 0
    for character in text:
        depth += (character in opening) - (character in closing)
        if depth < 0:
            break
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items]


def split_list(text: str) -> list[str]:
    """Splits a list of types or declarations. `text` starts after the opening bracket."""
    return [x for x in split_at_commas(text, "([<", ")]>") if x not in ("", "void")]


def split_signature(signature: str) -> tuple[str, list[str]]:
    """Splits "void add<int>(int*, int)" into "add<int>" and ["int*", "int"]."""
    depth = 0
    for start in reversed(range(len(signature))):
        depth += (signature[start] == ")") - (signature[start] == "(")
        if depth == 0:
            return signature[:start].removeprefix("void "), split_list(signature[start + 1 :])
    return signature, []


def _name_in(declaration: str) -> str | None:
    words = re.findall(r"\w+", re.sub(r"=.*|\[.*?\]", "", declaration, flags=re.DOTALL))
    words = [word for word in words if word not in ("const", "volatile", "__restrict__")]
    return words[-1] if len(words) > 1 and words[-1] not in DTYPES else None


def name_parameters(lists: Iterable[str], count: int) -> list[str]:
    """Finds the names of `count` parameters. Each of `lists` is what follows a declaration's "(".

    A name that is not there, as when a macro makes the function, is replaced by one such as
    argument2.
    """
    names: list[str | None] = [None] * count
    for declarations in map(split_list, lists):
        if len(declarations) == count:
            names = [_name_in(new) or old for new, old in zip(declarations, names, strict=True)]
    return [name or f"argument{i}" for i, name in enumerate(names)]


def unqualify(function: str) -> str:
    """Returns a function's name without its namespaces and its template arguments."""
    return function.partition("<")[0].rpartition("::")[2].strip()


def read_parameter(name: str, spelled: str) -> Parameter:
    """Makes a Parameter from its name, and its type as the demangler spells it."""
    # A matrix such as float m[N][32] is spelled "float (*) [32]".
    pointer = re.fullmatch(r"(.*?)(\*| \(\*\) (\[\d+\])+)", spelled)
    base = pointer[1] if pointer else spelled
    plain = re.sub(r" (const|volatile|restrict)\b", "", base)
    return Parameter(name, plain, bool(pointer), " const" in base)


def read_parameters(code: str, kernel: str, types: list[str]) -> tuple[Parameter, ...]:
    heads = re.finditer(rf"__global__[^;{{]*?\b{re.escape(unqualify(kernel))}\s*\(", code)
    names = name_parameters((code[x.end() :] for x in heads), len(types))
    return tuple(map(read_parameter, names, types))
