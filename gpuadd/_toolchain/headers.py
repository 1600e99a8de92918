"""Small versions of the host's headers, since NVRTC has none.

NVRTC knows printf, assert, memcpy and the maths functions without them. What it lacks is the
types and macros.
"""

import re

# An instance of the template has a kernel's parameter types in its mangled name.
_EVERY_SOURCE = """
#include <math.h>
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;
template <typename Function> __global__ void gpuadd_types() {}
"""

_MATH = """
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#define M_E 2.71828182845904523536
#define M_LN2 0.693147180559945309417
#define M_LN10 2.30258509299404568402
#define M_LOG2E 1.44269504088896340736
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.785398163397448309616
#define M_1_PI 0.318309886183790671538
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.707106781186547524401
"""

_FLOAT = """
#define FLT_EPSILON 0x1p-23f
#define FLT_MIN 0x1p-126f
#define FLT_MAX 0x1.fffffep127f
#define DBL_EPSILON 0x1p-52
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
"""

_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "GPUADD_LONG"}
_BITS = {"CHAR": 8, "SHRT": 16, "INT": 32, "LONG": 64, "LLONG": 64}


def _limits(name: str, bits: int) -> str:
    long = "L" * (bits == 64)
    return (
        f"#define {name}_MAX {2 ** (bits - 1) - 1}{long}\n"
        f"#define {name}_MIN (-{name}_MAX - 1)\n"
        f"#define U{name}_MAX {2**bits - 1}{'U' * (bits >= 32)}{long}\n"
    )


# int64_t is a long, as with nvcc. But under NVRTC some of NVIDIA's headers, such as
# cooperative_groups.h, make it a long long. A source that includes one is compiled again to match.
INT64_REDECLARED = re.compile(r'invalid redeclaration of type name "u?int(64|ptr)_t"')
INT64_AS_LONG_LONG = "-DGPUADD_LONG=long long"

_STDINT = """
#ifndef GPUADD_LONG
#define GPUADD_LONG long
#endif
typedef GPUADD_LONG intptr_t;
typedef unsigned GPUADD_LONG uintptr_t;
#define SIZE_MAX UINT64_MAX
#define INT64_C(n) n##L
#define UINT64_C(n) n##UL
""" + "".join(
    f"typedef signed {kind} int{bits}_t;\ntypedef unsigned {kind} uint{bits}_t;\n"
    + _limits(f"INT{bits}", bits)
    for bits, kind in _INTEGERS.items()
)
_LIMITS = "".join(_limits(name, bits) for name, bits in _BITS.items())

_FUNCTIONS = (
    "fabs fmin fmax fmod fma floor ceil round trunc rint sqrt cbrt hypot pow exp exp2 expm1 "
    "log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh erf copysign"
)
_MATH_NAMES = re.sub(r"(\w+)", r"\1 \1f", _FUNCTIONS) + " abs isnan isinf isfinite"

# Each C header's text, and the names that its C++ twin also puts in std.
_C_HEADERS = {
    "assert": ("", ""),
    "float": (_FLOAT, ""),
    "inttypes": ("#include <stdint.h>", ""),
    "limits": (f"#define CHAR_BIT 8\n{_LIMITS}", ""),
    "math": (_MATH, _MATH_NAMES),
    "stdbool": ("", ""),
    "stddef": ("", "size_t ptrdiff_t"),
    "stdint": (_STDINT, " ".join(f"int{bits}_t uint{bits}_t" for bits in _INTEGERS)),
    "stdio": ("", "printf size_t"),
    "stdlib": ("#define RAND_MAX 2147483647", "abs size_t"),
    "string": ("", "memcpy memset"),
    "time": ("", ""),
}
_HOST_ONLY = ["cuda.h", "cuda_runtime.h", "device_launch_parameters.h", "iostream"]


def _in_std(names: str) -> str:
    return "namespace std {" + "".join(f" using ::{name};" for name in names.split()) + " }\n"


PRE_INCLUDED = "gpuadd.h"
HEADERS = {
    PRE_INCLUDED: _EVERY_SOURCE,
    **dict.fromkeys(_HOST_ONLY, _in_std("")),
    **{f"{name}.h": f"#pragma once\n{text}" for name, (text, _) in _C_HEADERS.items()},
    **{f"c{name}": f"#include <{name}.h>\n{_in_std(std)}" for name, (_, std) in _C_HEADERS.items()},
}
