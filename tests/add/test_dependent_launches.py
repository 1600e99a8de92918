"""A kernel may start before the previous one has ended, and must then wait for it."""

import numpy as np
import pytest
from support import (
    ALWAYS_TILED,
    assert_same,
    needs_standin,
    not_on_standin,
    random_bits,
    run_python,
)

import gpuadd
from gpuadd import _core

SIDE = 512

# It lets the next kernel start at once, and writes only some milliseconds later.
LATE_WRITER = r"""
extern "C" __global__ void write_late(int *x, int n) {
    asm volatile("griddepcontrol.launch_dependents;");
    for (long long start = clock64(); clock64() - start < 20000000;) {}
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        x[i] = i;
}
"""
OPERANDS = {
    "1d": lambda x, y: (x.reshape(-1), y.reshape(-1)),
    "2d": lambda x, y: (x, y[0]),
    "outer": lambda x, y: (x[:, :1], y[0]),
    "general": lambda x, y: (x[:, ::2], y[:, ::2]),
    "tiled": lambda x, y: (x, y.T),
}


@not_on_standin
@pytest.mark.parametrize("kernel", OPERANDS)
def test_a_sum_sees_what_the_previous_kernel_wrote_last(cupy, kernel):
    if gpuadd.device_query().compute_capability < (9, 0):
        pytest.skip("needs compute capability 9.0")
    _core.retune(ALWAYS_TILED | {"busy_blocks": 1} if kernel != "general" else {})
    write_late = cupy.RawKernel(LATE_WRITER, "write_late")
    written, other = (
        np.arange(SIDE**2, dtype="i").reshape(SIDE, SIDE),
        random_bits((SIDE, SIDE), "i"),
    )
    x, y = cupy.asarray(written), cupy.asarray(other)
    a, b = OPERANDS[kernel](x, y)
    assert gpuadd.explain(a, b).kernel == kernel
    out = gpuadd.add(a, b)  # loading a kernel would wait by itself
    for _ in range(3):
        x.fill(-1)
        write_late((1,), (256,), (x, np.int32(x.size)))
        gpuadd.add(a, b, out)
        assert_same(out.get(), np.add(*OPERANDS[kernel](written, other)))


@needs_standin
@pytest.mark.parametrize(
    ("settings", "keywords", "is_dependent"),
    [({}, "", 1), ({}, "block=32", 0), ({"STANDIN_PTX": "75"}, "", 0)],
    ids=["usually", "a textbook kernel", "compiled from older PTX"],
)
def test_only_code_that_waits_gets_a_dependent_launch(settings, keywords, is_dependent):
    run_python(
        f"""
        from standin.control import standin
        a = gpuadd.to_device(np.ones(99))
        gpuadd.add(a, a, {keywords})
        assert standin.is_dependent == {is_dependent}
        """,
        **settings,
    )
