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
def test_an_ampersand_before_the_hosts_pointer(guard):
    run, line = run_with(
        "(h, d_c, bytes, cudaMemcpyDeviceToHost);",
        "(&h, d_c, 400, cudaMemcpyDeviceToHost);\nreturn 0;",
        options=[f"-Xcompiler={guard}"],
    )
    assert [(x.kind, x.line) for x in run.findings if x.error] == [("crash", line)]
