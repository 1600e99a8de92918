"""Mistakes in programs whose effect depends on the compiler, so that no one text is expected."""

import pytest
from learner.cases import CASES

import gpuadd
from gpuadd._toolchain.toolkit import find_toolkit

pytestmark = pytest.mark.programs


def run_with(old, new, **keywords):
    """Runs a right program with one part replaced, and returns the run and that part's line."""
    before, after = CASES["launches/no_mistake"].source.split(old)
    return gpuadd.run(before + new + after, **keywords), before.count("\n") + 1


def test_a_refused_launch_gives_its_toolkits_error():
    asks = 'printf("%d ", cudaDeviceSynchronize()); puts(cudaGetErrorName(cudaGetLastError()));'
    launch = f"<<<0, 256>>>(0, 0, 0, n); {asks} return 3;"
    run, line = run_with("<<<4, 256>>>(d_a, d_a, d_c, n);", launch)
    name = "InvalidValue" if find_toolkit().version >= 13 else "InvalidConfiguration"
    assert (run.output, run.exit_status) == (f"0 cudaError{name}\n", 3)
    assert [(x.kind, x.error, x.line) for x in run.findings] == [("launch", True, line)]


@pytest.mark.parametrize("guard", ["-fno-stack-protector", "-fstack-protector-strong"])
def test_a_copy_past_stack_memory_of_unknown_size(guard):
    run, line = run_with(
        "(h, d_c, bytes, cudaMemcpyDeviceToHost);",
        "(alloca(8), d_c, 400, cudaMemcpyDeviceToHost);\nreturn 0;",
        options=[f"-Xcompiler={guard}"],
    )
    assert [(x.kind, x.line) for x in run.findings if x.error] == [("crash", line)]


def test_host_arrays_are_measured_in_optimised_code():
    assert gpuadd.run(CASES["host/copies_that_fit"].path, options=["-O2"]).ok
    run = gpuadd.run(CASES["sizes/every_kind_of_host_array"].path, options=["-O2"])
    assert {"local", "table", "matrix", "in_the_same_place"} <= {x.array for x in run.findings}


@pytest.mark.parametrize("device", [None, "T4"])
def test_a_block_with_too_many_registers_is_refused_whether_or_not_a_gpu_is_named(device):
    run = gpuadd.run(
        """__global__ void rotate(float *c, int turns) {
            float held[96], *own = c + threadIdx.x;
            _Pragma("unroll") for (int i = 0; i < 96; i++) held[i] = own[1024 * i];
            while (turns--) _Pragma("unroll") for (int i = 0; i < 96; i++) held[i] *= held[95 - i];
            _Pragma("unroll") for (int i = 0; i < 96; i++) own[1024 * i] = held[i];
        }
        int main() {
            float *c;
            cudaMallocManaged(&c, 96 * 1024 * sizeof(float));
            rotate<<<1, 256>>>(c, 1);
            rotate<<<1, 1024>>>(c, 1);
            return cudaGetLastError() != cudaErrorLaunchOutOfResources || cudaFree(c);
        }""",
        device=device,
    )
    assert ([x.refused for x in run.launches], run.exit_status) == ([False, True], 0)
    assert [(x.kind, x.line, "registers" in x.message) for x in run.findings] == [
        ("launch", 11, True)
    ]
