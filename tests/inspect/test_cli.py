"""The gpuadd command."""

import json

import pytest
from support import SAVED, not_on_standin, run_python

import gpuadd
from gpuadd._cli.commands import main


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


def run_json(capsys, *arguments):
    assert main([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_query_as_json(capsys):
    assert [info["name"] for info in run_json(capsys, "query")] == [
        info.name for info in gpuadd.devices() or [gpuadd.device_query("cpu")]
    ]
    assert run_json(capsys, "query", "t4")[0]["multiprocessors"] == 40


@pytest.mark.parametrize(
    "shape", ["1000x1000", "1000,1000", "(1000, 1000)", "1e3X10^3", "1_000x10**3"]
)
def test_plan_as_json(capsys, shape):
    plan = run_json(capsys, "plan", shape, "--block=16x16", "--device=T4", "--locate=35,89")
    assert (plan["grid"], plan["idle_threads"]) == ([63, 63, 1], 16_064)
    assert (plan["location"]["flat"], plan["device"]["name"]) == (35_089, "Tesla T4")


def test_plan_prints_and_draws(capsys, tmp_path):
    path = tmp_path / "plan.svg"
    assert main(["plan", "1000000", "--block", "1024", "--device", "L4", "--svg", str(path)]) == 0
    assert "(977, 1, 1)" in capsys.readouterr().out
    assert "448 idle" in path.read_text()


@pytest.mark.parametrize("shape", ["1,024x3", "ten", "", "3x", "1.5", "1e999"])
def test_a_shape_that_cannot_be_read(capsys, shape):
    with pytest.raises(SystemExit, match="2"):
        main(["plan", shape])
    assert "is not like 1024" in capsys.readouterr().err


def test_a_comma_that_may_group_digits_is_refused(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["plan", "10,240"])
    assert "write 10240 for one axis, or 10x240 for several" in capsys.readouterr().err


@pytest.mark.parametrize(
    "arguments",
    ["--block 2048", "--dtype abacus", "--locate 9", "--svg /no/such/folder.svg", "--svg x.png"],
)
def test_a_plan_that_fails_is_one_line(capsys, arguments):
    assert main(["plan", "9", "--device", "T4", *arguments.split()]) == 1
    assert len(capsys.readouterr().err.splitlines()) == 1


@pytest.mark.parametrize(
    ("arguments", "quoted"),
    [
        ("9 --dtype f4,(", "'f4,('"),
        ("9 --dtype (99999999999999999999,)f4", "'(99999999999999999999,)f4'"),
        ("9 --dtype U3", "cannot add the dtype U3"),
        ("3 --locate=-2^2", "element -4 "),
        ("9 --locate 18446744073709551648", "element 18446744073709551648 "),
        ("18446744073709551648", "(18446744073709551648,)"),
    ],
)
def test_an_error_quotes_what_was_typed(capsys, arguments, quoted):
    assert main(["plan", "--device=T4", *arguments.split()]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert quoted in line


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_an_output_has_standard_output_to_itself(capfd, environment, name):
    assert main(["plan", "9", "--device=T4", "--svg", name]) == 0
    plan = gpuadd.plan(9, device="T4")
    assert capfd.readouterr() == (plan.draw().svg, f"{plan}\n")

    sweep = gpuadd.Sweep.load(SAVED[gpuadd.Sweep])
    environment.setattr(gpuadd, "sweep", lambda *_, **__: sweep)
    assert main(["sweep", "9", "--save", name]) == 0
    printed = capfd.readouterr()
    assert (json.loads(printed.out)["format"], printed.err) == ("gpuadd.Sweep", f"{sweep}\n")


def test_a_closed_standard_output_is_no_output(capsys, environment):
    environment.setattr("sys.__stdout__", None)
    with pytest.raises(SystemExit, match="2"):
        main(["plan", "9", "--svg", "-"])
    assert "standard output is closed" in capsys.readouterr().err


def test_sweep_as_json(gpu, capsys, tmp_path):
    path = tmp_path / "sweep.json"
    sweep = run_json(capsys, "sweep", "9x9", "--blocks", "32", "4x8", "--save", str(path))
    assert [row["block"] for row in sweep["rows"]] == [[32, 1, 1], [4, 8, 1]]
    assert sweep["best"]["seconds"] == gpuadd.Sweep.load(path).best.seconds
