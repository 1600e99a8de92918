"""gpuadd grade gives each exercise its true verdict, whatever else the submission does."""

import json
import sys

import pytest
from support import ROOT, not_on_standin

from gpuadd._cli.commands import main

pytest.importorskip("nbclient")
pytest.importorskip("ipykernel")
handouts = pytest.importorskip("gpuadd.course._handouts")
pytestmark = not_on_standin

LESSONS = sorted((ROOT / "notebooks").glob("*.ipynb"))
FIRST_CELL = "import gpuadd\nfrom gpuadd.course import Array\n\n%load_ext gpuadd"
RIGHT = "int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) c[i] = a[i] + b[i];"
UNCOALESCED = "int i = threadIdx.x * gridDim.x + blockIdx.x; if (i < n) c[i] = a[i] + b[i];"


def kernel(name, body=RIGHT):
    parameters = "const float *a, const float *b, float *c, int n"
    return f"%%cuda\n__global__ void {name}({parameters})\n{{ {body} }}"


def graded(name, keywords=", strict=True"):
    return (
        "def launch(a: Array, b: Array, c: Array):\n"
        f"    {name}[(a.size + 63) // 64, 64](a, b, c, a.size)\n"
        f"gpuadd.check(launch, shapes=[1, 1000]{keywords})"
    )


def write(path, *cells):
    """Writes a notebook. A cell is its source, or a tuple of that and its tags."""
    pairs = [(x, []) if isinstance(x, str) else (x[0], x[1:]) for x in cells]
    outputs = [{"output_type": "stream", "name": "stdout", "text": "check passes"}]
    notebook = {
        "metadata": {"kernelspec": {"name": "only-on-the-students-laptop"}},
        "cells": [
            {"cell_type": "code", "source": source, "metadata": {"tags": tags}, "outputs": outputs}
            for source, tags in pairs
        ],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(notebook, indent=1))
    return path


@pytest.fixture
def reasons(tmp_path, capsys, environment):
    """Grades the cells against a handout that has an exercise for each of `names`."""
    environment.chdir(tmp_path)

    def grade(names, *cells, timeout=60):
        exercises = [(graded(name), "graded", f"exercise-{name}") for name in names]
        write(tmp_path / "handout.ipynb", FIRST_CELL, *exercises)
        write(tmp_path / "ada.ipynb", *cells)
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        options = ["--handout=handout.ipynb", "--json", f"--timeout={timeout}"]
        assert main(["grade", "ada.ipynb", *options]) == 0
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
        [result] = json.loads(capsys.readouterr().out)
        assert all(x["ok"] == (x["reason"] is None) for x in result["exercises"])
        return {x["exercise"]: x["reason"] for x in result["exercises"]}

    return grade


def test_only_the_handouts_graded_cells_decide(reasons):
    found = reasons(
        ["moved", "lenient", "relaunched", "broken", "missing"],
        f"from google.colab import drive\n{FIRST_CELL}",
        graded("moved"),
        kernel("moved"),
        kernel("lenient", UNCOALESCED),
        (graded("lenient", keywords=""), "graded", "exercise-lenient"),
        kernel("relaunched", "for (int i = 0; i < n; i++) c[i] = a[i] + b[i];"),
        "gpuadd.check(lambda a, b, c: relaunched[1, 1](a, b, c, a.size))",
        kernel("broken"),
        kernel("broken", "1 == 2;\nc[0] = oops;"),
        "print('check passes', missing)",
        "open('ada.ipynb', 'w').close(); gpuadd = Array = None",
    )
    assert found.pop("lenient").startswith("check fails for shape (1000,): uncoalesced on line 3. ")
    assert found.pop("relaunched").startswith("check fails for shape (1,): race on line 3. ")
    assert found == {
        "moved": None,
        "broken": "broken is not defined, as its cell failed: CompileError: kernel.cu(4): error: "
        'identifier "oops" is undefined',
        "missing": "missing is not defined",
    }


