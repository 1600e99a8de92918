"""Kernels such as a learner writes, for the tests of Kernel and the simulator."""

from functools import cache
from importlib.metadata import distributions

import pytest

import gpuadd

needs_nvrtc = pytest.mark.skipif(
    not any(distributions(name="cuda-bindings")), reason="needs the kernels extra"
)

HALF, BFLOAT = "#include <cuda_fp16.h>", "#include <cuda_bf16.h>"
UNSUPPORTED = 'asm volatile("pmevent 1;");'  # a statement that the simulator refuses
INDEX = "int i = blockIdx.x * blockDim.x + threadIdx.x;"
XY = "int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;"


@cache
def kernel(body, before="", kind="float", more="int n", options=()):
    """`before` is line 1 if it has one line, and then the body starts on line 3."""
    parameters = f"const {kind} *a, const {kind} *b, {kind} *c, {more}"
    return gpuadd.Kernel(
        f"{before}\n__global__ void add({parameters}) {{\n{body}\n}}", options=options
    )


def launching_2d(body, block):
    add = kernel(body, more="int rows, int columns")

    def launch(a, b, c):
        rows, columns = a.shape
        add[(-(-columns // block[0]), -(-rows // block[1])), block](a, b, c, rows, columns)

    return launch


def add_transposed(b_index="x * rows + y"):
    """A launch for a + b.T, whose reads of b are not coalesced."""
    body = (
        f"{XY} int i = y * columns + x;\nif (x < columns && y < rows) c[i] = a[i] + b[{b_index}];"
    )
    return launching_2d(body, (32, 8))


def guarded_add():
    return kernel(f"{INDEX}\nif (i < n) c[i] = a[i] + b[i];")
