"""The simulated GPU under a Kernel: its source map, its memory, and the replay of a launch."""

import copy
import dataclasses
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from learner import INDEX, guarded_add, kernel, needs_nvrtc
from support import not_on_standin, run_python

import gpuadd
from gpuadd import Kernel, _simulator
from gpuadd._device_model.memory import ADDRESSES, Allocation, Memory
from gpuadd._kernels import child
from gpuadd._kernels import kernel as kernel_module

pytestmark = needs_nvrtc

HEADER = """// A header.
__global__ void fill(float *values, int count) {
    int unused;
    values[threadIdx.x] = count;
}
"""


def operands(size=1000):
    return np.arange(size, dtype="f4"), np.ones(size, "f4"), np.zeros(size, "f4")


@pytest.fixture
def simulations(environment):
    """The keywords of each call of the simulator, and the function that counts resident blocks."""
    calls, simulate = [], _simulator.simulate

    def note(*arguments, **keywords):
        calls.append(keywords | {"count_resident_blocks": arguments[-1]})
        return simulate(*arguments, **keywords)

    environment.setattr(_simulator, "simulate", note)
    environment.setattr("gpuadd._kernels.kernel.find_hidden_errors", lambda *_: [])  # runs with -G
    return calls


class TestHeaders:
    @pytest.fixture(params=["beside a file", "in a folder of the options"])
    def fill(self, request, tmp_path):
        (tmp_path / "fill.cuh").write_text(HEADER)
        (tmp_path / "main.cu").write_text('#include "fill.cuh"\n')
        if request.param == "beside a file":
            return Kernel(tmp_path / "main.cu")
        return Kernel('#include "fill.cuh"', options=[f"-I{tmp_path}"])

    def test_a_kernel_in_one_has_its_lines_and_names(self, fill):
        assert repr(fill) == "<Kernel fill(float *values, int count)>"
        run = fill[1, 4](np.zeros(3, "f4"), 7)
        overrun, warning = run.findings
        assert (overrun.file, overrun.line, overrun.array) == ("fill.cuh", 4, "values")
        assert "fill.cuh:4: error: 1 thread writes past the end of values" in repr(run)
        assert "\n    4 | values[threadIdx.x] = count;\n" in repr(run)
        assert (warning.kind, warning.file, warning.line) == ("compiler", "fill.cuh", 3)
        assert (run.memory[0].file, run.memory[0].line) == ("fill.cuh", 4)
        assert str(run.thread(0, 1)[0]) == "line 4 of fill.cuh: write values[1] = 7.0"

    def test_a_race_names_the_other_file(self, tmp_path):
        (tmp_path / "put.cuh").write_text(
            "\n\n__noinline__ __device__ void put(volatile int *p) { *p = 1; }"
        )
        source = '#include "put.cuh"\n__global__ void f(volatile int *c) {\n'
        source += "if (threadIdx.x) put(c); else c[1] = c[0]; }"
        (race,) = Kernel(source, options=[f"-I{tmp_path}"])[1, 2](np.zeros(2, "i4")).findings
        assert (race.file, race.line) == (None, 3)
        assert "that other threads write on line 3 of put.cuh" in race.fact

    def test_cudas_own_take_the_line_of_the_call(self, tmp_path):
        """That holds for a toolkit that an option names, too."""
        (tmp_path / "cuda_runtime.h").touch()
        (tmp_path / "store.h").write_text("__device__ void store(float *p) { *p = 1; }")
        body, include = "store(c + n);\natomicAdd(c + n, 1);", "#include <store.h>"
        run = kernel(body, include, options=(f"-I{tmp_path}",))[1, 1](*operands(), 1000)
        assert [(x.file, x.line) for x in run.findings] == [(None, 3), (None, 4)]


