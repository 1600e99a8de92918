"""Advises on a cudaMemset that seems meant to set elements, though it sets each byte."""

import re

import numpy as np

from gpuadd._programs.host import Call
from gpuadd._programs.log import Log
from gpuadd._programs.memory import ProgramAllocation
from gpuadd._programs.regions import Region

# Bytes that are repeated on purpose: they give 0, -1 or NaN, or a very large or small number.
_USUAL_BYTES = {0x00, 0x3F, 0x7F, 0x80, 0xFF}


class Memsets:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._first: dict[tuple[int, ...], tuple[Call, ProgramAllocation, int]] = {}  # by stack

    def on_fill(self, call: Call, region: Region, value: int) -> None:
        assert region.allocation
        self._first.setdefault(call.stack, (call, region.allocation, value))

    def finish(self) -> None:
        """Waits for the program's end, since an array's type is known only from a launch."""
        for call, allocation, value in self._first.values():
            text, byte = call.argument(2 if "2D" in call.name else 1), value & 0xFF
            if not _is_meant_for_elements(text, value, allocation.itemsize):
                continue
            fact = f"{call.name} sets each byte of {allocation.name} to {byte}"
            if allocation.dtype is not None:
                element = np.full(allocation.itemsize, byte, np.uint8).view(allocation.dtype)[0]
                fact += f", so each element is {element!s}"
            help = "To give every element a value, copy an array in, or fill it with a kernel."
            self._log.advise(call, "memset", f"{fact}.", help=help, array=allocation.name)


def _is_meant_for_elements(text: str, value: int, itemsize: int) -> bool:
    if number := re.fullmatch(r"(-?(\d+\.\d*|\.\d+|\d+(?=e))(e-?\d+)?)f?", text, re.IGNORECASE):
        return float(number[1]) != 0
    if not -128 <= value <= 255:  # only its lowest byte is used, which suits 0x3f3f3f3f
        return len(set(value.to_bytes(4, "little", signed=True))) > 1
    return itemsize > 1 and value & 0xFF not in _USUAL_BYTES and not text.lower().startswith("0x")
