"""A finding and an access trace spell an element as the source does."""

import numpy as np
import pytest
from learner import needs_nvrtc

import gpuadd

pytestmark = needs_nvrtc


def launch(before, body, name=None):
    source = f"{before}\n__global__ void f(float *c) {{ int t = threadIdx.x;\n{body}\n}}"
    return gpuadd.Kernel(source, name, options=["-DWIDE=5"])[1, 2, 512](np.zeros(8, "f4"))


@pytest.mark.parametrize(
    ("before", "declaration", "element", "name"),
    [
        ("", "float other, s", "s", None),
        ("", "int s[1]", "s[0]", None),
        ("", "int s[2][3]", "s[1][2]", None),
        ("", "float4 s[32]", "s[31].z", None),
        ("", "__align__(16) double s[2][WIDE]", "s[1][4]", None),
        ("#define TILE 32", "float s[TILE][TILE + 1]", "s[1][0]", None),
        (
            "constexpr int A = 2, B = A << 2; typedef int real;",
            "real s[A][B][B]",
            "s[1][2][3]",
            None,
        ),
        ("template <class T, int N = 3>", "T s[N][N]", "s[7][1]", "f<short, 8>"),
        ("", "float s[4][sizeof(double)]", "s[3][1]", None),
    ],
)
@pytest.mark.parametrize("is_constant", [True, False], ids=["constant index", "computed index"])
def test_a_shared_variable(before, declaration, element, name, is_constant):
    """The optimiser splits an array that has only constant indexes."""
    used = element if is_constant else element.replace("]", " + t / 2]")
    body = f"__shared__ {declaration}; {used} = t; __syncthreads(); c[t] = {used};"
    run = launch(before, body, name)
    (race,) = (x for x in run.findings if x.error)
    if not is_constant or "." not in element:
        assert f", at {element}, " in race.message
        assert f"write {element} = 1" in repr(run.thread(0, 1))
    assert race.array == "s"


@pytest.mark.parametrize(
    ("before", "body", "words"),
    [
        (
            "",
            "float u[4][3] = {{1}, {2}}, w = 2;\nu[3 + t][t] = w;\nc[t] = u[t][1];",
            "u, which has 4 rows of 3 elements. It is thread 1 of block 0, at u[4][1].",
        ),
        (
            "",
            "extern __shared__ float4 p[]; p[31 + t].y = 1;",
            "p, which has 32 elements. It is thread 1 of block 0, at p[32].y.",
        ),
        (
            "struct Point { float x, y, z; }; __device__ Point p[4];",
            "p[3 + t].y = 1;",
            "p, which has 4 elements. It is thread 1 of block 0, at p[4].",
        ),
    ],
)
def test_an_overrun(before, body, words):
    assert words in launch(before, body).findings[0].message


def test_two_kernels_with_an_array_of_one_name():
    other = "__global__ void g() { __shared__ float s[4][4]; }"
    (found,) = (
        x
        for x in launch(other, "__shared__ float s[2][3]; s[1 + t][2] = t;", "f").findings
        if x.error
    )
    assert "at s[2][2]" in found.message
