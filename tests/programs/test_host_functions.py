"""HostFunction: a launcher that is called with NumPy arrays, by itself and under check."""

import gc
import tempfile

import numpy as np
import pytest
from support import not_on_standin

import gpuadd
from gpuadd._host_functions.names import choose_function
from gpuadd._toolchain.source import Source
from gpuadd.records import Copy

pytestmark = pytest.mark.programs

# `how` chooses a mistake, so that one compilation serves for all of them.
SOURCE = r"""#include <cstdio>
#include <vector>
__global__ void add(const float *a, const float *b, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i] + b[i];
}
enum { RIGHT, OVERRUN, SHORT_GRID, TOUCH, EXIT, THROUGH_A_COPY, ON_THE_HOST };
static int blocks(int n, int how) { return how == SHORT_GRID ? 1 : (n + 255) / 256; }
extern "C" void solve(const float *A, const float *B, float *C, int N, char how, cudaStream_t s) {
    const size_t bytes = N * sizeof(float);
    float *sum = C;
    if (how >= THROUGH_A_COPY) cudaMalloc(&sum, bytes);
    add<<<blocks(N, how), 256, 0, s>>>(A, how == ON_THE_HOST ? A : B, sum, N + (how == OVERRUN));
    if (how == TOUCH) C[0] = 0;
    if (how == EXIT) exit(0);
    if (how == THROUGH_A_COPY) cudaMemcpy(C, sum, bytes, cudaMemcpyDeviceToDevice);
    if (how == ON_THE_HOST) {
        std::vector<float> x(N), y(N);
        cudaMemcpy(x.data(), A, bytes, cudaMemcpyDeviceToHost);
        cudaMemcpy(y.data(), B, bytes, cudaMemcpyDeviceToHost);
        for (int i = 0; i < N; i++) x[i] += y[i];
        cudaMemcpy(C, x.data(), bytes, cudaMemcpyHostToDevice);
    }
    if (sum != C) cudaFree(sum);
    printf("%d\n", N);
}
void from_host(const float *x, double *total, size_t n, size_t extra);
__global__ void add_up(const float *x, double *total, size_t n) {
    for (size_t i = threadIdx.x; i < n; i += blockDim.x) atomicAdd(total, x[i]);
}
void from_host(const float *x, double *total, size_t n, size_t extra) {
    float *d_x;
    double *d_total;
    cudaMalloc(&d_x, (n + extra) * sizeof(float));
    cudaMalloc(&d_total, sizeof(double));
    cudaMemcpy(d_x, x, (n + extra) * sizeof(float), cudaMemcpyHostToDevice);
    cudaMemset(d_total, 0, sizeof(double));
    add_up<<<1, 64>>>(d_x, d_total, n);
    cudaMemcpy(total, d_total, sizeof(double), cudaMemcpyDeviceToHost);
    cudaFree(d_x);
    cudaFree(d_total);
}
__device__ int count;
__global__ void keep(const int *x, int *kept, int *sums, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&sums[blockIdx.x], kept[i] = x[i]), atomicAdd(&count, x[i]);
}
void reduce(const int *x, int *out, int n, int how) {
    const int blocks = (n + 63) / 64;
    int *d, result = 0;
    cudaMalloc(&d, (n + blocks) * sizeof(int));
    cudaMemset(d, 0, (n + blocks) * sizeof(int));
    keep<<<blocks, 64>>>(x, d, d + n, n);
    std::vector<int> part(how == 1 ? blocks : n);
    if (how) cudaMemcpy(part.data(), how == 1 ? d + n : d, part.size() * 4, cudaMemcpyDefault);
    else cudaMemcpyFromSymbol(&result, count, sizeof(int));
    for (int value : part) result = how == 2 ? max(result, value) : result + value;
    cudaMemcpy(out, &result, sizeof(int), cudaMemcpyHostToDevice);
    cudaFree(d);
}
void lazy(const float *a, const float *b, float *c, int n, int threads, bool peeks) {
    float *d, peeked;
    cudaMalloc(&d, sizeof(float));
    if (threads) add<<<1, threads>>>(a, b, c, n);
    if (peeks) cudaMemcpy(&peeked, d, sizeof(float), cudaMemcpyDeviceToHost);
}
int main() { return 1; }
"""
RIGHT, OVERRUN, SHORT_GRID, TOUCH, EXIT, THROUGH_A_COPY, ON_THE_HOST = range(7)
SUM = {
    "inputs": lambda rng, shape: [rng.random(shape, np.float32)],
    "reference": lambda x: x.sum(dtype="f8"),
    "rtol": 1e-9,
    "shapes": [1, 300],
}


