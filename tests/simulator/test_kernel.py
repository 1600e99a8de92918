"""Kernel: compiling, arguments, launch limits, and what a Run offers."""

import copy
import json
import resource
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from learner import INDEX, guarded_add, kernel, needs_nvrtc
from learner.cases import CASES
from support import random_values, run_python

import gpuadd
from gpuadd import CompileError, Kernel, LaunchError
from gpuadd._kernels.simulation import Simulation

pytestmark = needs_nvrtc

FILL = "__global__ void fill(int *c) {\n    c[threadIdx.x] = 7; // naïve\n}\n"
TEMPLATE = "template <typename T, int N = 1> __global__ void fill(T *c, T x) { c[0] = x * N; }"


def operands(size=1000):
    return [random_values(size, "f4", 1), random_values(size, "f4", 2), np.zeros(size, "f4")]


def with_many_registers():
    loop = "\n#pragma unroll\nfor (int k = 0; k < 100; k++)"
    return kernel(f"float v[100]; {loop} v[k] = a[k]; __syncthreads(); {loop} c[k] *= v[k];")


class TestCompiling:
    def test_the_c_headers_names(self):
        headers = "".join(
            f"#include <{x}>\n" for x in ("cmath", "climits", "inttypes.h", "stdbool.h")
        )
        c = np.zeros(1, "f4")
        Kernel(f"""{headers}__global__ void f(float *c) {{
            *c = std::fabsf(-CHAR_BIT) + (SIZE_MAX == UINT64_C(-1)) + M_1_PI * M_PI; }}""")[1, 1](c)
        assert c[0] == 10

    def test_an_error_has_the_users_line(self):
        with pytest.raises(CompileError, match=r'kernel.cu\(3\): error: identifier "j" is undef'):
            Kernel("\n__global__ void f(int *c) {\n  c[j] = 1;\n}")
        assert issubclass(CompileError, ValueError)

    @pytest.mark.parametrize(
        ("source", "name", "words"),
        [
            ("", None, "no kernel"),
            ("__device__ int f() { return 1; }", None, "no kernel"),
            ("__device__ int f() { return 1; }", "f", "not a kernel|__global__"),
            (FILL, "full", "named 'full'.*from 'fill'$"),
            (TEMPLATE, "fill", 'name="fill<float>"'),
            (FILL + "__global__ void fill(float *c) {}", None, "Overloaded"),
            (FILL + "__global__ void other() {}", None, "'fill', 'other'"),
            (TEMPLATE, None, 'name="fill<float>"'),
            ("kernels/add.cu", None, "Path"),
            (FILL.encode("utf-16").decode("latin-1"), None, "UTF-8"),
            ("__constant__ int k[16385];" + FILL.replace("7", "k[*c]"), None, "^ptxas.*constant"),
            ("__device__ int f();" + FILL.replace("7", "f()"), None, "Unresolved extern"),
            (FILL.replace("7", '7; asm("nonsense;")'), None, "known instruction: 'nonsense'"),
        ],
    )
    def test_it_says_what_is_wrong(self, source, name, words):
        with pytest.raises(CompileError, match=words):
            Kernel(source, name)

    @pytest.mark.parametrize(
        ("source", "name", "shown"),
        [
            ("// int main()\n" + FILL, None, "fill(int *c)"),
            ('extern "C" ' + FILL, None, "fill(int *c)"),
            ("static " + FILL, None, "fill(int *c)"),
            (f"namespace n {{ {FILL} }}", None, "n::fill(int *c)"),
            (FILL + "__global__ void other(float *x) {}", "fill", "fill(int *c)"),
            (TEMPLATE, "fill<short, 3>", "fill<short, 3>(short *c, short x)"),
            (
                TEMPLATE + "template __global__ void fill(int *, int);",
                None,
                "fill<int, 1>(int *c, int x)",
            ),
            ("__global__ void f(void) {}", None, "f()"),
            (
                "typedef float real; __global__ void __launch_bounds__(64)\n"
                "f(const real *__restrict__ x /* in, */, real y[][4], "
                "volatile int *, size_t n = 2) {}",
                None,
                "f(const float *x, float *y, int *argument2, unsigned long n)",
            ),
            ("#define MAKE(f) __global__ void f(int x) {}\nMAKE(g)", None, "g(int argument0)"),
        ],
    )
    def test_names_and_parameters(self, source, name, shown):
        assert repr(Kernel(source, name)) == f"<Kernel {shown}>"

    @pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
    def test_a_file_as_windows_saves_it_with_a_header_beside_it(self, tmp_path, encoding):
        folder = tmp_path / "mes noyaux à moi"
        folder.mkdir()
        (folder / "put.cuh").write_text("__device__ __noinline__ void put(int *p) { *p = N; }")
        text = '#include "put.cuh"\n' + FILL.replace("c[threadIdx.x] = 7", "put(c + threadIdx.x)")
        (folder / "fill.cu").write_text(text, encoding, newline="\r\n")
        c = np.zeros(2, "i4")
        (found,) = Kernel(folder / "fill.cu", options=["-DN=7"])[1, 3](c).findings
        assert (c.tolist(), found.file, found.line, found.code[-9:]) == (
            [7, 7],
            "put.cuh",
            1,
            "*p = N; }",
        )

    def test_the_usual_headers(self):
        names = "stdio.h stdlib.h math.h stdint.h assert.h float.h limits.h cstdio cmath cstdint"
        names += " cuda.h cuda_runtime.h device_launch_parameters.h cuda_fp16.h cuda_bf16.h"
        values = "M_PI, FLT_MAX, DBL_MIN, INT_MIN, UINT32_MAX, INT64_MIN, -INFINITY, std::sqrt(4.)"
        values += ", std::uint8_t(300 + *c), INT8_MIN, ULLONG_MAX"
        source = "".join(f"#include <{name}>\n" for name in names.split())
        source += (
            "template <class... T> __device__ void put(double *c, T... x) { ((*c++ = x), ...); }"
        )
        c = np.zeros(11)
        Kernel(f"{source} __global__ void f(double *c) {{ put(c, {values}); }}")[1, 1](c)
        limits = np.finfo("f4").max, np.finfo("f8").tiny, -(2**31), 2**32 - 1, -(2**63)
        assert c.tolist() == [np.pi, *limits, -np.inf, 2, 44, -128, 2.0**64]

    @pytest.mark.parametrize(
        "other", ["cooperative_groups.h", "cuda_pipeline.h", "cuda/std/limits"]
    )
    @pytest.mark.parametrize("order", [1, -1])
    @pytest.mark.slow
    def test_stdint_beside_a_header_that_declares_its_types(self, other, order):
        source = "".join(f"#include <{name}>\n" for name in ["cstdint", other][::order])
        c = np.zeros(1, "i8")
        Kernel(f"{source} __global__ void f(std::int64_t *c) {{ *c = INT64_MIN; }}")[1, 1](c)
        assert c[0] == -(2**63)

    def test_a_files_header_finds_the_headers_beside_itself(self, tmp_path):
        """cooperative_groups.h is one such header."""
        (tmp_path / "parts").mkdir()
        (tmp_path / "parts/outer.h").write_text('#include "inner.h"\n')
        (tmp_path / "parts/inner.h").write_text("#define VALUE 7\n")
        path, c = tmp_path / "f.cu", np.zeros(1, "i4")
        path.write_text('#include "parts/outer.h"\n__global__ void f(int *c) { c[0] = VALUE; }')
        assert Kernel(path)[1, 1](c).ok
        assert c[0] == 7

    def test_a_fatal_error_leaves_the_stacks_limit_alone(self, usual_stack):
        with pytest.raises(gpuadd.CompileError):
            gpuadd.Kernel("#include <torch/extension.h>")
        assert resource.getrlimit(resource.RLIMIT_STACK)[0] == usual_stack

    def test_wrong_options(self):
        with pytest.raises(TypeError, match="list of str"):
            Kernel(FILL, options="-DN=4")
        with pytest.raises(CompileError, match="--nonsense"):
            Kernel(FILL, options=["--nonsense"])
        with pytest.raises(ValueError, match="gpuadd chooses the target"):
            Kernel(FILL, options=["-arch=sm_90"])
        with pytest.raises(FileNotFoundError):
            Kernel(Path("absent.cu"))

    def test_a_thread_that_is_not_there(self):
        run = guarded_add()[3, 4](*operands(), 12)
        with pytest.raises(IndexError, match=r"no thread 2 of block 3\..* is thread 3 of block 2"):
            run.thread(3, 2)
        with pytest.raises(IndexError, match=r"no thread \(0, 1\) of block \(0, 0\)"):
            run.thread(0, (0, 1))

    def test_ptx_and_registers(self):
        assert "ld.global.f32" in guarded_add().ptx
        light, heavy = guarded_add(), CASES["right_cooperation/tiled_matrix_product"].compile()
        assert 4 < light.registers("T4") < heavy.registers("T4")
        assert 4 < light.registers("H100") < 32

    def test_occupancy(self):
        add = guarded_add()
        assert add.occupancy(32, "RTX 3090 Ti") == (16, 1 / 3, "blocks per SM")
        assert add.occupancy((32, 32), "RTX 3090 Ti") == (1, 2 / 3, "threads per SM")
        assert add.occupancy(256, "T4", shared_bytes=2**15) == (2, 0.5, "shared memory")
        greedy = with_many_registers()
        assert greedy.occupancy(256, "H100").limiter == "registers"
        with pytest.raises(LaunchError, match="registers"):
            greedy.occupancy(1024, "H100")
        with pytest.raises(ValueError, match="counted for a GPU"):
            add.occupancy(256, "cpu")

    def test_without_the_extra(self):
        code = """
            sys.modules["cuda.bindings.nvrtc"] = None
            try:
                gpuadd.Kernel("")
            except ImportError as error:
                print(error)
            """
        (line,) = run_python(code).stdout.splitlines()
        assert "pip install 'gpuadd[kernels]'" in line

    @pytest.mark.parametrize(
        ("statement", "name"),
        [
            ('asm("mov.u32 %0, %%smid;" : "=r"(n)); c[0] = n;', "%smid"),
            ("*(void **)c = malloc(n);", "malloc"),
            ("c[0] = tex1Dfetch<float>(n, 0);", "tex.1d"),
            ('asm volatile("bar.sync 1, 32;");', "bar.sync"),
            ('asm volatile("prmt.b32.f4e %0, %0, 1, 2;" : "+r"(n)); c[0] = n;', "prmt.b32.f4e"),
        ],
    )
    def test_an_unsupported_instruction_is_refused(self, statement, name):
        a, b, c = operands()
        with pytest.raises(NotImplementedError, match=f"support {name}.* line 4"):
            kernel(f"c[5] = 1;\n{statement}")[1, 1](a, b, c, 1)
        assert not c.any()


