"""The stand-in for libcudart: the device code that programs register, and their requests."""

import re
import subprocess

import pytest
from support import ROOT

import gpuadd
from gpuadd._programs import runtime
from gpuadd._toolchain.toolkit import find_toolkit

LIBRARY = """static __device__ int step = 40;
static __global__ void bump(int *c) { *c += step++; }
void bump_elsewhere(int *c) { bump<<<1, 1>>>(c); }
"""
MAIN = r"""#include <stdio.h>
static __device__ int step = 2;
static __global__ void bump(int *c) { *c += step++; }
void bump_elsewhere(int *c);
int main() {
    int *c;
    cudaMallocManaged(&c, 4);
    *c = 0;
    bump<<<1, 1>>>(c);
    bump_elsewhere(c);
    cudaDeviceSynchronize();
    printf("%d\n", *c);
    cudaFree(c);
}"""


def test_each_request_has_a_handler_and_each_handler_a_request():
    text = "".join(path.read_text() for path in ROOT.glob("gpuadd/_programs/cudart/*.c"))
    request = r'(?:(?:ASK|FORWARD)\(|(?:ASK_AS|REQUEST|FORWARD_INTO)\([^,]+,)\s*"(\w+)"'
    assert set(re.findall(request, text)) == set(runtime._HANDLERS)


@pytest.mark.programs
def test_each_source_file_has_its_own_kernels_and_variables(tmp_path):
    (tmp_path / "main.cu").write_text(MAIN)
    (tmp_path / "library.cu").write_text(LIBRARY)
    run = gpuadd.run([tmp_path / "main.cu", tmp_path / "library.cu"])
    assert (run.output, run.findings, len(run.launches)) == ("42\n", (), 2)


@pytest.mark.programs
def test_compressed_device_code_is_refused(tmp_path):
    (tmp_path / "library.cu").write_text(LIBRARY)
    flags = "-gencode=arch=compute_75,code=compute_75", "-Xfatbin=-compress-all"
    subprocess.run([find_toolkit().nvcc, "-c", "library.cu", *flags], cwd=tmp_path, check=True)
    with pytest.raises(NotImplementedError, match=r"is compressed.*gpuadd exec"):
        gpuadd.run(MAIN, options=[str(tmp_path / "library.o")])


@pytest.mark.programs
def test_an_optimised_extern_c_kernel_keeps_its_types_and_large_arguments():
    run = gpuadd.run(
        r"""#include <stdio.h>
        struct Table { char bytes[4000]; };
        extern "C" __global__ void pick(char i, Table table, double *c) {
            printf("%d\n", table.bytes[3999] + i);
            c[1] = 0;
        }
        int main() {
            Table table = {};
            table.bytes[3999] = 45;
            double *d;
            cudaMalloc(&d, 8);
            pick<<<1, 1>>>(-3, table, d);
            cudaFree(d);
        }""",
        options=["-O3"],
    )
    assert run.output == "42\n"
    assert [(x.array, x.argument, x.index) for x in run.findings] == [("c", 2, 1)]