class TestFindings:
    def test_the_message_is_the_fact_the_notes_and_the_help(self):
        finding = kernel(f"{INDEX}\nc[i] = 1;")[4, 256](*operands(), 1000).findings[0]
        assert finding.fact == "24 threads write past the end of c, which has 1,000 elements."
        assert finding.notes == ("The first is thread 232 of block 3, at c[1000].",)
        assert finding.help == "The grid has 1,024 threads, so the kernel needs a bounds check."
        assert finding.message == f"{finding.fact} {finding.notes[0]} {finding.help}"

    def test_a_finding_with_no_help(self):
        run = kernel("c[-1] = 1;")[1, 1](*operands(), 0)
        fields = run.to_dict()["findings"][0]
        assert (fields["help"], len(fields["notes"])) == (None, 1)

    def test_a_stray_address_is_not_taken_for_the_hosts(self):
        (finding,) = kernel("*(float *)((size_t)n << 32) = 1;")[1, 1](*operands(), 9).findings
        assert (finding.kind, finding.array) == ("out-of-bounds", None)


class TestMemory:
    def test_a_hundred_thousand_allocations_keep_margins_that_an_index_cannot_cross(self):
        memory, data = Memory(), np.zeros(4096, np.uint8)
        *_, before, last = (memory.add(Allocation(data=data)) for _ in range(100_000))
        assert last.address in ADDRESSES
        assert memory.find(before.address + 2**22) is memory.find(before.address - 2**22) is before
        assert memory.find(last.address - 1) is last

    def test_a_launch_makes_one_copy_of_each_array(self):
        add, arrays = guarded_add(), operands(2**18)
        tracemalloc.start()
        try:
            add[1, 1](*arrays, 1)
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert 3 * 2**20 <= peak < 3.5 * 2**20

    def test_a_read_only_array_is_never_written(self):
        _, b, c = operands()
        a = np.frombuffer(bytes(4000), "f4")
        kernel("*(volatile float *)a = 5; c[0] = *(volatile float *)a;")[1, 1](a, b, c, 0)
        assert (a[0], c[0]) == (0, 5)

    def test_an_unaligned_array_is_written(self):
        c = np.frombuffer(bytearray(4001), "f4", offset=1)
        a, b, _ = operands()
        assert guarded_add()[4, 256](a, b, c, 1000).ok
        np.testing.assert_array_equal(c, a + b)

    def test_a_launch_that_fails_leaves_the_variables_as_they_were(self):
        source = """__device__ volatile int n;
            __global__ void f(long *c, int fails) { c[0] = ++n; if (fails) asm("pmevent 1;"); }"""
        count, c = Kernel(source), np.zeros(2, "i8")
        with pytest.raises(NotImplementedError):
            count[1, 1](c, 1)
        count[1, 1](c, 0)
        assert c.tolist() == [1, 0]

    def test_threads_that_launch_on_separate_arrays(self):
        add, launches = guarded_add(), [operands(5000) for _ in range(8)]
        with ThreadPoolExecutor(4) as threads:
            assert all(threads.map(lambda arrays: add[20, 256](*arrays, 5000), launches))
        assert all((c == a + b).all() for a, b, c in launches)


class TestAfterTheSimulator:
    """The GPU is only a record here, and the test answers for the child process."""

    @pytest.fixture
    def launch(self, environment):
        gpu = dataclasses.replace(gpuadd.device_query("T4"), present=True, index=0)
        environment.setattr(kernel_module, "find_gpu", lambda _: gpu)

        def run(on_gpu, *arrays):
            environment.setattr(child, "call", lambda *arguments: on_gpu(arguments[4]))
            return kernel("c[0] += 5;")[1, 1](*arrays, 0, device="cuda")

        return run

    def test_the_gpu_gets_the_inputs_and_the_arrays_get_its_results(self, launch):
        a, b, c = operands(2)
        run = launch(lambda x: ([*x[:2], (x[2].view("f4") + 7).view("u1")], {}, "", 1e-6), a, b, c)
        assert (c.tolist(), run.simulated, run.thread(0, 0)[-1].value) == ([7, 7], False, 5)

    def test_a_fault_undoes_the_simulators_writes(self, launch):
        def fault(_):
            raise gpuadd.GPUError("a fault")

        a, b, c = operands(2)
        with pytest.raises(gpuadd.GPUError):
            launch(fault, a, b, c)
        assert not c.any()


