"""The mistakes that people make in kernels, and the findings that each must get."""

import numpy as np
import pytest
from learner import INDEX, XY, guarded_add, kernel, needs_nvrtc
from learner.right import LOAD_TILE
from support import random_values

import gpuadd

pytestmark = needs_nvrtc

ADD = "c[i] = a[i] + b[i];"
MATRIX = "int rows, int columns"


def operands(shape=1000):
    return random_values(shape, "f4", 1), random_values(shape, "f4", 2), np.zeros(shape, "f4")


def launch(body, configuration=(4, 256), size=1000, **keywords):
    return kernel(body, **keywords)[configuration](*operands(size), size)


def only(run, kind, **fields):
    (found,) = (
        x
        for x in run.findings
        if x.kind == kind and all(getattr(x, name) == value for name, value in fields.items())
    )
    return found


def errors(run):
    return {x.kind for x in run.findings if x.error}


def unwritten(run):
    return (run.writes("c") == 0).sum()


class TestBounds:
    def test_no_guard(self):
        a, b, c = operands()
        run = kernel(f"{INDEX}\n{ADD}")[4, 256](a, b, c, 1000)
        np.testing.assert_array_equal(c, a + b)
        assert [(x.access, x.argument) for x in run.findings] == [
            ("write", 2),
            ("read", 0),
            ("read", 1),
        ]
        for x in run.findings:
            assert (x.kind, x.error, x.line, x.threads, x.elements) == (
                "out-of-bounds",
                True,
                4,
                24,
                24,
            )
            assert (x.block, x.thread, x.index) == ((3, 0, 0), (232, 0, 0), 1000)
        assert not run.ok
        assert repr(run).startswith(f"add<<<4, 256>>>, simulated: 3 errors\nline 4:  {ADD}\n")
        assert "needs a bounds check" in run.findings[0].message

    def test_less_or_equal(self):
        found = only(launch(f"{INDEX} if (i <= n) {ADD}"), "out-of-bounds", access="write")
        assert (found.threads, found.index) == (1, 1000)
        assert "< in place of <=" in found.message

    def test_no_guard_on_a_million(self):
        found = only(launch(INDEX + ADD, (977, 1024), 10**6), "out-of-bounds", access="write")
        assert (found.threads, found.block, found.thread) == (448, (976, 0, 0), (576, 0, 0))

    def test_no_guard_on_a_whole_number_of_blocks(self):
        assert launch(INDEX + ADD, (10, 1024), 10_240).findings == ()

    def test_no_guards_in_two_dimensions(self):
        a, b, c = operands((1000, 1000))
        add = kernel(f"{XY} int i = y * columns + x; {ADD}", more=MATRIX)
        run = add[(63, 63), (16, 16)](a, b, c, 1000, 1000)
        np.testing.assert_array_equal(c, a + b)
        assert only(run, "out-of-bounds", access="write").threads == 8072
        assert (
            "the column below 1,000 and the row below 1,000"
            in only(run, "out-of-bounds", access="write").message
        )
        assert only(run, "race").elements == (run.writes(c) == 2).sum() == 7992

    @pytest.mark.parametrize(
        "body",
        [
            f"for (int i = 4 * t; i < 4 * t + 4; i++) {ADD}",
            "((float4 *)c)[t] = ((const float4 *)a)[t];",
        ],
    )
    def test_four_elements_guarded_on_the_first(self, body):
        run = launch(f"int t = threadIdx.x; if (4 * t < n) {body}", (1, 256), 1001)
        found = only(run, "out-of-bounds", access="write")
        assert (found.elements, found.threads, found.index, unwritten(run)) == (3, 1, 1001, 0)

    def test_a_neighbour_gets_no_guess(self):
        run = launch(f"{INDEX} if (i < n) c[i] = a[i - 1] + b[i + 1];")
        before, after = (only(run, "out-of-bounds", argument=i) for i in (0, 1))
        assert (before.index, after.index) == (-1, 1000)
        assert "before the start of a" in before.message
        assert after.message.endswith("at b[1000].")

    def test_the_size_in_bytes(self):
        run = guarded_add()[16, 256](*operands(), 4000)
        assert "n is 4,000, which is the array's size in bytes" in run.findings[0].message

    def test_the_read_gives_zero_and_the_write_is_dropped(self):
        whole = np.full(3000, 7, "f4")
        a, b, c = whole.reshape(3, -1)
        kernel(f"{INDEX} if (i < n) {{ c[i] = a[i + n]; c[i - n] = 1; }}")[4, 256](a, b, c, 1000)
        assert whole.tolist() == [7] * 2000 + [0] * 1000

    @pytest.mark.parametrize("bits", range(10, 62, 2))
    def test_an_overrun_never_lands_in_a_neighbour(self, bits):
        far = kernel("c[0] = a[1L << n] + b[-(1L << n)] + b[1L << n];")
        run = far[1, 1](*operands(), bits)
        assert errors(run) == {"out-of-bounds"}
        assert [x.out_of_bounds for x in run.thread(0, 0)] == [True, True, True, False]

    @pytest.mark.parametrize(
        ("before", "body", "array"),
        [
            (
                "",
                "__shared__ float s[8], u[8]; s[n % 8] = u[n % 8] = 1; c[0] = s[n] + u[n % 8];",
                "s",
            ),
            ("__constant__ float k[8], next[8];", "c[0] = k[n] + next[n % 8];", "k"),
            ("__device__ float d[8], next[8];", "c[0] = d[n] + next[n % 8];", "d"),
            (
                "",
                "float u[8] = {}, v[8] = {}, w[8] = {}; u[n % 7] = v[n % 5] = w[n % 3] = a[0]; "
                "c[0] = u[n] + v[n] + w[n];",
                "a local array",
            ),
        ],
    )
    def test_in_every_memory(self, before, body, array):
        add = kernel(body, before)
        assert add[1, 1](*operands(), 7).ok
        found = only(add[1, 1](*operands(), 8), "out-of-bounds")
        assert (found.array, found.argument, found.index, found.access) == (array, None, 8, "read")
        assert "has 8 elements" in found.message

    def test_dynamic_shared_memory_is_forgotten(self):
        run = launch("extern __shared__ float s[]; s[threadIdx.x] = 1;")
        assert "gives it 0 bytes" in only(run, "out-of-bounds").message

    def test_the_global_index_in_a_shared_array(self):
        run = launch(f"__shared__ volatile float s[256]; {INDEX} s[i] = 1;")
        assert "each block has its own" in only(run, "out-of-bounds").message

    def test_misaligned(self):
        run = launch(
            "int i = threadIdx.x; ((float4 *)c)[i] = ((const float4 *)(a + 1))[i];", (1, 40)
        )
        found = only(run, "misaligned")
        assert (found.argument, found.threads, found.index, errors(run)) == (
            0,
            40,
            1,
            {"misaligned"},
        )


