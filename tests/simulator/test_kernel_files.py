"""Kernel on a course's own files, which have host code and C++'s headers beside their kernels."""

import numpy as np
import pytest
from learner import needs_nvrtc

from gpuadd import CompileError, Kernel
from gpuadd._toolchain import toolkit

pytestmark = needs_nvrtc

FILL = "__global__ void fill(int *c) { c[threadIdx.x] = 7; }\n"
LAUNCHER = "void solve(int *c) { fill<<<1, 2>>>(c); }\n"

LAB = """#include <algorithm>
#include "put.cuh"
struct Line { float slope; int shift; };  // déjà vu
__constant__ int scale;
namespace {
template <class T> __global__ void fill(T *c, Line line) {
    put(c + threadIdx.x, T(line.slope * scale + line.shift + __CUDA_ARCH__));
}
}
int main() {
    int never_set, unused;
    fill<float><<<1, never_set + 1>>>(nullptr, {});
}"""


@pytest.mark.programs
class TestWithNvcc:
    def test_a_whole_program_as_windows_saves_it(self, tmp_path):
        folder = tmp_path / "TP 1: l'été, $HOME"
        folder.mkdir()
        header = "template <class T> __device__ void put(T *p, T x) {\n    *p = x;\n}"
        (folder / "put.cuh").write_text(header, "utf-8-sig", newline="\r\n")
        (folder / "mon lab.cu").write_text(LAB, "cp1252", newline="\r\n")
        fill, c = Kernel(folder / "mon lab.cu", "fill<int>"), np.zeros(2, "i4")
        fill.variables["scale"] = 4
        line = np.array((2.5, 1), [("slope", "f4"), ("shift", "i4")])
        (found,) = fill[1, 3](c, line).findings
        assert repr(fill) == "<Kernel fill<int>(int *c, Line line)>"
        assert (c.tolist(), found.file, found.line) == ([761, 761], "put.cuh", 2)

    def test_the_one_kernel_is_found_and_assembled(self):
        fill = Kernel(f'extern "C" {FILL}{LAUNCHER}')
        assert (repr(fill), fill.registers("T4") < 32) == ("<Kernel fill(int *c)>", True)

    def test_a_mistake_in_the_kernel(self, tmp_path):
        path = tmp_path / "lab.cu"
        path.write_text(f"#include <cstdio>\n{FILL.replace('7', 'j')}{LAUNCHER}")
        with pytest.raises(CompileError, match=r'^lab.cu\(2\): error: identifier "j" is') as raised:
            Kernel(path)
        assert str(raised.value).endswith('1 error detected in the compilation of "lab.cu".')

    def test_host_code_that_does_not_compile_is_left_out(self):
        source = f"""#include "../solve.h"
            namespace lab {{ struct Image {{ cv::Mat pixels; }};
            {FILL} }}
            void load(lab::Image &image) {{ lab::fill<<<grid, 2>>>(image.pixels); }}"""
        c = np.zeros(2, "i4")
        run = Kernel(source, options=["-G"])[1, 2](c)
        header, host = run.findings
        assert (run.ok, c.tolist(), header.line, host.line) == (True, [7, 7], 1, 2)
        assert "../solve.h was not found" in header.fact
        assert "host code is left out" in host.fact

    @pytest.mark.parametrize(
        ("source", "words"),
        [
            ('#include "sizes.h"\n' + FILL.replace("7", "TILE"), r"(?s)sizes.h: No such.*\"TILE\""),
            (
                '#include "sizes.h"\n#ifndef TILE\n#define TILE 8\n#endif\n' + FILL,
                r"(?s)sizes.h: No such.*may set TILE",
            ),
            (
                "struct S { flaot x; };\n" + FILL.replace("7", "S().x") + LAUNCHER,
                '"flaot" is undef',
            ),
            # Without the first overload, the kernel would call the second.
            (
                "__device__ int f(int) { return j; } __device__ int f(...) { return 1; }\n"
                + FILL.replace("7", "f(7)")
                + LAUNCHER,
                r'kernel.cu\(1\): error: identifier "j"',
            ),
        ],
    )
    def test_what_the_kernel_needs_is_not(self, source, words):
        with pytest.raises(CompileError, match=words):
            Kernel(source)

    def test_a_wrong_name(self):
        with pytest.raises(CompileError, match=r"named 'full'.*from 'fill'$"):
            Kernel(FILL + LAUNCHER, "full")


def test_without_nvcc_the_error_names_the_extra(monkeypatch):
    monkeypatch.setattr(toolkit, "on_machine", list)
    monkeypatch.setattr(toolkit, "from_pypi", list)
    for source in FILL + LAUNCHER, f"#include <vector>\n{FILL}":
        with pytest.raises(CompileError, match=r"pip install 'gpuadd\[programs\]'$"):
            Kernel(source)
    with pytest.raises(CompileError, match=r'(?s)"j" is undefined.*of "kernel.cu".$'):
        Kernel(f"#include <stdio.h>\n{FILL.replace('7', 'j')}")
    with pytest.raises(CompileError, match="Mark a kernel __global__"):
        Kernel(FILL.replace("__global__", ""))


def test_a_pytorch_extension_is_refused():
    with pytest.raises(CompileError, match=r"torch/extension\.h.*PyTorch extensions"):
        Kernel(f"#include <torch/extension.h>\n{FILL}")


def test_another_kernels_warnings_are_not_this_ones():
    source = FILL + "__global__ void wrong(int *c) {\n    int i;\n    *c = i + 1;\n}"
    runs = [Kernel(source, name)[1, 1](np.zeros(1, "i4")) for name in ("fill", "wrong")]
    assert [[x.kind for x in run.findings] for run in runs] == [[], ["uninitialized"]]


def test_a_kernel_that_shares_its_name_with_a_template():
    source = FILL + "template <class T> __global__ void fill(T *c, T x) {}"
    assert Kernel(source, "fill")[1, 1](np.zeros(1, "i4")).ok