class TestArguments:
    @pytest.mark.parametrize(
        ("position", "value", "error", "words"),
        [
            (0, np.zeros(1000), TypeError, "float32, not of float64. CUDA would silently"),
            (0, np.zeros(1000, ">f4"), TypeError, "not of >f4"),
            (0, np.zeros(2000, "f4")[::2], TypeError, "not C-contiguous"),
            (0, np.zeros((20, 50), "f4").T, TypeError, "not C-contiguous"),
            (0, [1.0], TypeError, "NumPy array, not list"),
            (0, 0, TypeError, "for an address"),
            (2, np.frombuffer(bytes(4000), "f4"), TypeError, "read-only"),
            (3, 1000.0, TypeError, "takes an int"),
            (3, np.zeros(1, "i4"), TypeError, "takes an int"),
            (3, 2**31, OverflowError, "2,147,483,648 does not fit `int n`"),
            (3, -(2**100), OverflowError, "does not fit"),
        ],
    )
    def test_a_wrong_one(self, position, value, error, words):
        arguments = [*operands(), 1000]
        arguments[position] = value
        with pytest.raises(error, match=words):
            guarded_add()[4, 256](*arguments)

    def test_a_wrong_count(self):
        with pytest.raises(TypeError, match=r"float \*c, int n\) takes 4 arguments, not 3"):
            guarded_add()[4, 256](*operands())

    def test_overlap(self):
        a, b, _ = operands()
        with pytest.raises(TypeError, match="a and c overlap"):
            guarded_add()[4, 256](a[:-1], b, a[1:], 999)

    def test_two_maps_of_one_file(self, tmp_path):
        path = tmp_path / "numbers"
        np.arange(8, dtype="f4").tofile(path)
        whole, tail = np.memmap(path, "f4"), np.memmap(path, "f4", offset=8)
        with pytest.raises(TypeError, match=r"a and c overlap, since both map .*numbers"):
            guarded_add()[1, 4](np.asarray(whole[4:]), np.ones(4, "f4"), tail[:4], 4)
        # The inputs may overlap, and the output may lie beside them.
        assert guarded_add()[1, 2](whole[2:4], tail[:2], tail[2:4], 2).ok
        assert guarded_add()[1, 1](np.memmap(path, "f4", "r"), whole, whole, 1).ok
        assert whole.tolist() == [0, 1, 2, 3, 4, 6, 6, 7]

    def test_read_only_empty_and_unaligned_arrays(self):
        a, _, c = operands()
        b = np.frombuffer(b"x" + a.tobytes(), "f4", offset=1)
        assert guarded_add()[4, 256](a, b, c, np.int64(1000)).ok
        np.testing.assert_array_equal(c, a + a)
        assert guarded_add()[1, 1](*operands(0), 0).ok
        assert not guarded_add()[1, 1](*operands(0), 1).ok

    @pytest.mark.parametrize(
        ("kind", "dtype"),
        [
            ("float4", "f4"),
            ("float2", "c8"),
            ("uchar4", "u1"),
            ("longlong2", "i8"),
            ("void", "f8"),
            ("half2", "f2"),
            ("bool", "?"),
        ],
    )
    def test_what_a_pointer_takes(self, kind, dtype):
        c = np.zeros(4, dtype)
        Kernel(f"#include <cuda_fp16.h>\n__global__ void f({kind} *c) {{ *(char *)c = 1; }}")[1, 1](
            c
        )
        assert c.tobytes()[:2] == b"\1\0"

    def test_scalars(self):
        kinds = (
            "bool",
            "char",
            "ushort",
            "long long",
            "size_t",
            "float",
            "double",
            "half",
            "nv_bfloat16",
        )
        values = True, -5, 65535, -(2**40), 2**63, 3, 0.1, -1.5, 1 + 3 / 256
        declared = ", ".join(f"{kind} x{i}" for i, kind in enumerate(kinds))
        body = "".join(f"c[{i}] = x{i};" for i in range(7)) + "c[7] = float(x7); c[8] = float(x8);"
        source = f"#include <cuda_bf16.h>\n__global__ void f(double *c, {declared}) {{ {body} }}"
        every, c = Kernel(source), np.zeros(9)
        every[1, 1](c, *values)
        assert c.tolist() == [*values[:-1], 1 + 4 / 256]
        for position, value in (2, -1), (5, 1e39), (0, 2):
            with pytest.raises(OverflowError):
                every[1, 1](c, *values[:position], value, *values[position + 1 :])

    def test_a_device_variable_lasts_between_launches(self):
        counter = Kernel("__device__ int n = 5; __global__ void next(int *c) { *c = ++n; }")
        c = np.zeros(1, "i4")
        first = counter[1, 1](c)
        counter[1, 1](c)
        assert (c[0], first.thread(0, 0)[-1].value) == (7, 6)


