"""A program is compiled without C++17's special functions only if it cannot tell."""

import pytest

import gpuadd
from gpuadd._toolchain.source import Source
from gpuadd._toolchain.special_functions import skip_special_functions


@pytest.mark.parametrize(
    ("text", "options", "is_skipped"),
    [
        ('#include <stdio.h>\n#include "cuda_runtime.h" // no std\nfloat beta;', ["-O2"], True),
        ("using namespace std;\nfloat beta;", [], False),
        ("double x = __gnu_cxx::airy_ai(1.0);", [], False),
        ('#include "common.h"', [], False),
        ("#include HEADER", [], False),
        ("", ["--pre-include", "common.h"], False),
        ("", ["-DMIN=std::min"], False),
        ("", ["-D__STDCPP_WANT_MATH_SPEC_FUNCS__"], False),
    ],
)
def test_which_sources_do_without_them(text, options, is_skipped):
    assert bool(skip_special_functions(Source(text, None, ()), options)) == is_skipped


@pytest.mark.programs
def test_a_program_has_what_nvcc_includes_unasked():
    assert gpuadd.run("int main() { return std::min(std::beta(1.0, 1.0), 2.0); }").exit_status == 1
