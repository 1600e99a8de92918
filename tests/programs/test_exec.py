"""gpuadd exec: a course's own Makefile, CMake project or script, and the programs it starts."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import gpuadd
from gpuadd._toolchain.command_line import CommandLine
from gpuadd._toolchain.toolkit import find_toolkit

# The kernel reads before its guard, which only the build with -G shows.
SAXPY = """#include "saxpy.h"
__global__ void saxpy(const float *x, float *y, int n) {
    int i = threadIdx.x;
    float term = FACTOR * x[i];
    if (i < n) y[i] += term;
}
void launch(const float *x, float *y, int n) { saxpy<<<1, 32>>>(x, y, n); }
"""
MAIN = r"""#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include "saxpy.h"
int main(int argc, char **argv) {
    int n = atoi(argv[1]);
    float *x, *y;
    cudaMallocManaged(&x, n * sizeof(float));
    cudaMallocManaged(&y, n * sizeof(float));
    if (scanf("%f", x) != 1) abort();
    launch(x, y, n);
    if (argc == 2) cudaDeviceSynchronize();
    printf("%s %g\n", argv[0], y[0]);
    cudaFree(x);
    cudaFree(y);
    return n == 64 ? 7 : 0;
}"""
MAKEFILE = """CUDA = /opt/absent/cuda-8.0
NVCC = $(CUDA)/bin/nvcc -ccbin g++-5 -gencode arch=compute_30,code=sm_30

lab: main.o saxpy.o linked.o
\tg++ -o $@ $^ -L$(CUDA)/lib64 -lcudart -lcublas -s
main.o: main.cpp
\t$(CXX) -O2 -I$(CUDA)/include -MD -c $< -o $@
saxpy.o: saxpy.cu
\t$(NVCC) -DFACTOR=2 -dc $<
linked.o: saxpy.o
\t$(NVCC) -dlink $< -o $@
test: lab
\techo 21 | ./lab 32
"""
CMAKE = """cmake_minimum_required(VERSION 3.18)
set(CMAKE_CUDA_ARCHITECTURES 35)
project(lab CXX CUDA)
find_package(CUDAToolkit REQUIRED)
add_library(saxpy SHARED saxpy.cu)
target_compile_definitions(saxpy PRIVATE FACTOR=2)
add_executable(lab main.cpp)
target_link_libraries(lab saxpy CUDA::cudart)
"""


class Lab:
    """A course's folder, with an odd name and files that were saved on Windows."""

    def __init__(self, parent):
        self.folder, self._cache = parent / "Zoë's lab 1", parent / "my cache"
        self.folder.mkdir()
        header = "void launch(const float *x, float *y, int n); // café\n"
        for name, text in {"saxpy.cu": SAXPY, "saxpy.h": header, "main.cpp": MAIN}.items():
            (self.folder / name).write_text(text, "utf-8-sig", newline="\r\n")
        (self.folder / "Makefile").write_text(MAKEFILE)
        (self.folder / "CMakeLists.txt").write_text(CMAKE)

    def exec(self, *words):
        package = str(Path(gpuadd.__file__).parents[1])
        return subprocess.run(
            [sys.executable, "-m", "gpuadd", "exec", *words],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": package, "XDG_CACHE_HOME": str(self._cache)},
            input="21",
            capture_output=True,
            text=True,
            check=False,
        )


def errors(done):
    return re.findall(r"^(.*): error: ", done.stderr, re.MULTILINE)


