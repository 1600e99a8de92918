"""What each kernel takes of an SM, as the compiler reported it when gpuadd was built."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gpuadd import _core

_USUAL_REGISTERS = 32


class Resources(NamedTuple):
    registers: int
    shared_bytes: int
    source: str
    estimated: bool = False


@cache
def _report() -> dict[str, dict[str, list[int]]]:
    """For each kernel and architecture, the registers and shared memory. setup.py writes it."""
    path = Path(_core.__file__).with_name("_kernels.json")
    return json.loads(path.read_text()) if path.exists() else {}


def as_compiled(kernel: str, capability: tuple[int, int]) -> Resources:
    built = _report().get(kernel)
    if not built:
        return Resources(_USUAL_REGISTERS, 0, "this build has no kernels to count", True)
    wanted = 10 * capability[0] + capability[1]
    arch = min(built, key=lambda arch: abs(int(arch) - wanted))
    registers, shared_bytes = built[arch]
    return Resources(registers, shared_bytes, f"as compiled for sm_{arch}", int(arch) != wanted)