class TestLaunches:
    def test_a_grid_may_be_an_array(self):
        assert guarded_add()[np.array([4, 1]), 256](*operands(), 1000).grid == (4, 1, 1)

    def test_arguments_go_by_position(self):
        with pytest.raises(TypeError, match="by position, so not n="):
            guarded_add()[4, 256](*operands(), n=1000)

    @pytest.mark.parametrize(
        ("configuration", "words"),
        [
            ((0, 256), "no blocks"),
            ((-1, 256), "no blocks"),
            ((1, 0), "no threads"),
            ((1, (32, 33)), "1,056 threads.*more blocks"),
            ((4, 2048), "more blocks"),
            ((256, 1172), "swap the two if you meant <<<1172, 256>>>"),
            (((16, 16), (63, 63)), r"swap the two if you meant <<<\(63, 63\), \(16, 16\)>>>"),
            ((1, (1, 1, 65)), "blockDim.z is 65"),
            (((1, 65536), 1), "gridDim.y is 65,536"),
            ((2**64 + 1, 1), "gridDim.x is 18,446,744,073,709,551,617"),
            ((1, 1, 49153), "49,153 bytes of shared"),
            ((1, 1, -1), "negative"),
            ((2**31 - 1, 1024), "at most 134,217,727"),
        ],
    )
    def test_a_refused_launch(self, configuration, words):
        with pytest.raises(LaunchError, match=words):
            guarded_add()[configuration](*operands(), 1000)

    @pytest.mark.parametrize(
        "configuration", [4, (4,), (1000 / 256, 256), (1, "2"), ((1,) * 4, 1), (1, 1, 1.0)]
    )
    def test_a_malformed_launch(self, configuration):
        with pytest.raises(TypeError, match=r"grid|block|shared"):
            guarded_add()[configuration]

    def test_no_configuration(self):
        with pytest.raises(TypeError, match=r"add\[4, 256\]"):
            guarded_add()(*operands(), 1000)

    def test_the_kernels_own_limits(self):
        bounded = Kernel("__global__ void __launch_bounds__(64) f() {}")
        with pytest.raises(LaunchError, match="only 64 threads"):
            bounded[1, 65]()
        with pytest.raises(LaunchError, match="65,536 bytes of shared"):
            kernel("__shared__ volatile float s[1 << 14]; s[n] = 1;")[1, 1](*operands(), 0)
        with pytest.raises(LaunchError, match="local arrays"):
            kernel("volatile float v[1 << 20]; v[n] = 1;")[1, 1](*operands(), 0)

    def test_a_catalogue_gpus_registers(self):
        greedy = with_many_registers()
        for device in "T4", "RTX 3090 Ti", None:
            with pytest.raises(LaunchError, match="registers"):
                greedy[1, 1024](*operands(), 0, device=device)
        run = greedy[1, 1](*operands(), 0, device="T4")
        assert (run.simulated, run.seconds) == (True, None)
        assert "simulated with the limits of the Tesla T4" in repr(run)

    def test_no_gpu(self):
        code = """
            try:
                gpuadd.Kernel("__global__ void f() {}")[1, 1](device="cuda")
            except gpuadd.NoGPUError:
                print("refused")
            """
        if gpuadd.devices():
            pytest.skip("needs a machine with no GPU")
        assert run_python(code).stdout == "refused\n"


