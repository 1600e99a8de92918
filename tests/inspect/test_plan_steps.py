"""A plan's steps: what explain prints is what add runs, and explaining does nothing else."""

import tracemalloc

import numpy as np
import pytest
from standin.control import standin
from support import assert_same, needs_standin, on_gpu, random_bits

import gpuadd
from gpuadd import to_device

A, B = random_bits((30, 40), "i", 1), random_bits((30, 40), "i", 2)
COPY_A, COPY_B = "copy a to a temporary", "copy b to a temporary"
COPY_OUT = "copy the sum out of a temporary"


def names(plan):
    return [step.partition(", as ")[0] for step in plan.steps]


@pytest.mark.parametrize("block", [None, 64])
def test_an_overlapping_out_takes_the_same_steps_everywhere(device, block):
    places = [np.copy, to_device] if device == "cuda" else [np.copy]
    for x in (place(A) for place in places):
        assert gpuadd.explain(x, x, out=x, block=block).steps == ("add",)
        plan = gpuadd.explain(x[:-1], x[:-1], out=x[1:], block=block)
        assert plan.steps == ("add", f"{COPY_OUT}, as out may overlap an input")
        assert f"Step 2 {plan.steps[1]}" in " ".join(str(plan).split())
        gpuadd.add(x[:-1], x[:-1], out=x[1:], block=block)
        assert_same(x[1:] if isinstance(x, np.ndarray) else x[1:].to_host(), A[:-1] + A[:-1])


def test_a_small_temporary_stays_out_of_the_cache(device):
    x = A.copy()
    gpuadd.release_memory()
    gpuadd.add(x[:-1], 0, out=x[1:])
    assert gpuadd.memory_info().host_cached == 0


def test_a_host_operand_beside_a_device_array(gpu):
    a, out = to_device(A), np.empty_like(A)
    assert gpuadd.explain(a, 1).steps == ("add",)
    assert gpuadd.explain(a, B).steps == (f"{COPY_B}, as it is on the host", "add")
    assert gpuadd.explain(a, a, out).steps == ("add", f"{COPY_OUT}, as out is on the host")
    assert gpuadd.explain(a[:0], B[:0]).steps == ()


def test_the_longest_plans(gpu):
    """Everything is in the wrong place, order or dtype for the textbook kernel."""
    b, out = B[0].astype("h"), np.empty((30, 40), "l", order="F")
    plan = gpuadd.explain(on_gpu(A[::-1]), b, out, block=32)
    in_order = "copy the sum to a temporary in out's order"
    assert names(plan) == [COPY_A, COPY_B, COPY_B, "add", in_order, COPY_OUT]
    before = standin and standin.launches
    gpuadd.add(on_gpu(A[::-1]), b, out, block=32)
    assert (out == A[::-1] + b).all()
    assert not standin or standin.launches - before == 4  # the other two steps are transfers


def test_explain_allocates_no_result(device, three_threads):
    huge = np.broadcast_to(np.float32(1), (2**20, 2**20))
    x = np.ones(2**22, "f")
    before = gpuadd.memory_info()
    tracemalloc.start()
    try:
        assert gpuadd.explain(huge, huge[0]).shape == huge.shape
        assert len(gpuadd.explain(x[1:], x[1:], out=x[:-1]).steps) == 2
        assert tracemalloc.get_traced_memory()[1] < x.nbytes / 2
    finally:
        tracemalloc.stop()
    assert gpuadd.memory_info() == before


def test_explain_allocates_nothing_on_the_gpu(gpu):
    column = to_device(np.ones((2**20, 1), "f"))
    before = gpuadd.memory_info()
    assert gpuadd.explain(column, column.T, block=256).shape == (2**20, 2**20)
    assert gpuadd.memory_info() == before


@needs_standin
@pytest.mark.parametrize(
    ("launch", "kernel"),
    [
        ({"block": 256}, "add_1d"),
        ({"block": (8, 8)}, "add_2d"),
        ({"block": (8, 2, 2)}, "add_3d"),
        ({"block": (8, 8), "per_thread": 3}, "add_per_thread"),
    ],
)
def test_block_makes_three_exact_mallocs_and_launches_the_textbook_kernel(gpu, launch, kernel):
    a = random_bits((3, 7, 11), "b")
    mallocs, malloc_bytes = standin.mallocs, standin.malloc_bytes
    assert_same(gpuadd.add(a, a, **launch), a + a)
    assert (standin.mallocs - mallocs, standin.malloc_bytes - malloc_bytes) == (3, 3 * a.nbytes)
    assert standin.kernel.decode() == kernel
    assert gpuadd.explain(a, a, **launch).function == f"{kernel}<unsigned char>"
