"""The gpuadd command."""

import pytest
from support import not_on_standin, run_python

import gpuadd
from gpuadd._cli import main


@not_on_standin
def test_the_demo_checks_and_times(device, capsys):
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out
    assert gpuadd.device_query().name in printed
    assert printed.count("matches NumPy") == 5
    assert ("(63, 63, 1)" in printed) == (device == "cuda")
    assert "16,777,216" in printed


def test_the_demo_fails_on_a_wrong_sum(environment, capsys):
    environment.setenv("GPUADD_DEVICE", "cpu")
    environment.setattr(gpuadd, "add", lambda a, b, **_: a - b)
    assert main(["demo"]) == 1
    assert "DIFFERS" in capsys.readouterr().out


def test_python_m_gpuadd_query(device):
    code = "import runpy; sys.argv[1:] = ['query']; runpy.run_module('gpuadd', run_name='__main__')"
    assert (gpuadd.devices() or [gpuadd.device_query()])[0].name in run_python(code).stdout


@pytest.mark.parametrize("setting", ["cuda:63", "abacus"])
def test_an_error_is_one_line(environment, capsys, setting):
    environment.setenv("GPUADD_DEVICE", setting)
    assert main(["demo"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("gpuadd: ")
