"""Each mistake that people make in main gets its finding, on the host's own line."""

import signal

import pytest

import gpuadd
from gpuadd._toolchain.toolkit import find_toolkit

pytestmark = pytest.mark.programs

PROGRAM = r"""#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
__global__ void add(const float *a, const float *b, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}
int main() {
    int n = 1000;
    size_t bytes = n * sizeof(float);
    float *h = (float *)calloc(bytes, 1), *d_a, *d_c;
    cudaMalloc(&d_a, bytes);
    cudaMalloc((void **)&d_c, bytes);
    cudaMemcpy(d_a, h, bytes, cudaMemcpyHostToDevice);
    add<<<4, 256>>>(d_a, d_a, d_c, n);
    cudaMemcpy(h, d_c, bytes, cudaMemcpyDeviceToHost);
    printf("%g\n", h[0]);
    cudaFree(d_a);
    cudaFree(d_c);
}
"""
SUM, ALLOCATE, COPY_IN, LAUNCH, COPY_BACK, PRINT, FREE = 6, 12, 14, 15, 16, 17, 18
IN = "cudaMemcpy(d_a, h, bytes, cudaMemcpyHostToDevice);"
SHOW = 'printf("%g\\n", h[0]);'


def run_with(*changes, **keywords):
    """Takes pairs of a text in the program, and what replaces it."""
    source = PROGRAM
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    return gpuadd.run(source, **keywords)


def errors(run):
    return [(finding.kind, finding.line) for finding in run.findings if finding.error]


def advice(run):
    return [(finding.kind, finding.line) for finding in run.findings if not finding.error]


def test_the_program_that_the_others_spoil_is_right():
    run = run_with()
    assert (run.ok, run.findings, run.output, run.exit_status) == (True, (), "0\n", 0)
    (launch,) = run.launches
    assert (launch.kernel, launch.grid, launch.block) == ("add", (4, 1, 1), (256, 1, 1))
    assert (launch.shared_bytes, launch.line, launch.refused) == (0, LAUNCH, False)


def test_hello_from_three_blocks():
    run = gpuadd.run(r"""
        #include <stdio.h>
        __global__ void hello() { printf("%d %d\n", blockIdx.x, threadIdx.x); }
        int main() { hello<<<3, 4>>>(); cudaDeviceSynchronize(); }""")
    lines = run.output.splitlines()
    blocks = [line[0] for line in lines[::4]]
    assert sorted(blocks) == ["0", "1", "2"]
    assert lines == [f"{block} {thread}" for block in blocks for thread in range(4)]


def test_a_kernels_output_is_lost_if_nothing_waits_for_it():
    run = gpuadd.run('__global__ void hi() { printf("hi\\n"); }\nint main() { hi<<<1, 2>>>(); }',
                     options=["-include", "stdio.h"])  # fmt: skip
    assert (run.output, errors(run), advice(run)) == ("", [], [("output", 2)])
    assert "2 lines" in run.findings[0].message


# Launches


def test_a_million_threads_in_one_block_fail_unseen():
    run = run_with("<<<4, 256>>>", "<<<1, 1000000>>>")
    assert errors(run) == [("launch", LAUNCH), ("unwritten", COPY_BACK)]
    assert advice(run) == [("unchecked", LAUNCH)]
    assert (run.exit_status, run.ok, run.launches[0].refused) == (0, False, True)
    assert "the limit is 1,024" in run.findings[0].message
    assert (run.findings[1].array, run.findings[1].elements) == ("d_c", 1000)


def test_a_program_that_asks_gets_its_toolkits_error():
    asks = 'printf("%d ", cudaDeviceSynchronize()); puts(cudaGetErrorName(cudaGetLastError()));'
    run = run_with("<<<4, 256>>>(d_a, d_a, d_c, n);", f"<<<0, 256>>>(0, 0, 0, n); {asks} return 3;")
    name = "InvalidValue" if find_toolkit().version >= 13 else "InvalidConfiguration"
    assert (run.output, run.exit_status) == (f"0 cudaError{name}\n", 3)
    assert (errors(run), advice(run)) == ([("launch", LAUNCH)], [])


def test_a_kernels_mistake_is_found_as_for_a_kernel():
    run = run_with("if (i < n) ", "")
    first = run.findings[0]
    assert (first.kind, first.line, first.launch) == ("out-of-bounds", SUM, "add<<<4, 256>>>")
    assert (first.array, first.argument, first.threads) == ("c", 2, 24)
    assert (first.block, first.thread, first.index) == ((3, 0, 0), (232, 0, 0), 1000)


def test_a_race_on_memory_that_was_read_first():
    run = run_with("c[i] = a[i] + b[i]", "c[i] = a[(i + 500) % n]", "d_a, d_c, n", "d_a, d_a, n")
    assert ("race", SUM) in errors(run)


