"""The variables that %%cuda defines and removes, and what it shows beside a GPU's times."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
from learner import needs_nvrtc

import gpuadd
from gpuadd._programs import runner
from gpuadd._programs.build import Build

pytestmark = needs_nvrtc

FILL = "__global__ void fill(int *c) { *c = 1; }"
SOLVE = (
    FILL
    + """
namespace lab { void solve(int *c) {
    fill<<<1, 1>>>(c);
} }"""
)


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """A shell in which one cell has defined `fill`, and another `total`."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shell = pytest.importorskip("IPython").InteractiveShell()
    shell.run_line_magic("load_ext", "gpuadd")
    for name in "fill", "total":
        shell.run_cell_magic("cuda", "", FILL.replace("fill", name))
    return shell


@pytest.mark.parametrize(
    ("line", "cell"),
    [
        ("", FILL.replace("void", "int")),
        ("", FILL.replace("void", "")),
        ("", FILL.replace("__global__", "__global")),
        ("", FILL.replace("fill(", "fill ")),
        ("", FILL.replace("fill", "__launch_bounds__(64) fill").replace(";", "")),
        ("", FILL.replace(" ", "\N{ZERO WIDTH SPACE} ")),
        ("", "#define MAKE(f) __global__ void f() { x; }\nMAKE(fill)"),
        ("", f"/* {FILL}"),
        ("", f"{FILL}\0"),
        ("", f"{FILL} // as in total(c)\nx"),
        ("--timeout soon", FILL),
        ("--device T4", FILL),
        ("-arch=sm_90", FILL),
        ("--pointers host", FILL),
    ],
)
def test_a_cell_that_fails_takes_its_kernel_and_no_other(shell, line, cell):
    with pytest.raises(ValueError, match=r"\w"):
        shell.run_cell_magic("cuda", line, cell)
    assert ("fill" in shell.user_ns, "total" in shell.user_ns) == (False, True)


def test_a_whole_program_that_fails_takes_no_kernel(shell):
    with pytest.raises(ValueError, match="--pointers"):
        shell.run_cell_magic("cuda", "--pointers host", f"{FILL} int main() {{}}")
    assert "fill" in shell.user_ns


def test_a_kernel_that_becomes_a_template_loses_its_variable(shell):
    shell.run_cell_magic("cuda", "", f"template <class T> {FILL}")
    assert "fill" not in shell.user_ns


@pytest.mark.programs
def test_a_cell_defines_a_host_function_and_takes_it_if_it_fails(shell):
    kernel = shell.user_ns["fill"]
    shell.run_cell_magic("cuda", "--function lab::solve --pointers host", SOLVE)
    solve = shell.user_ns["solve"]
    finding = solve(np.zeros(1, "i")).findings[0]
    assert (finding.kind, finding.line) == ("host-pointer", 2)  # %%cuda is line 1

    for line, cell, message in [
        ("--function lab::solve", SOLVE.replace("solve(int *c)", "x"), r"\(3\): error"),
        ("--function lab::solve --pointers hots", SOLVE, "invalid choice: 'hots'"),
        ("--function lab::solve --device T4", SOLVE, "takes device= at each call"),
        ("--function", SOLVE, "expected one argument"),
    ]:
        shell.user_ns["solve"] = solve
        with pytest.raises(ValueError, match=message):
            shell.run_cell_magic("cuda", line, cell)
        assert ("solve" in shell.user_ns, shell.user_ns["fill"]) == (False, kernel)


@pytest.mark.programs
def test_a_gpus_times_come_after_their_estimates(shell, monkeypatch, capsys):
    """`echo` stands in for the GPU's executable."""
    gpu = dataclasses.replace(gpuadd.device_query("H100"), present=True, index=0)
    monkeypatch.setattr(runner, "find_gpu", lambda device: gpu)
    monkeypatch.setattr(Build, "for_gpu", lambda self, gpu: Path("/bin/echo"))
    cell = """#include <stdio.h>
        int main() {
            cudaEvent_t event;
            float ms;
            cudaEventCreate(&event), cudaEventRecord(event), cudaEventSynchronize(event);
            cudaEventElapsedTime(&ms, event, event);
            puts("a time");
        }"""
    run = shell.run_cell_magic("cuda", "--device cuda", cell)
    assert (run.simulated, run.output, run.findings) == (False, "\n", ())
    shown = " ".join(capsys.readouterr().out.split())
    assert "a time program.cu, simulated as" in shown
    assert "are estimates for the NVIDIA H100" in shown
