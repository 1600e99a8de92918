"""Code that was written for CUDA 12 or earlier: it compiles, or the error says what to change."""

import subprocess

import pytest

import gpuadd
from gpuadd._toolchain.cuda_12 import advise_on_old_code, choose_cuda_12_flags
from gpuadd._toolchain.toolkit import find_toolkit

pytestmark = pytest.mark.programs

REMOVED = r"""
#include <cuda_profiler_api.h>
#include <stdio.h>
#if CUDART_VERSION >= 13000
cudaError_t cudaThreadExit() { return cudaErrorUnknown; }
static_assert(sizeof cudaDeviceProp().hostNumaMultinodeIpcSupported == 4, "");
#else
#define cudaThreadExit() cudaErrorUnknown
#endif
__global__ void fill(int *c) { *c = 7; }
int main() {
    cudaDeviceProp p;
    int *c, clockRate = 5;
    cudaGetDeviceProperties(&p, 0);
    cudaMallocManaged(&c, 4);
    cudaProfilerStart();
    int error = cudaMemAdvise(c, 4, cudaMemAdviseSetPreferredLocation, cudaCpuDeviceId);
    error |= cudaMemPrefetchAsync(c, 4, 0);
    fill<<<1, 1>>>(c);
    error |= cudaMemPrefetchAsync(c, 4, cudaCpuDeviceId, NULL);
    error |= cudaThreadSynchronize();
    printf("%d %d %d %d %d %d|", p.clockRate, p.memoryClockRate, p.computeMode, p.deviceOverlap,
           p.kernelExecTimeoutEnabled, p.singleToDoublePrecisionPerfRatio);
    printf("%d %d %d %d", error, *c, clockRate, cudaThreadExit());
    cudaFree(c);
}
"""
HOST_ONLY = """
#include <vector_types.h>
#include <cuda_runtime_api.h>
#include <cuda_runtime.h>
int main(void) {
    struct cudaDeviceProp p;
    cudaGetDeviceProperties(&p, 0);
    return p.clockRate + (int)cudaThreadSynchronize();
}
"""
SAMPLE = r"""#include <helper_cuda.h>
#include <helper_timer.h>
int main(int argc, const char **argv) {
    StopWatchInterface *timer;
    int *d;
    sdkCreateTimer(&timer);
    sdkStartTimer(&timer);
    findCudaDevice(argc, argv);
    checkCudaErrors(cudaMalloc(&d, getCmdLineArgumentInt(argc, argv, "size")));
    sdkStopTimer(&timer);
    printf("%d %d\n", sdkGetTimerValue(&timer) > 0, checkCmdLineFlag(argc, argv, "s"));
    checkCudaErrors(cudaMemset(d, 0, 41));
}
"""
GONE = """
texture<float, 1> image;
__global__ void cast(int *c) { *c = float_as_int(1.0f); }
int main() {
    cudaPointerAttributes attributes;
    cudaThreadSetLimit(cudaLimitStackSize, attributes.memoryType);
}
"""


def test_what_cuda_13_removed_works():
    run, gpu = gpuadd.run(REMOVED, device="T4"), gpuadd.device_query("T4")
    assert run.output == f"{gpu.clock_khz} {gpu.memory_clock_khz} 0 1 0 32|0 7 5 999"
    assert not [x for x in run.findings if x.kind != "compiler"]  # CUDA 12 warns of the old calls


def test_the_samples_headers_stand_in_unless_the_program_has_its_own(tmp_path):
    run = gpuadd.run(SAMPLE, ["--size=40"])
    assert run.output.startswith("1 0\nCUDA error at program.cu:12 code=1(cudaErrorInvalidValue)")
    assert [(x.kind, x.line, x.file) for x in run.findings if x.error] == [("copy", 12, None)]
    (tmp_path / "helper_timer.h").write_text("#error the course's own")
    with pytest.raises(gpuadd.CompileError, match="the course's own"):
        gpuadd.run(SAMPLE, options=[f"-I{tmp_path}"])


@pytest.mark.parametrize("language", ["c", "c++"])
def test_the_hosts_compiler_takes_the_flags(language, tmp_path):
    toolkit = find_toolkit()
    (source := tmp_path / "main.c").write_text(HOST_ONLY)
    flags = [*choose_cuda_12_flags(toolkit), "-x", language, "-c", "-o", tmp_path / "main.o"]
    flags.append("-Xcompiler=-Wall,-Wextra,-Werror,-Wno-deprecated-declarations")
    built = subprocess.run([toolkit.nvcc, *flags, source], capture_output=True, check=False)
    assert (built.returncode, built.stderr) == (0, b"")


def test_what_has_no_equivalent_is_named():
    with pytest.raises(gpuadd.CompileError) as raised:
        gpuadd.run(GONE)
    advice = str(raised.value).split("\n\n")[0]
    for words in "texture", "two underscores", "member `type`":
        assert words in advice


@pytest.mark.parametrize(
    ("log", "words"),
    [
        ("a.cu:1:10: fatal error: helper_math.h: No such file or directory", "cuda-samples"),
        ('a.cu(1): error: identifier "__shfl_down" is undefined', "__shfl_down_sync(mask"),
        ("a.c:4:5: error: too few arguments to function 'cudaMemPrefetchAsync'", "C must write"),
        ('a.cu(4): error: identifier "cudaThreadSetLimit" is undefined', "cudaDeviceSetLimit"),
    ],
)
def test_advice_is_given_once(log, words):
    assert advise_on_old_code(f"{log}\n{log}").count(words) == 1


def test_another_error_gets_no_advice():
    assert advise_on_old_code('a.cu(4): error: identifier "i" is undefined') == ""
