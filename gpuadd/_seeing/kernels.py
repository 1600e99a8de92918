"""What each kernel takes of an SM, as the compiler reported it when gpuadd was built."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gpuadd import _core

# FOR_EACH_DTYPE in kernels/sum.cuh, as a debugger or a profiler spells it.
_ADD_TYPES = {
    "bool": "Bool",
    **dict.fromkeys(["int8", "uint8"], "unsigned char"),
    **dict.fromkeys(["int16", "uint16"], "unsigned short"),
    **dict.fromkeys(["int32", "uint32"], "unsigned int"),
    **dict.fromkeys(["int64", "uint64"], "unsigned long"),
    "float16": "__half",
    "bfloat16": "__nv_bfloat16",
    "float32": "float",
    "float64": "double",
    "complex64": "Complex<float>",
    "complex128": "Complex<double>",
}
_USUAL_REGISTERS = 32


class Resources(NamedTuple):
    registers: int
    shared_bytes: int
    source: str
    estimated: bool = False


def full_name(function: str, dtype: str, per_thread: int, mixed: bool) -> str:
    by_packets = function in ("add_general", "add_tiled")
    arguments = f"{per_thread}, {str(mixed).lower()}" if by_packets else _ADD_TYPES[dtype]
    return f"{function}<{arguments}>"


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