def test_a_grid_that_is_rounded_down_is_advice_since_padding_looks_the_same():
    (finding,) = run_with("<<<4,", "<<<n / 256,").findings
    assert (finding.kind, finding.error, finding.line) == ("unwritten", False, COPY_BACK)
    assert (finding.elements, finding.index) == (232, 768)


@pytest.mark.parametrize(
    ("fault", "code"), [("assert(i < 9);", 710), ("*(short *)((char *)c + 37) = 0;", 716)]
)
def test_a_fault_fails_the_later_calls(fault, code):
    run = run_with(
        "if (i < n)", f"if (i == 9) {fault} if (i < n)", SHOW, "return cudaFree(0) - 700;"
    )
    assert (len(errors(run)), advice(run), run.exit_status) == (1, [], code - 700)


# Sizes


def test_elements_where_bytes_are_meant():
    run = run_with("bytes)", "n)", "bytes, cuda", "n, cuda")
    assert {kind for kind, _ in errors(run)} == {"out-of-bounds"}
    assert {(finding.index, finding.elements) for finding in run.findings} == {(250, 750)}
    assert "cudaMalloc on line 13 took 1,000 for a count of bytes" in run.findings[0].message


def test_elements_in_the_copies_alone():
    run = run_with("bytes, cuda", "n, cuda")
    assert (errors(run), advice(run)) == ([("uninitialized", SUM)], [("copy", COPY_BACK)])
    assert run.findings[0].index == 250
    assert all("in bytes" in finding.message for finding in run.findings)


def test_a_short_copy_of_an_array_that_is_later_passed_as_another_type():
    changes = "d_c, bytes, cuda", "d_c, n, cuda", SHOW, "idle<<<1, 1>>>(d_c);"
    run = run_with(*changes, "int main", "__global__ void idle(void *) {} int main")
    assert advice(run) == [("copy", COPY_BACK)]
    assert "1,000 bytes of d_c, which has 1,000 elements" in run.findings[0].message


def test_elements_in_cudamalloc_alone():
    first = run_with("&d_a, bytes", "&d_a, n").findings[0]
    assert (first.kind, first.line, first.array, first.access) == ("copy", COPY_IN, "d_a", "write")
    assert "needs 4,000 bytes" in first.message
    assert "has 1,000 from cudaMalloc on line 12" in first.message


@pytest.mark.parametrize("small", ["(float *)malloc(n)", "new float[n / 4]"])
def test_a_host_array_that_is_too_small(small):
    run = run_with("(float *)calloc(bytes, 1)", small)
    assert (errors(run), run.exit_status) == ([("copy", COPY_IN), ("copy", COPY_BACK)], 0)
    assert "the host allocated only 1,000" in run.findings[0].message


# Copies


def test_the_copy_in_is_forgotten():
    (finding,) = run_with(IN, "").findings
    assert (finding.kind, finding.line, finding.elements) == ("uninitialized", SUM, 1000)
    assert "cudaMalloc on line 12" in finding.message


def test_a_copy_on_the_device_carries_the_state_along():
    half = "cudaMemset(d_c, 0, bytes / 2); cudaMemcpy(d_a, d_c, bytes, cudaMemcpyDeviceToDevice);"
    (finding,) = run_with(IN, IN + half).findings
    assert (finding.kind, finding.index, finding.elements) == ("uninitialized", 500, 500)


@pytest.mark.parametrize(
    ("old", "new", "line", "said"),
    [
        ("(h, d_c, bytes", "(d_c, h, bytes", COPY_BACK, "The destination comes first"),
        ("cudaMemcpy(h,", "cudaFree(d_c); cudaMemcpy(h,", COPY_BACK, "cudaFree on line 16 freed"),
        ("(h, d_c, bytes", "((void *)0x7000000, d_c, bytes", COPY_BACK, "the host does not have"),
    ],
)
def test_a_wrong_copy(old, new, line, said):
    run = run_with(old, new)
    assert errors(run) == [("copy", line)]
    assert said in run.findings[0].message


def test_an_ampersand_before_a_symbol():
    copy = "cudaError_t error = cudaMemcpyToSymbol(&k, h, 4); return error;"
    run = run_with("__global__", "__constant__ float k; __global__", SHOW, copy)
    assert (errors(run), run.exit_status) == ([("copy", PRINT)], 13)


@pytest.mark.parametrize("guard", ["-fno-stack-protector", "-fstack-protector-strong"])
def test_an_ampersand_before_the_hosts_pointer(guard):
    changes = "cudaMemcpy(h, d_c, bytes", "cudaMemcpy(&h, d_c, 400", SHOW, "return 0;"
    run = run_with(*changes, options=[f"-Xcompiler={guard}"])
    assert errors(run) == [("crash", COPY_BACK)]


