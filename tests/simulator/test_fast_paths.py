"""Neither the simulator's fast paths nor its cores change any result."""

import os
import zlib

import numpy as np
import pytest
from learner import INDEX, UNSUPPORTED, kernel, needs_nvrtc, random_kernels
from support import not_on_standin

import gpuadd
from gpuadd import _simulator
from gpuadd._device_model import device
from gpuadd._device_model.launch import OVERRIDES

pytestmark = needs_nvrtc

WAYS = [{"general": True, "cores": 1}, {"cores": 1}, {"cores": 2}, {"cores": 5}]


@pytest.fixture(autouse=True)
def optimised_only(environment):
    environment.setattr("gpuadd._kernels.kernel.find_hidden_errors", lambda *_: [])


@pytest.fixture
def run_every_way(environment):
    """Runs a launch in each way, on fresh arguments. All that the simulator records must agree."""
    records, simulate = [], _simulator.simulate

    def record(*arguments, **keywords):
        records.append(simulate(*arguments, **keywords))
        return records[-1]

    def run_every_way(launch, make_arguments):
        outcomes = []
        for way in WAYS:
            with environment.context() as context:
                context.setattr(_simulator, "simulate", record)
                for keyword, value in way.items():
                    context.setitem(OVERRIDES, keyword, value)
                arguments = make_arguments()
                run = launch(*arguments)
            checksums = [zlib.crc32(np.asarray(x).tobytes()) for x in arguments]
            outcomes.append([*records, checksums])
            records.clear()
        for way, outcome in zip(WAYS[1:], outcomes[1:], strict=True):
            assert outcome == outcomes[0], way
        return run, arguments

    return run_every_way


