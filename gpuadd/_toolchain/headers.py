"""Small versions of the host's headers, since NVRTC has none. Their text is in include/.

NVRTC knows printf, assert, memcpy and the maths functions without any header. What it lacks is the
types and the macros, and the names in the namespace std.
"""

from functools import cache
from pathlib import Path

PRE_INCLUDED = "gpuadd.h"

_FUNCTIONS = (
    "fabs fmin fmax fmod fma floor ceil round trunc rint sqrt cbrt hypot pow exp exp2 expm1 "
    "log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh erf copysign"
)

# Each C header, and the names that its C++ version, such as <cmath>, also puts in std.
_NAMES_IN_STD = {
    "assert": "",
    "float": "",
    "inttypes": "",
    "limits": "",
    "math": " ".join(f"{x} {x}f" for x in _FUNCTIONS.split()) + " abs isnan isinf isfinite",
    "stdbool": "",
    "stddef": "size_t ptrdiff_t",
    "stdint": "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t",
    "stdio": "printf size_t",
    "stdlib": "abs size_t",
    "string": "memcpy memset",
    "time": "",
}
_HOST_ONLY = "cuda.h", "cuda_runtime.h", "device_launch_parameters.h", "iostream"


def _in_std(names: str) -> str:
    return "namespace std {" + "".join(f" using ::{name};" for name in names.split()) + " }\n"


@cache
def read_headers() -> dict[str, str]:
    """The text of each header, by the name that includes it. One with no file is empty."""
    headers = dict.fromkeys(_HOST_ONLY, _in_std(""))
    for name, names in _NAMES_IN_STD.items():
        headers |= {f"{name}.h": "", f"c{name}": f"#include <{name}.h>\n{_in_std(names)}"}
    files = Path(__file__).with_name("include").glob("*.h")
    return headers | {path.name: path.read_text() for path in files}