class TestThreads:
    def test_they_take_turns_with_a_device_variable(self):
        repeat = Kernel("""
            __device__ volatile int held;
            __global__ void repeat(int *sum, int value) {
                held = value;
                for (int i = 0; i < 200000; i++) *sum += held;
            }""")
        sums = np.zeros((4, 1), "i4")
        with ThreadPoolExecutor(4) as pool:
            assert all(pool.map(repeat[1, 1], sums, range(4)))
        assert sums.ravel().tolist() == [0, 200000, 400000, 600000]

    def test_they_keep_each_others_writes_to_one_array(self):
        slow = kernel("float x = 0; for (int j = 0; j < 500000; j++) x = x / 2 + n; c[n] = x;")
        a, b, c = operands(4)
        with ThreadPoolExecutor(4) as pool:
            assert all(pool.map(lambda n: slow[1, 1](a, b, c, n), range(4)))
        assert c.tolist() == [0, 2, 4, 6]

    def test_undoing_a_launch_keeps_another_threads_writes(self, monkeypatch):
        a, b, c = operands(4)

        def write_and_fail(launch):
            c[3] = 7
            raise KeyboardInterrupt

        monkeypatch.setattr("gpuadd._kernels.kernel.explain", write_and_fail)
        with pytest.raises(KeyboardInterrupt):
            guarded_add()[1, 2](a, b, c, 2)
        assert c.tolist() == [0, 0, 0, 7]

    def test_with_none_they_run_side_by_side(self, monkeypatch):
        show = Kernel("""
            __constant__ float scale;
            __global__ void show(float x) { assert(x < 2); printf("%f", sinf(x) * scale); }""")
        both, run = threading.Barrier(2, timeout=60), Simulation.run

        def run_together(*arguments, **keywords):
            both.wait()
            run(*arguments, **keywords)

        monkeypatch.setattr(Simulation, "run", run_together)
        with ThreadPoolExecutor(2) as pool:
            assert all(pool.map(show[1, 1], [0, 1]))

    def test_a_fork_does_not_wait_for_its_parents_launch(self):
        run_python("""
            import signal
            count = gpuadd.Kernel("__device__ int n; __global__ void count() { n++; }")
            with count._lock_variables():
                if not os.fork():
                    signal.alarm(60)
                    os._exit(not count[1, 1]().ok)
            assert os.wait()[1] == 0
        """)