@pytest.mark.programs
def test_a_makefile_and_what_it_has_built(tmp_path):
    """It is one test, since each step needs the build."""
    lab = Lab(tmp_path)
    done = lab.exec("make", "-s", "test")
    assert (done.returncode, done.stdout) == (0, "./lab 42\n"), done.stderr
    assert done.stderr == "lab, simulated: no errors\n"
    assert "saxpy.h" in (lab.folder / "main.d").read_text()

    # An error shows, and sets the status, even if the script hides it and goes on.
    done = lab.exec("sh", "-c", "mkdir elsewhere; cd elsewhere; ../lab 31 early 2>&- || true")
    assert (done.returncode, errors(done)) == (1, ["saxpy.cu:4", "main.cpp:13"])

    # A program in the background is waited for, and one that is killed has not passed.
    killed = './lab 32 <>in & until test -s "$GPUADD_EXEC.$!"; do :; done; kill -9 $!'
    done = lab.exec("sh", "-c", f"mkfifo in; echo 1 | ./lab 31 & {killed}")
    assert (done.returncode, errors(done)) == (1, ["saxpy.cu:4"])
    assert "lab was killed before its check had ended" in done.stderr

    done = lab.exec("--device", "T4", "--profile", "./lab", "64")
    assert (done.returncode, errors(done)) == (7, [])
    assert re.search(r"simulated as the Tesla T4(?s:.*)Counters of saxpy", done.stderr)

    # The script sees the signal that ended the program.
    (lab.folder / "saxpy.cu").unlink()
    done = lab.exec("sh", "-c", "./lab 32 </dev/null; echo $?")
    assert (done.stdout, errors(done)) == (f"{128 + signal.SIGABRT}\n", ["main.cpp:10"])
    assert "saxpy.cu has been changed or removed" in done.stderr

    alone = subprocess.run(["./lab"], cwd=lab.folder, capture_output=True, text=True, check=False)
    assert (alone.returncode, alone.stderr.split(": ")[-1]) == (1, "gpuadd exec ./lab\n")


@pytest.mark.programs
@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
@pytest.mark.slow
def test_cmake_with_a_shared_library(tmp_path):
    lab = Lab(tmp_path)
    done = lab.exec("sh", "-c", "cmake -B build && cmake --build build && build/lab 31")
    assert (done.returncode, errors(done)) == (1, ["saxpy.cu:4"]), done.stderr
    assert done.stdout.endswith("build/lab 42\n")


@pytest.mark.programs
def test_what_cannot_be_checked_is_refused(tmp_path):
    lab = Lab(tmp_path)
    (lab.folder / "old.c").write_text("int cudaFree(void *); int main() { cudaFree(0); }")
    nvcc = find_toolkit().nvcc
    libraries = f"-L{nvcc.resolve().parents[1] / 'lib'}"
    subprocess.run([nvcc, "old.c", libraries, "-o", "old"], cwd=lab.folder, check=True)
    (lab.folder / "calls.cu").write_text(
        "__device__ int f(); __global__ void k(int *c) { *c = f(); }"
    )
    (lab.folder / "reads.cu").write_text("extern __device__ int x; __global__ void k() { x++; }")
    done = lab.exec("sh", "-c", "./old; nvcc -dc calls.cu; nvcc -rdc=true -c reads.cu; true")
    assert done.returncode == 1
    assert "old cannot be checked" in done.stderr
    assert re.findall(r"uses (\S+) from another file's device code", done.stderr) == ["f()", "x"]


@pytest.mark.programs
def test_a_program_with_no_cuda_is_left_alone(tmp_path):
    lab = Lab(tmp_path)
    (lab.folder / "tool.c").write_text("volatile int x = 3; int main() { return x; }")
    done = lab.exec("sh", "-c", "cc -MMD tool.c -otool && nvcc --version && ./tool")
    assert (done.returncode, done.stderr, "release" in done.stdout) == (3, "", True)
    assert subprocess.run([lab.folder / "tool"], check=False).returncode == 3
    assert (lab.folder / "tool.d").read_text().startswith("tool: tool.c")
    assert "cannot be the output" in lab.exec("cc", "tool.c", "-o", "tool.c").stderr
    (lab.folder / "test.sh").write_text("#!/bin/sh\n./tool\n", newline="\r\n")
    (lab.folder / "test.sh").chmod(0o755)
    assert "Windows line endings" in lab.exec("./test.sh").stderr


def test_a_command_line_is_taken_apart(tmp_path):
    (tmp_path / "more").write_text("'my b.cpp' -l cudart")
    words = ["-include", "x.c", "-arch", "sm_20", "a.cu", f"@{tmp_path}/more", "/l/libcufft.so.11"]
    command = CommandLine.read([*words, "-o", "out.c"])
    assert (command.sources, command.value("o")) == (["a.cu", "my b.cpp"], "out.c")
    assert [x.library for x in command if x.library] == ["cudart", "cufft"]
    assert command.options.without("arch|o").words == ["-include", "x.c", "-l", "cudart"]