class TestIndexes:
    def test_a_million_threads_in_one_block(self):
        with pytest.raises(gpuadd.LaunchError, match=r"1,000,000 threads, and the limit is 1,024"):
            launch(f"int i = threadIdx.x; {ADD}", (1, 10**6), 10**6)

    def test_the_grid_is_rounded_down(self):
        assert unwritten(guarded_add()[3, 256](*operands(), 1000)) == 232

    def test_plus_for_times(self):
        run = launch(f"int i = blockIdx.x + blockDim.x + threadIdx.x; if (i < n) {ADD}")
        found = only(run, "race")
        assert (unwritten(run), found.elements, found.threads) == (741, 257, 1022)
        assert (found.block, found.thread, found.index) == ((0, 0, 0), (1, 0, 0), 257)

    def test_rows_for_columns(self):
        add = kernel(f"{XY} int i = y * rows + x; if (x < columns && y < rows) {ADD}", more=MATRIX)
        run = add[(4, 2), (16, 16)](*operands((20, 50)), 20, 50)
        assert (unwritten(run), only(run, "race").elements) == (570, 390)
        assert add[(2, 2), (16, 16)](*operands((20, 20)), 20, 20).ok

    def test_every_thread_adds_everything(self):
        a, b, c = operands()
        run = kernel(f"for (int i = 0; i < n; i++) {ADD}")[2, 32](a, b, c, 1000)
        np.testing.assert_array_equal(c, a + b)
        assert (only(run, "race").elements, only(run, "race").threads) == (1000, 64)
        assert (run.writes(c) == 64).all()

    def test_a_2d_kernel_on_a_1d_grid(self):
        add = kernel(
            f"{XY} int i = y * columns + x; if (x < columns && y < rows) {ADD}", more=MATRIX
        )
        assert unwritten(add[100, 10](*operands((20, 50)), 20, 50)) == 950

    def test_an_index_that_is_never_set(self):
        run = launch(f"int i;\nif (i < n) {ADD}")
        found = only(run, "compiler")
        assert (found.error, found.line) == (False, 4)
        assert '"i" is used before its value is set' in found.message