@pytest.fixture(scope="module")
def solve(tmp_path_factory):
    path = tmp_path_factory.mktemp("Zoë's $lab") / "my solution.cu"
    path.write_text(SOURCE, "utf-8-sig", newline="\r\n")
    return gpuadd.HostFunction(path)


@pytest.fixture(scope="module")
def from_host():
    return gpuadd.HostFunction(SOURCE, "from_host", pointers="host")


def operands():
    a, b = np.random.default_rng(0).random((2, 1000), np.float32)
    return a, b, np.zeros_like(a)


def test_a_call_changes_the_arrays(solve):
    a, b, c = operands()
    a.flags.writeable = False
    run = solve(a, b, c, 1000, RIGHT, None, profile=True)
    assert (repr(run), run.ok) == ("1000\nsolve, simulated: no errors", True)
    assert np.array_equal(c, a + b)
    assert run.launches[0].writes("c").tolist() == [1] * 1000
    assert repr(solve).startswith("<HostFunction solve(const float *A, const float *B, float *C,")

    assert solve(c, c, c, 1000, RIGHT, None).ok  # one array is one allocation
    assert np.array_equal(c, 2 * (a + b))


def test_the_copies_are_the_functions_own(solve):
    run = solve(*operands(), 1000, THROUGH_A_COPY, None)
    assert run.copies == (Copy("device", "device", 4000, line=16, stream=0),)


@pytest.mark.parametrize(
    ("how", "kind", "line", "words", "is_changed"),
    [
        (OVERRUN, "out-of-bounds", 5, "past the end of c", True),
        (SHORT_GRID, "unwritten", 13, "misses 744 elements of C", True),
        (TOUCH, "device-pointer", 14, "element 0 of C", False),
        (EXIT, "crash", None, "ends before solve gives its results", False),
    ],
)
def test_a_mistake(solve, how, kind, line, words, is_changed):
    a, b, c = operands()
    run = solve(a, b, c, 1000, how, None)
    assert (run.ok, run.findings[0].kind, run.findings[0].line) == (False, kind, line)
    assert words in run.findings[0].message
    assert c.any() == is_changed


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({0: np.ones(9)}, TypeError, r"`const float \*A` takes an array of float32"),
        ({4: 300}, OverflowError, "char how"),
        ({5: 1}, TypeError, "None for a null pointer or the default stream"),
    ],
)
def test_wrong_arguments(solve, given, error, message):
    with pytest.raises(error, match=message):
        solve(*(dict(enumerate([*operands(), 9, RIGHT, None])) | given).values())


def test_host_pointers(from_host):
    x, total = np.arange(100, dtype="f4"), np.zeros(1)
    assert (from_host(x, total, 100, 0).findings, total[0]) == ((), 4950)
    assert [(y.kind, y.line) for y in from_host(x, total, 100, 1).findings] == [("copy", 36)]


def check_add(solve, how, **keywords):
    return gpuadd.check(lambda a, b, c: solve(a, b, c, a.size, how, None), **keywords)


def test_check_grades_an_add(solve):
    report = check_add(solve, RIGHT, shapes=[1, 300])
    assert (report.ok, report.findings, report.counters.requests) == (True, (), 30)
    assert "shape (300,)" in str(report.estimate("T4"))
    assert "c after add" in report.draw().svg


@pytest.mark.parametrize("keywords", [{}, {"rtol": 1e-6}], ids=["add", "any kernel"])
@pytest.mark.parametrize(
    ("how", "kinds"),
    [
        (THROUGH_A_COPY, set()),
        (OVERRUN, {"out-of-bounds"}),
        (SHORT_GRID, {"unwritten"}),
        (EXIT, {"crash"}),
        (ON_THE_HOST, {"unwritten", "precomputed"}),
    ],
)
def test_check_asks_that_kernels_compute_the_result(solve, how, kinds, keywords):
    report = check_add(solve, how, shapes=[300], **keywords)
    found = {x.kind for x in report.findings if x.error}
    assert (report.ok, found <= kinds) == (not kinds, True), report


