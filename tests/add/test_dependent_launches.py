"""A kernel may start before the previous one has ended, and must then wait for it."""

import numpy as np
import pytest
from support import (
    TILED_TRANSPOSES,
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
    "periodic": lambda x, y: (x.view("B").reshape(-1, 8), y.view("B")[0, 4:12]),
    "general": lambda x, y: (x[:, ::2], y[:, ::2]),
    "tiled": lambda x, y: (x, y.T),
}


@not_on_standin
@pytest.mark.parametrize("kernel", OPERANDS)
def test_a_sum_sees_what_the_previous_kernel_wrote_last(cupy, kernel):
    if gpuadd.device_query().compute_capability < (9, 0):
        pytest.skip("needs compute capability 9.0")
    _core.retune(TILED_TRANSPOSES | {"tiled_size": 1})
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


@not_on_standin
@pytest.mark.parametrize("kernel", ["1d", "2d", "general", "tiled"])
def test_each_sum_of_a_chain_sees_the_one_before(cupy, kernel):
    # In a graph the sums follow each other with no gap, and each lets the next start early.
    _core.retune(TILED_TRANSPOSES)
    x, y = (cupy.zeros((SIDE, SIDE), "i") for _ in range(2))
    ones = OPERANDS[kernel](x, cupy.ones_like(x))[1]
    first, second = (OPERANDS[kernel](array, array)[0] for array in (x, y))
    assert gpuadd.explain(first, ones, second).kernel == kernel
    gpuadd.add(first, ones, second)
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        stream.begin_capture()
        for _ in range(100):
            gpuadd.add(first, ones, second)
            gpuadd.add(second[::-1], 1, first)  # so that a block reads what another wrote
        stream.end_capture().launch()
        assert (first.get() == 200).all()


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