class TestRaces:
    def test_a_tile_with_no_barrier(self):
        run = launch(f"{LOAD_TILE} if (i < n) c[i] = s[255 - t];")
        (found,) = run.findings
        assert (found.kind, found.error, found.line, found.array) == ("race", True, 5, "s")
        assert (found.block, found.thread, found.index) == ((0, 0, 0), (0, 0, 0), 255)
        assert "on line 4" in found.message
        assert "__syncthreads()" in found.message

    def test_a_sum_with_no_atomic(self):
        (found,) = launch(f"{INDEX} if (i < n) *c += a[i];").findings
        assert (found.kind, found.elements, found.threads) == ("race", 1, 1000)
        assert "atomicAdd" in found.message

    @pytest.mark.parametrize(
        "body",
        [
            f"{INDEX} if (i < n) c[0] = 1;",
            f"{INDEX} if (i + 1 < n) c[i] = c[i + 1];",
            f"{INDEX} if (i < n) c[i] = 1; __syncthreads(); if (i == 0) c[0] = c[n - 1];",
            f"{INDEX} if (i < n) c[i] = c[n - 1] + 1;",
            f"{INDEX} if (i == 999) *c = 0; atomicAdd(c, 1);",
            f"{INDEX} if (i == 0) *c = 0; if (i < 32) atomicAdd(c, 1);",
            f"{INDEX} if (i == 0) *(char *)c = 1; if (i == 700) *c = 2;",
            f"{LOAD_TILE} __syncthreads(); float v = s[255 - t]; s[t] = v + 1;",
            f"{LOAD_TILE} c[i % n] = ((volatile float *)s)[t ^ 1];",
            f"{LOAD_TILE} __syncwarp(); if (i < n) c[i] = s[t ^ 32];",
            f"{LOAD_TILE} __syncwarp(t & 16 ? 0xffff0000 : 0xffff); if (i < n) c[i] = s[t ^ 16];",
            f"{LOAD_TILE} int u = __shfl_xor_sync(~0u, t, 1); if (i < n) c[i] = s[u];",
            f"{LOAD_TILE} __threadfence(); if (i < n) c[i] = s[t ^ 32];",
            f"{LOAD_TILE} __syncthreads(); float v = s[0]; __syncwarp(); "
            "if (t == 0) s[0] = v + 1; if (i < n) c[i] = v;",
        ],
    )
    def test_it_is_a_race(self, body):
        assert errors(launch(body)) == {"race"}

    @pytest.mark.parametrize(
        ("body", "before"),
        [
            (f"{INDEX} if (i < n && a[i] > *c) atomicExch(c, a[i]);", ""),
            (
                "if (threadIdx.x) return; c[1 + blockIdx.x] = 1; __threadfence();\n"
                "if (atomicAdd(&done, 1) == 3) c[0] = c[1] + c[2] + c[3] + c[4];",
                "__device__ int done;",
            ),
        ],
    )
    def test_it_is_only_advice(self, body, before):
        run = launch(body, before=before)
        assert run.ok
        assert not only(run, "race").error

    def test_a_hand_over_with_no_fence(self):
        body = (
            "if (threadIdx.x) return; c[1 + blockIdx.x] = 1;\n"
            "if (atomicAdd(&done, 1) == 3) c[0] = c[1] + c[2];"
        )
        assert errors(launch(body, before="__device__ int done;")) == {"race"}

    def test_an_input_that_is_written_only_at_the_end(self):
        a, b, c = operands()
        body = f"{INDEX} if (i < n) c[i] += a[0]; __syncthreads(); if (i == 0) *(float *)a = -1;"
        first = a[0]
        run = kernel(body)[4, 256](a, b, c, 1000)
        assert only(run, "race").argument == 0
        assert set(c) <= {first, -1}

    def test_one_array_passed_twice(self):
        a, b, _ = operands()
        assert guarded_add()[4, 256](a, b, a, 1000).ok
        assert errors(
            kernel(f"{INDEX} if (i < n) c[i] = a[n - 1 - i];")[4, 256](a, b, a, 1000)
        ) == {"race"}

    def test_threads_that_write_by_turns_count_once(self):
        run = launch(
            "for (int k = 0; k < n; k++) { atomicAdd(c, 1); __syncthreads(); }", (3, 70), 5
        )
        assert run.writes("c").tolist() == [210, 0, 0, 0, 0]

    def test_unwritten_shared_memory(self):
        body = (
            "__shared__ float s[256]; int t = threadIdx.x; "
            "if (t < 200 || blockIdx.x != 2) s[t] = 1; __syncthreads();"
        )
        found = only(launch(f"{body} if (t == 0) c[blockIdx.x] = s[n % 256];"), "uninitialized")
        assert (found.threads, found.block, found.index) == (1, (2, 0, 0), 232)

    def test_shared_counters_that_nothing_zeroed(self):
        assert errors(launch("__shared__ int k; c[atomicAdd(&k, 1) % 2];")) == {"uninitialized"}