@pytest.mark.parametrize("batch", range(int(os.environ.get("GPUADD_TEST_EXAMPLES", "100")) // 25))
def test_random_kernels_with_planted_mistakes(batch, run_every_way):
    planted = found = 0
    for seed in range(20 * batch, 20 * batch + 20):
        case = random_kernels.make(seed)
        run, _ = run_every_way(gpuadd.Kernel(case.source)[case.grid, case.block], case.arguments)
        assert run.ok or case.mistakes, (seed, run)
        planted += bool(case.mistakes)
        found += not run.ok
    assert found > planted / 2  # a mistake may be harmless by luck, as with a grid that fits


BLOCKS, BLOCK = 200, 128
SIZE = BLOCKS * BLOCK


def operands():
    a, b, c = np.random.default_rng(1).random((3, SIZE), "f4")
    return a, b, c, SIZE


# Only block 150 does these, long after the first block has shown no need for an order. Each has the
# kinds of its findings.
LATE = {
    "nothing": ("", []),
    "a race of two writes": ("if (threadIdx.x == 0) c[7] = 1;", ["race"]),
    "a read of another block's result": ("c[i] += c[i - 5000];", ["race"]),
    "a write to an input": ("((float *)a)[i - 5000] = 1;", ["race"]),
    "a write to its own input": ("((float *)a)[i] = 1;", []),
    "a write to part of an element": ("((char *)(c + i))[1] = 1;", []),
    "an atomic": ("atomicAdd(c + i, 1);", []),
    "a fence": ("__threadfence();", []),
    "a printf": ('if (threadIdx.x < 2) printf("%d ", i);', []),
    "an assert": ("assert(threadIdx.x < 5);", ["assert"]),
    "an overrun": ("c[i + n] = 1;", ["out-of-bounds"]),
    "a race within the block": ("c[i ^ 32] += 1;", ["race"]),
    "a sum that was never set": (
        "float s; for (int k = 0; k < n % 7; k++) s += a[k]; c[i] = s;",
        ["uninitialized"],
    ),
    "a shuffle from no lane": (
        "if (i % 2) c[i] = __shfl_xor_sync(__activemask(), a[i], 1);",
        ["uninitialized"],
    ),
    "a division by zero": ("c[i] = n / (i % 5);", ["division"]),
    "a read before other threads' atomics": (
        "__shared__ int s; s = 0; __syncthreads(); if (i % 128) atomicAdd(&s, 1); else c[i] = s;",
        ["race"],
    ),
    "endless recursion": ("c[i] = deeper(n);", ["endless"]),
}
DEEPER = (
    "__device__ int deeper(int n) { volatile int v[2]; v[0] = n; return deeper(n + 1) + v[0]; }"
)


@pytest.mark.parametrize("name", LATE)
def test_a_late_block_that_differs(name, run_every_way):
    """The sum is in place, so it would show if blocks were run again without being undone."""
    statement, kinds = LATE[name]
    body = f"{INDEX} c[i] += a[i] * b[i];\nif (blockIdx.x == 150) {{ {statement} }}"
    run, _ = run_every_way(
        kernel(body, DEEPER if "deeper" in body else "")[BLOCKS, BLOCK], operands
    )
    assert {x.kind for x in run.findings if x.error} == {*kinds}


def test_a_late_unsupported_instruction_is_refused_and_undone(environment):
    environment.setitem(OVERRIDES, "cores", 2)
    late = kernel(f"{INDEX} c[i] += a[i];\nif (blockIdx.x == 150) {UNSUPPORTED}")
    a, b, c, n = operands()
    with pytest.raises(NotImplementedError, match="pmevent"):
        late[BLOCKS, BLOCK](a, b, c, n)
    np.testing.assert_array_equal(c, operands()[2])


def test_undoing_a_launch_keeps_what_the_host_wrote_meanwhile(environment):
    """The host writes when block 1 first waits, which is after that block has written c[1]."""
    a, b, c = np.zeros((3, 8), "i4")

    def write_and_count(*_):
        assert c[1] == 1
        c[2:] = 7
        return 2

    environment.setattr(device, "_count_resident_blocks", write_and_count)
    wait = "while (atomicAdd((int *)b, 0) == 0) {}"
    body = f"c[blockIdx.x] = 1; if (blockIdx.x) {wait} else {UNSUPPORTED}"
    with pytest.raises(NotImplementedError, match="pmevent"):
        kernel(body, kind="int")[2, 1](a, b, c, 0)
    assert c.tolist() == [0, 0, 7, 7, 7, 7, 7, 7]


def test_atomics_of_floats_add_up_in_one_order(run_every_way):
    total = kernel(f"{INDEX} if (blockIdx.x % 2 == 0) atomicAdd(c, a[i]);")
    run, _ = run_every_way(total[BLOCKS, BLOCK], operands)
    assert run.ok


WAITS = {
    "counting its tries": "while (atomicAdd(c, 0) == 0) atomicAdd(c + 1, 1);",
    "storing as it goes": "while (atomicAdd(c, 0) == 0) c[1 + blockIdx.x] = 1;",
    "sleeping": "while (atomicAdd(c, 0) == 0) __nanosleep(100);",
    "over many flags": "for (int j = 99; atomicAdd(c + j, 0) == 0; j = (j + 99) % 100) {}",
}


class TestWaitingBlocks:
    """c[0] counts the blocks that have had their turn, and c[1 + block] says when each had it."""

    TAKE_TURN = """if (threadIdx.x == 0) {{
        while (atomicAdd(c, 0) != {turn}) {{}}
        c[1 + blockIdx.x] = atomicAdd(c, 1);
    }}"""

    def take_turns(self, run_every_way, turn, blocks):
        launch = kernel(self.TAKE_TURN.format(turn=turn), kind="int")[blocks, 32]
        run, (_, _, c, _) = run_every_way(launch, lambda: (*np.zeros((3, blocks + 1), "i4"), 0))
        assert run.ok, run
        return c[1:].tolist()

    def test_each_waits_for_the_one_before_it_in_a_grid_of_any_size(self, run_every_way):
        assert self.take_turns(run_every_way, "blockIdx.x", 3000) == list(range(3000))

    def test_each_waits_for_the_one_after_it_if_all_are_resident(self, run_every_way):
        turns = self.take_turns(run_every_way, "gridDim.x - 1 - blockIdx.x", 100)
        assert turns == list(range(100))[::-1]

    @pytest.mark.parametrize("name", WAITS)
    def test_other_ways_to_wait_for_a_block_that_seems_to_wait_itself(self, name, run_every_way):
        slow = "int s = 1; for (int j = 0; j < 999; j++) s += *(volatile int *)a; atomicExch(c, s);"
        body = f"if (blockIdx.x == 0) {{ {slow} }} else {{ {WAITS[name]} }}"
        run, _ = run_every_way(kernel(body, kind="int")[4, 1], self.zeros)
        assert run.ok, run

    def test_an_atomic_whose_result_is_unused_is_no_wait(self, environment):
        environment.setattr(device, "_count_resident_blocks", lambda *_: pytest.fail("it waited"))
        maximum = kernel("for (int j = 0; j < 500; j++) atomicMax(c, a[j]);", kind="int")
        assert maximum[8, 32](*self.zeros()).ok

    @not_on_standin  # it runs out of fuel, which takes too long under the sanitizers
    def test_a_wait_that_never_ends_is_found_in_a_large_grid(self):
        run = kernel("while (atomicAdd(c, 0) == 0) {}", kind="int")[1000, 32](*self.zeros())
        assert [(x.kind, x.line) for x in run.findings] == [("endless", 3)]

    MEET = """
        __syncthreads();
        if (threadIdx.x == 0) {
            atomicAdd((int *)b, 1);
            while (*(volatile int *)b < gridDim.x) {}
        }
        __syncthreads();"""

    def zeros(self):
        return *np.zeros((3, 512), "i4"), 0

    def test_each_keeps_its_own_registers_and_shared_memory(self, run_every_way):
        body = f"""{INDEX} __shared__ int tile[64]; tile[threadIdx.x] = i; {self.MEET}
            c[i] = tile[63 - threadIdx.x] + 1000 * i;"""
        run, (_, _, c, _) = run_every_way(kernel(body, kind="int")[8, 64], self.zeros)
        i = np.arange(512)
        assert (run.ok, c.tolist()) == (True, ((i ^ 63) + 1000 * i).tolist())

    @pytest.mark.parametrize("writer", range(3))
    def test_a_read_from_before_the_wait_is_not_forgotten(self, writer, run_every_way):
        """Every block reads c[0]. With no fence, nothing orders another's read before the write."""
        body = f"""{INDEX} c[1 + i] = c[0]; {self.MEET}
            if (i == {64 * writer}) c[0] = 1;"""
        run, _ = run_every_way(kernel(body, kind="int")[3, 64], self.zeros)
        assert [(x.kind, x.index) for x in run.findings if x.error] == [("race", 0)]