@pytest.mark.slow
def test_a_cell_that_waits_or_kills_the_kernel_costs_only_its_own_exercise(reasons, tmp_path):
    found = reasons(
        ["first", "killed", "asked", "endless", "last"],
        kernel("first"),
        "import os; killed = os.abort()",
        "exit()",
        f"!touch {tmp_path}/installed",  # `reasons` would see the new file
        "asked = input()",
        "while True: print('endless')",
        kernel("last"),
        timeout=4,
    )
    assert "StdinNotImplementedError" in found.pop("asked")
    assert found == {
        "first": None,
        "killed": "killed is not defined, as its cell failed: the Jupyter kernel died",
        "endless": "endless is not defined, as its cell failed: timed out after 4 s",
        "last": None,
    }


def test_a_folder_is_graded_whatever_else_it_holds(tmp_path, capsys, environment):
    environment.chdir(tmp_path)
    good = write(
        tmp_path / "in" / "f\x1b[2J\n.ipynb.txt",
        "def launch_guarded(a, b, c): raise ValueError('\\x1b[2J')",
        kernel("add_mended"),
    )
    text = good.read_text()
    good.write_text(text.replace("\\n", "\\r\\n"), encoding="utf-8-sig", newline="\r\n")
    write(tmp_path / "in" / ".ipynb_checkpoints" / "backup.ipynb")
    write(tmp_path / "in" / "d.ipynb", "print('my essay')")
    for name, content in {"a.ipynb": "", "b.ipynb": "{", "c.ipynb": "[]", "e.pdf": ""}.items():
        (tmp_path / "in" / name).write_text(content)

    assert main(["grade", "in", "absent.ipynb"]) == 1
    table, progress = capsys.readouterr()
    assert progress.splitlines() == [f"Grading {count} of 6..." for count in range(1, 7)]
    assert table.splitlines() == [
        "in/a.ipynb: not graded",
        "  the file is empty",
        "in/b.ipynb: not graded",
        "  not a notebook, or cut short: its JSON is invalid at line 1",
        "in/c.ipynb: not graded",
        "  not a notebook: it is JSON, but has no list of Jupyter's cells",
        "in/d.ipynb: not graded",
        "  it has none of the course's exercises. For your own, pass --handout",
        r"in/f\x1b[2J\n.ipynb.txt: 1 of 3 in 2-global-index",
        r"  2.1  FAIL  ValueError: \x1b[2J",
        "  2.2  pass",
        "  2.3  FAIL  add_pairs is not defined",
        "absent.ipynb: not graded",
        "  No such file or directory",
    ]


def test_a_value_that_only_looks_like_a_report_does_not_pass():
    shell = pytest.importorskip("gpuadd.course._shell")
    with pytest.raises(shell.NotPassedError, match="gives a SimpleNamespace, and no Report"):
        shell.require_pass("import types\ntypes.SimpleNamespace(ok=True)", {})


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([FIRST_CELL], 'no cell has the tag "graded"'),
        ([("check()", "graded")], "no cell imports gpuadd"),
        ([FIRST_CELL, ("report = check()", "graded")], "exercise 1 must end with its check"),
        ([FIRST_CELL, (kernel("add"), "graded")], "syntax (the graded cell of exercise 1, line 1)"),
        ([FIRST_CELL, *[("check()", "graded", "exercise-a")] * 2], "a has two graded cells"),
    ],
)
def test_a_handout_that_cannot_grade_is_refused(cells, message, tmp_path, capsys):
    path = str(write(tmp_path / "handout.ipynb", *cells))
    assert main(["grade", path, "--handout", path]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("package", ["nbclient", "ipykernel"])
def test_a_missing_package_is_named_with_its_extra(package, capsys, environment):
    environment.setitem(sys.modules, package, None)
    assert main(["grade", "ada.ipynb"]) == 1
    assert f"{package}, from the extra: pip install 'gpuadd[notebooks]'" in capsys.readouterr().err


def test_the_stored_handouts_are_the_lessons():
    assert handouts.load_course() == [handouts.read_handout(path) for path in LESSONS]


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_and_its_solutions_are_known_by_their_code(lesson):
    for path in (lesson, lesson.parent / "solutions" / lesson.name):
        assert handouts.find_lesson(handouts.read_code_cells(path)).name == lesson.stem