def test_check_blames_the_grid_only_if_that_is_too_small():
    lazy = gpuadd.HostFunction(SOURCE, "lazy")

    def errors(*how):
        report = gpuadd.check(lambda a, b, c: lazy(a, b, c, a.size, *how), shapes=[32])
        return [x.message for x in report.findings if x.error]

    (no_launch,), (refused,), (peeked,) = errors(0, False), errors(2000, False), errors(32, True)
    assert "launched no Kernel" in no_launch
    assert "CUDA refuses" in refused
    assert "which no kernel, copy or cudaMemset has written" in peeked
    assert "The grid has only 16 threads" in errors(16, False)[-1]


def test_a_launch_error_is_a_graders_own_rule(from_host):
    def launch(x, out):
        raise gpuadd.LaunchError(f"It makes {len(from_host(x, out, x.size, 0).copies)} copies.")

    assert repr(gpuadd.check(launch, **SUM)).splitlines()[1:] == ["  It makes 2 copies."]


def test_check_follows_copies_to_and_from_the_host(from_host):
    report = gpuadd.check(lambda x, out: from_host(x, out, x.size, 0), **SUM)
    assert (report.ok, report.counters.atomics) == (True, 300), report


def test_the_host_may_finish_a_reduction_but_not_do_it():
    reduce = gpuadd.HostFunction(SOURCE, "reduce")

    def check(how, reference):
        return gpuadd.check(
            lambda x, out: reduce(x, out, x.size, how),
            inputs=lambda rng, shape: [rng.integers(1, 10**6, shape, np.int32)],
            reference=lambda x: np.int32(reference(x)),
            shapes=[300],
        )

    assert check(0, np.sum).ok  # from a __device__ variable
    assert check(1, np.sum).ok  # from each block's sum
    assert [x.kind for x in check(2, np.max).findings if x.error] == ["precomputed"]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (SOURCE, "solve"),
        ("void Timer::stop() {}\nTEST(a, b) {}\nstatic std::vector<int> *go() noexcept {}", "go"),
        ('void a() {}\nextern "C" {\nvoid b() {}\n}\nvoid c() {}', "b"),
        ("int helper() { return 1; }\nfloat *go(int) { helper(); }\nint main() { go(1); }", "go"),
    ],
)
def test_the_function_is_found(text, name):
    assert choose_function(Source(text, None, ()).code) == name


@pytest.mark.parametrize(
    ("source", "keywords", "error", "message"),
    [
        ("__global__ void k() {}", {}, gpuadd.CompileError, "no host function.*gpuadd.Kernel"),
        ("void a() {} void b() {}", {}, gpuadd.CompileError, "from 'a', 'b', with name="),
        (
            "void a() {}",
            {"name": "b"},
            gpuadd.CompileError,
            "no single host function named 'b'.*'a'",
        ),
        ("void a() {\n x; }", {}, gpuadd.CompileError, r"\Aprogram.cu\(2\): error"),
        ("void a() {}", {"pointers": "managed"}, ValueError, "pointers is"),
    ],
)
def test_a_source_that_will_not_do(source, keywords, error, message, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(error, match=message):
        gpuadd.HostFunction(source, **keywords)
    gc.collect()
    assert not list(tmp_path.iterdir())


@not_on_standin
def test_on_the_gpu(gpu, solve, from_host):
    a, b, c = operands()
    run = solve(a, b, c, 1000, RIGHT, None, device="cuda")
    assert (run.ok, run.simulated, np.array_equal(c, a + b)) == (True, False, True)
    report = check_add(solve, RIGHT, shapes=[300], device="cuda")
    assert (report.ok, [x.kind for x in report.findings]) == (True, ["untimed"])
    assert gpuadd.check(lambda x, out: from_host(x, out, x.size, 0), **SUM, device="cuda").ok
