"""Characters in a user's source that cannot be seen, or that a terminal would obey."""

import numpy as np
import pytest
from learner import needs_nvrtc

import gpuadd

FILL = "__global__ void fill(int *c) {\n    c[1] = 7 - 1; // naïve\n}\n"
CLEAR_SCREEN = "\x1b[2J"

PASTED = [
    ("    ", "\N{NO-BREAK SPACE} ", r"U\+00A0 \(no-break space\)"),
    ("c[1]", "c\N{ZERO WIDTH SPACE}[1]", r"U\+200B \(zero width space\)"),
    ("-", "\N{EN DASH}", r"U\+2013 \(en dash\)"),
    (";", "\N{FULLWIDTH SEMICOLON}", r"U\+FF1B \(fullwidth semicolon\)"),
    ("c[", "\N{CYRILLIC SMALL LETTER ES}[", r"U\+0441 \(cyrillic small letter es\)"),
    (";", f";{CLEAR_SCREEN}", r"U\+001B \(control character\)"),
]


@pytest.mark.parametrize(("typed", "pasted", "name"), PASTED)
@pytest.mark.parametrize(
    "build",
    [
        pytest.param(gpuadd.Kernel, marks=needs_nvrtc),
        pytest.param(lambda x: gpuadd.run(x + "int main() {}"), marks=pytest.mark.programs),
    ],
    ids=["kernel", "program"],
)
def test_a_pasted_character_is_named(build, typed, pasted, name):
    with pytest.raises(gpuadd.CompileError, match=rf"^\w+\.cu.2\)? has {name}\.\nPasted") as caught:
        build(FILL.replace(typed, pasted))
    assert "\x1b" not in str(caught.value)


@needs_nvrtc
def test_a_character_in_a_comment_or_a_string_is_not_blamed():
    with pytest.raises(gpuadd.CompileError, match=r"^kernel.cu\(2\): error: unrecognized token"):
        gpuadd.Kernel(FILL.replace("7", '@ "é"[0]'))


@needs_nvrtc
def test_an_escape_byte_stays_text(tmp_path):
    header = tmp_path / f"put{CLEAR_SCREEN}.h"
    header.write_text(
        f'__device__ void put(int *c) {{ c[1] = printf("{CLEAR_SCREEN}"); '
        f'assert(!"{CLEAR_SCREEN}"); }} // \N{RIGHT-TO-LEFT OVERRIDE}'
    )
    source = f'#include "{header}"\n__global__ void f(int *c) {{ put(c); }}'
    run = gpuadd.Kernel("#include <assert.h>\n" + source)[1, 1](np.zeros(1, "i4"))
    assert run.output == CLEAR_SCREEN
    for shown in repr(run), run._repr_html_(), repr(run.thread(0, 0)), *map(str, run.findings):
        assert r"\x1b[2J" in shown
        assert not {"\x1b", "\N{RIGHT-TO-LEFT OVERRIDE}"}.intersection(shown)