class TestBarriers:
    def test_one_in_a_branch(self):
        run = launch(
            f"{INDEX}\nif (threadIdx.x < 100) __syncthreads();\nif (i < n) {ADD}\n__syncthreads();"
        )
        (found,) = run.findings
        assert (found.kind, found.line, found.threads) == ("barrier", 4, 400)
        assert "on line 6" in found.message

    def test_one_in_a_loop_that_some_leave_early(self):
        body = f"{INDEX} for (; i < n; i += 256) {{ {ADD} __syncthreads(); }}\n__syncthreads();"
        assert errors(launch(body, (1, 256))) == {"barrier"}

    def test_a_shuffle_that_half_of_its_mask_skips(self):
        body = (
            "float v = a[threadIdx.x];\nif (threadIdx.x < 16) v = __shfl_down_sync(~0u, v, 1);\n"
            "__syncthreads(); c[threadIdx.x] = v;"
        )
        found = only(launch(body, (1, 32)), "barrier")
        assert (found.line, found.threads) == (4, 16)

    def test_a_mask_without_the_caller(self):
        found = only(launch("__syncwarp(0xffff);", (1, 32)), "barrier")
        assert (found.threads, found.thread) == (16, (16, 0, 0))


class TestAdvice:
    def test_a_thread_to_each_row(self):
        rows = launch(
            f"for (int i = 64 * threadIdx.x; i < 64 * threadIdx.x + 64; i++) {ADD}", (1, 64), 4096
        )
        columns = launch(f"for (int i = threadIdx.x; i < n; i += 64) {ADD}", (1, 64), 4096)
        assert rows.ok
        assert [(x.kind, x.argument) for x in rows.findings] == [
            ("uncoalesced", i) for i in (2, 0, 1)
        ]
        assert "32 sectors" in rows.findings[0].message
        assert columns.findings == ()
        for run, sectors in (rows, 32), (columns, 4):
            assert [(x.line, x.argument, x.access) for x in run.memory] == [
                (3, 0, "read"),
                (3, 1, "read"),
                (3, 2, "write"),
            ]
            assert {(x.requests, x.sectors, x.bytes) for x in run.memory} == {
                (128, 128 * sectors, 16384)
            }

    def test_one_address_for_a_warp_is_fine(self):
        assert launch(f"{INDEX} if (i < n) c[i] = a[i] + b[0];").findings == ()
        assert guarded_add()[1, 32](*operands(3), 3).findings == ()

    @pytest.mark.parametrize(
        ("kind", "width", "ways"),
        [
            ("float", 32, 32),
            ("float", 34, 2),
            ("float", 33, 1),
            ("double", 33, 1),
            ("double", 32, 16),
        ],
    )
    def test_a_tile_read_down_its_columns(self, kind, width, ways):
        body = f"""__shared__ {kind} s[32][{width}]; int x = threadIdx.x, y = threadIdx.y;
            s[y][x] = a[y * 32 + x]; __syncthreads();
            c[y * 32 + x] = s[x][y];"""
        run = launch(body, (1, (32, 32)), 1024)
        assert run.ok
        assert [(x.kind, x.line, f"{ways}-way" in x.message) for x in run.findings] == [
            ("bank-conflict", 5, True)
        ] * (ways > 1)

    def test_atomics_on_one_address_take_turns_and_are_not_called_uncoalesced(self):
        run = launch("atomicAdd(c + threadIdx.x % 2, 1);", (1, 32))
        assert ([(x.requests, x.sectors) for x in run.memory], run.findings) == ([(1, 16)], ())

    def test_a_warp_reconverges_after_a_loop(self):
        body = (
            f"{INDEX} float sum = 0; for (int k = 0; k < i % 32; "
            "k++) { if (b[k] > 59) break; sum += b[k + i % 3]; }\nc[i] = sum;"
        )
        (written,) = (x for x in launch(body, size=1024).memory if x.access == "write")
        assert (written.requests, written.sectors) == (32, 128)