def test_the_size_of_a_pointer():
    run = run_with("(h, d_c, bytes", "(h, d_c, sizeof(h)")
    assert advice(run) == [("copy", COPY_BACK)]
    assert "sizeof(h) is the size of the pointer" in run.findings[0].message


def test_two_allocations_on_one_line_are_not_taken_for_each_other():
    run = run_with(
        "bytes);\n    cudaMalloc((", "bytes); cudaMalloc((", "add<<<", "//", "cudaFree", "//"
    )
    assert "of the memory from cudaMalloc on line 12, which no" in run.findings[0].message
    assert "8,000 bytes of 2 allocations" in run.findings[-1].message


# Pointers


def test_host_pointers_are_passed_to_the_kernel():
    run = run_with("(d_a, d_a, d_c, n)", "(h, d_a, h, n)")
    assert errors(run) == [("host-pointer", SUM)] * 2
    assert "host pointers for a and c" in run.findings[0].message
    assert [finding.argument for finding in run.findings[:2]] == [2, 0]
    assert advice(run) == [("unchecked", COPY_BACK)]
    assert "cudaErrorIllegalAddress" in run.findings[-1].message


@pytest.mark.parametrize("passed", ["d_rows", "rows"])
def test_row_pointers_that_point_to_the_host(passed):
    run = gpuadd.run(f"""__global__ void clear(float **m) {{ m[threadIdx.x][3] = 0; }}
        int main() {{
            static float h[2][4];
            float *rows[] = {{h[0], h[1]}}, **d_rows;
            cudaMalloc(&d_rows, sizeof rows);
            cudaMemcpy(d_rows, rows, sizeof rows, cudaMemcpyHostToDevice);
            clear<<<1, 2>>>({passed});
        }}""")
    assert (errors(run), run.findings[0].threads) == ([("host-pointer", 1)], 2)


def test_a_linked_list_on_the_host():
    run = gpuadd.run("""struct Node { Node *next; };
        __global__ void walk(Node *p, int n) { while (n--) p = p->next; p->next = 0; }
        int main() { walk<<<1, 1>>>(new Node{new Node{new Node}}, 2); }""")
    assert errors(run) == [("host-pointer", 2)]


def test_the_host_reads_device_memory():
    run = run_with(SHOW, 'printf("so far");\nprintf("%f", d_c[7]);')
    (finding,) = run.findings
    assert (finding.kind, finding.line) == ("device-pointer", PRINT + 1)
    assert (finding.array, finding.index) == ("d_c", 7)
    assert (run.output, run.exit_status) == ("so far", -signal.SIGSEGV)


def test_free_in_place_of_cudafree():
    run = run_with("cudaFree(d_a)", "free(d_a)")
    assert errors(run) == [("device-pointer", FREE)]
    assert "use cudaFree" in run.findings[0].message


def test_a_kernel_uses_freed_memory():
    run = run_with("add<<<", "cudaFree(d_a); add<<<")
    assert errors(run) == [("out-of-bounds", SUM)]
    assert "d_a, after cudaFree on line 15 freed it" in run.findings[0].message


# The host


@pytest.mark.parametrize(
    ("statement", "number", "said"),
    [
        ("h = 0; h[n] = 1;", signal.SIGSEGV, "null pointer"),
        ("assert(h[0] == 1);", signal.SIGABRT, "An assert failed"),
        ("volatile float big[n * 20000]; big[0] = 1;", signal.SIGSEGV, "overflowed its stack"),
    ],
)
def test_a_crash(statement, number, said, usual_stack):
    run = run_with(SHOW, statement)
    assert (errors(run), advice(run), run.exit_status) == ([("crash", PRINT)], [], -number)
    assert said in run.findings[0].message


def test_a_leak_and_an_unchecked_call_are_advice():
    run = run_with("cudaFree(d_a);", "cudaFree(h);\n if (\n cudaFree(h)) {}")
    assert (run.ok, advice(run)) == (
        True,
        [("free", FREE), ("free", FREE + 1), ("unchecked", FREE), ("leak", ALLOCATE)],
    )
    assert "4,000 bytes of d_a" in run.findings[-1].message


def test_a_failing_exit_status_is_not_ok():
    run = run_with(SHOW, "return 2;")
    assert (run.ok, bool(run), run.findings, run.exit_status) == (False, False, (), 2)
    assert repr(run) == "program.cu, simulated: no errors, but exit status 2"


def test_the_compilers_warnings_are_advice():
    assert advice(run_with("int n = 1000;", "int n = 1000, idle;")) == [("compiler", 9)]
