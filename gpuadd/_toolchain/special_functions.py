"""Spares the compiler C++17's special functions, such as std::beta, if a source cannot use any.

nvcc includes <cmath> in every source, and parses it three times. Those functions, with the parts of
the C++ library that they need, take more than a quarter of the time to compile a small program. All
of that is in namespaces, so it makes no difference to a source that names none of them.
"""

import re
from collections.abc import Sequence

from gpuadd._toolchain.headers import read_headers
from gpuadd._toolchain.source import Source

# With __STDCPP_WANT_MATH_SPEC_FUNCS__, <math.h> makes the functions global.
_NAMES_THE_LIBRARY = re.compile(r"\bstd\b|__gnu_cxx|__STDCPP")
# Matches an #include, and captures the header's name unless a macro gives it.
_INCLUDE = re.compile(r'#\s*include\s*(?:[<"]([^>"]*))?')
_POSIX_HEADERS = "sys/time.h", "unistd.h"


def skip_special_functions(source: Source, options: Sequence[str]) -> list[str]:
    """Returns the flag that leaves them out, or no flag if the source might notice.

    A header other than the usual ones might, as might one that an option includes.
    """
    words = " ".join(options)
    has_other_headers = set(_INCLUDE.findall(source.text)) - {*read_headers(), *_POSIX_HEADERS}
    if has_other_headers or re.search(r"-include|-imacros", words):
        return []
    if _NAMES_THE_LIBRARY.search(f"{source.code} {words}"):
        return []
    return ["-D_GLIBCXX_BITS_SPECFUN_H"]  # the include guard of libstdc++'s <bits/specfun.h>