@pytest.mark.parametrize(
    ("body", "n", "words"),
    [
        (
            f"{INDEX} if (i < n) c[i] = a[i - 1] + a[i + 1];",
            1000,
            "2 threads read beyond both ends",
        ),
        (f"{INDEX} if (i < n) {ADD}", 2000, "n is 2,000, which is more than that"),
        (f"{INDEX} c[i] = n;", 4000, "the kernel needs a bounds check"),
        (f"{INDEX} if (!i) *c = 0; __syncthreads();\natomicAdd(c, 1);", 1, "No barrier joins"),
        (f"{INDEX} if (i < n - 1) c[i] = c[i + 1];", 1000, "cannot join two blocks"),
    ],
)
def test_the_cause_that_is_named_fits_the_evidence(body, n, words):
    assert words in kernel(body)[4, 256](*operands(), n).findings[0].message


class TestReadsThatTheCompilerAdds:
    XYZ = """__shared__ float4 p[32]; int t = threadIdx.x; p[t].x = a[t]; p[t].y = b[t]; %s
        __syncthreads(); c[t] = p[31 - t].x + p[31 - t].y + p[31 - t].z;"""

    def test_a_vectors_unused_value_is_not_read(self):
        assert launch(self.XYZ % "p[t].z = 1;", (1, 32)).ok
        assert only(launch(self.XYZ % "p[t].w = 1;", (1, 32)), "uninitialized").elements == 32

    def test_nor_does_it_race(self):
        body = """float4 *p = (float4 *)c; float sum = 0;
            for (int j = 0; j < n / 4; j++) sum += p[j].x + p[j].y + p[j].z;
            p[threadIdx.x].%s = sum;"""
        assert [errors(launch(body % x, (1, 32))) for x in "wz"] == [set(), {"race"}]

    def test_a_load_ahead_of_its_condition_gets_only_advice(self):
        body = """__shared__ float bias; if (n < 0 && !threadIdx.x) bias = *a; __syncthreads();
            float v = a[threadIdx.x]; %s v += bias; c[threadIdx.x] = v;"""
        assert [errors(launch(body % x, (1, 32))) for x in ("if (n < 0)", "")] == [
            set(),
            {"uninitialized"},
        ]


def test_lanes_that_share_two_addresses_are_not_called_uncoalesced():
    assert launch("c[threadIdx.x] = a[threadIdx.x / 16 * 100];", (1, 32)).findings == ()


def test_an_assert():
    found = only(launch(f"{INDEX}\nassert(i < n);\n{ADD}"), "assert")
    assert (found.line, found.threads, found.block, found.thread) == (4, 24, (3, 0, 0), (232, 0, 0))
    assert "assert(i < n)" in found.message


def test_a_trap():
    assert only(launch("if (threadIdx.x == 5) __trap();"), "assert").threads == 4


def test_printf_with_too_few_arguments():
    assert "printf" in only(launch('printf("%d %f %s", n);', (1, 1)), "out-of-bounds").message


def test_hello():
    hello = gpuadd.Kernel(
        r'__global__ void hello() { printf("%d %d\n", blockIdx.x, threadIdx.x); }'
    )
    output = hello[3, 4]().output
    lines = [tuple(map(int, line.split())) for line in output.splitlines()]
    blocks = [block for block, _ in lines[::4]]
    assert lines == [(block, thread) for block in blocks for thread in range(4)]
    assert blocks != sorted(blocks) == [0, 1, 2]
    assert hello[3, 4]().output == output


def test_a_finding_in_a_device_function_has_that_functions_line():
    before = "__device__ float at(const float *p, int i) { return p[i]; }"
    assert only(launch("c[0] = at(a, n);", (1, 1), before=before), "out-of-bounds").line == 1
    assert only(launch("\natomicAdd(c + n, 1);", (1, 1)), "out-of-bounds").line == 4
