"""A module of PTX that is loaded on the simulated GPU."""

import re
from typing import NamedTuple

from gpuadd._toolchain.parameters import demangle


class Variable(NamedTuple):
    symbol: str
    space: str
    size: int
    is_dynamic: bool
    offset: int  # in the module's data, for one in global or constant memory

    @property
    def name(self) -> str:
        if re.search(r"param_?\d+$", self.symbol):
            return "a parameter"
        if not self.symbol or self.symbol.startswith("__local"):  # the PTX keeps no name for it
            return "a local array"
        return demangle(self.symbol).split("::")[-1]