class TestRun:
    def test_a_deep_copy_has_the_replay(self):
        run = guarded_add()[4, 256](*operands(), 1000)
        assert copy.deepcopy(run).writes("c").sum() == 1000

    def test_an_access_trace_knows_a_templates_type(self):
        source = """template <class T> __global__ void f(T *c) { __shared__ T s[2];
            s[threadIdx.x] = 1.5; __syncthreads(); c[threadIdx.x] = s[1 - threadIdx.x]; }"""
        trace = Kernel(source, "f<float>")[1, 2](np.zeros(2, "f4")).thread(0, 0)
        assert [access.value for access in trace] == [1.5] * 3

    def test_an_access_trace(self):
        a, b, c = operands()
        run = kernel(f"{INDEX}\nc[i] = a[i] + b[i];")[4, 256](a, b, c, 1000)
        expected = [
            (4, "read", "a", 258, a[258]),
            (4, "read", "b", 258, b[258]),
            (4, "write", "c", 258, c[258]),
        ]
        a[:] = 0  # the trace is of the launch as it was
        trace = run.thread(1, 2)
        assert sorted((x.line, x.access, x.array, x.index, x.value) for x in trace) == expected
        assert f"line 4: write c[258] = {c[258]!s}" in repr(trace)
        assert "c[1023] = 0.0  (out of bounds)" in repr(run.thread((3, 0, 0), (255,)))
        with pytest.raises(IndexError, match="no thread"):
            run.thread(4, 0)

    def test_an_access_trace_in_shared_memory_and_vectors(self):
        a, b, c = operands()
        body = (
            "__shared__ float4 s[2]; int t = threadIdx.x; "
            "s[t] = ((float4 *)a)[t]; __syncthreads(); atomicAdd(c, s[1 - t].y);"
        )
        trace = kernel(body)[1, 2](a, b, c, 0).thread(0, 1)
        assert [(x.array, x.index, x.value) for x in trace] == [
            *((name, i, a[i]) for name in "as" for i in range(4, 8)),
            *[("s", 1, a[1]), ("c", 0, a[5]), ("c", 0, a[5] + a[1])],
        ]

    def test_writes(self):
        a, b, c = (x.reshape(20, 50) for x in operands())
        run = guarded_add()[3, 256](a, b, c, 1000)
        for key in c, c.ravel(), "c", 2:
            assert run.writes(key).tolist() == (np.arange(1000) < 768).reshape(20, 50).tolist()
        assert not run.writes(a).any()
        for key in c.copy(), "n", 3:
            with pytest.raises(ValueError, match="which are: a, b, c"):
                run.writes(key)

    def test_one_mistake_in_three_arrays_is_one_paragraph(self):
        run = guarded_add()[4, 256](*operands(), 2000)
        assert [x.array for x in run.findings] == ["c", "a", "b"]
        for shown in repr(run), run._repr_html_():
            assert shown.count("past the end") == 1
            assert "The same goes for the reads of a and b." in " ".join(shown.split())
        a, b, c = operands()
        assert repr(guarded_add()[4, 256](a[:900], b, c, 2000)).count("past the end") == 2

    def test_stack_frames_come_from_the_assembler(self):
        source = """__device__ __noinline__ int pick(int i) { volatile int t[25]; return t[i] = 1; }
            extern "C" __global__ void f(int *c) { *c = pick(*c); }"""
        frames = Kernel(source)._function.frame_bytes(gpuadd.device_query("T4"))
        assert 100 <= frames["f"] + frames["_Z4picki"] <= 128

    def test_to_dict(self):
        fields = json.loads(json.dumps(guarded_add()[4, 256](*operands(), 1001).to_dict()))
        assert (fields["ok"], fields["simulated"], fields["seconds"]) == (False, True, None)
        assert (fields["findings"][0]["index"], fields["memory"][0]["sectors"]) == (1000, 125)

    def test_the_callers_floating_point_state_is_left_alone(self):
        a, b, c = operands()
        kernel("c[0] = __fadd_ru(a[0], 1e-30f) / (n - 1);")[1, 1](a, b, c, 1)
        assert (c[0], a[0] + np.float32(1e-30)) == (np.inf, a[0])