class TestReplay:
    def test_writers_are_counted_once_and_only_when_asked_for(self, simulations):
        a, b, c = operands()
        run = guarded_add()[3, 256](a, b, c, 1000)
        assert [call["counts_writers"] for call in simulations] == [False]
        c[:] = -1
        assert (run.writes(c).sum(), run.writes(a).sum()) == (768, 0)
        assert "768 written once" in run.draw().svg
        assert [call["counts_writers"] for call in simulations] == [False, True]
        assert (c == -1).all()

    def test_check_runs_each_launch_once(self, simulations):
        report = gpuadd.check(lambda a, b, c: guarded_add()[1, 64](a, b, c, a.size), shapes=[9, 40])
        assert "40 written once" in report.draw().svg
        assert len(simulations) == 2

    def test_it_starts_from_the_arrays_as_they_were(self):
        a, b, c = operands()
        run = kernel("int i = c[0]; c[0] = 5; c[i + 1] = 1;")[1, 1](a, b, c, 0)
        for _ in range(2):
            assert [x.index for x in run.thread(0, 0)] == [0, 0, 1]
        assert run.writes(c).nonzero()[0].tolist() == [0, 1]

    def test_a_pickle_keeps_the_fields_and_says_what_it_lacks(self):
        run = guarded_add()[4, 256](*operands(), 1001)
        report = gpuadd.check(lambda a, b, c: guarded_add()[1, 1](a, b, c, a.size))
        for whole in run, report:
            opened = pickle.loads(pickle.dumps(whole))
            assert (opened.to_dict(), repr(opened)) == (whole.to_dict(), repr(whole))
            assert "<img" not in opened._repr_html_()
            assert copy.copy(whole).draw() == whole.draw()
            with pytest.raises(ValueError, match="unpickled"):
                opened.draw()


class TestResidentBlocks:
    """A block can wait for another only if the GPU would hold both at once."""

    POLL = "while (atomicAdd((int *)c, 0) < n) {}"

    @pytest.mark.parametrize(
        ("configuration", "device", "blocks"),
        [
            ((1, 32), None, 84 * 16),
            ((1, 1024), None, 84),
            ((1, 256), "T4", 40 * 4),
            ((1, 32, 2**15), "H100", 132 * 6),
        ],
    )
    def test_they_are_the_gpus(self, simulations, configuration, device, blocks):
        kernel(self.POLL)[configuration](*operands(), 0, device=device)
        assert simulations[0]["count_resident_blocks"]() == blocks

    @not_on_standin  # it runs out of fuel, which takes too long under the sanitizers
    def test_a_barrier_across_the_grid_ends_only_if_all_of_it_is_resident(self):
        meet = kernel(f"if (threadIdx.x) return; atomicAdd((int *)c, 1);\n{self.POLL}")
        assert meet[40, 1024](*operands(), 40, device="T4").ok
        (endless,) = meet[41, 1024](*operands(), 41, device="T4").findings
        assert (endless.kind, endless.line) == ("endless", 4)
        assert "cannot start: the GPU holds only 40 of the 41 at once" in endless.help

    def test_registers_limit_them(self, simulations):
        loop = "\n#pragma unroll\nfor (int k = 0; k < 100; k++)"
        work = f"float v[100]; {loop} v[k] = a[k]; __syncthreads(); {loop} c[k] *= v[k];"
        greedy = kernel(f"if (!n) return; {self.POLL} {work}")
        greedy[100, 256](*operands(), 0, device="T4")
        held = greedy.occupancy(256, "T4")
        assert (held.limiter, simulations[0]["count_resident_blocks"]()) == (
            "registers",
            40 * held.blocks,
        )


def test_the_cores_are_those_of_the_setting():
    code = """
        from gpuadd import _simulator
        simulate = _simulator.simulate
        _simulator.simulate = lambda *a, **k: print(k["cores"]) or simulate(*a, **k)
        gpuadd.Kernel("__global__ void f() {}", options=["-G"])[1, 1]()
        """
    assert run_python(code, GPUADD_NUM_THREADS="3").stdout == "3\n"
