"""Each notebook runs from top to bottom: on the GPU if there is one, and else in the simulator."""

import os
import re
from pathlib import Path

import pytest
from support import ROOT, not_on_standin

import gpuadd

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

FOLDER = ROOT / "notebooks"
LESSONS = sorted(path.name for path in FOLDER.glob("*.ipynb"))
NOTEBOOKS = [*LESSONS, *(f"solutions/{x}" for x in LESSONS)]
each_notebook = pytest.mark.parametrize("name", NOTEBOOKS)
pytestmark = not_on_standin

PASSES = r"^check passes|: no errors(, \d+ pieces? of advice)?$"
FAILS = r"^check fails|: \d+ errors?|, but exit status"


def read(name):
    return nbformat.read(FOLDER / name, as_version=4)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def graded_cells(notebook):
    return [cell for cell in notebook.cells if "graded" in cell.metadata.get("tags", [])]


def text_of(cell):
    return "\n".join(x.get("text") or x.data["text/plain"] for x in cell.outputs)


def verdict(cell):
    """Whether the check, launch or program that a cell shows is right. None if it shows none."""
    passes, fails = (re.search(x, text_of(cell), re.MULTILINE) for x in (PASSES, FAILS))
    return bool(passes) if passes or fails else None


def assert_as_taught(notebook, name, label):
    # An error inside a widget would not stop the notebook.
    [saved] = notebook.metadata.get("widgets", {"": {"state": {}}}).values()
    holders = [*notebook.cells, *(widget["state"] for widget in saved["state"].values())]
    outputs = [output for holder in holders for output in holder.get("outputs", [])]
    assert [x for x in outputs if x["output_type"] == "error" or x.get("name") == "stderr"] == []
    assert outputs[0]["text"].startswith(label)
    assert {verdict(cell) for cell in graded_cells(notebook)} == {name.startswith("solutions/")}


@pytest.mark.programs
@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[] if "2-" in x else [pytest.mark.slow]) for x in NOTEBOOKS]
)
def test_it_runs_and_only_solved_exercises_pass(name, environment, tmp_path):
    places = [Path(gpuadd.__file__).parents[1], os.environ.get("PYTHONPATH", "")]
    environment.setenv("PYTHONPATH", os.pathsep.join(map(str, places)))
    notebook = read(name)
    nbclient.NotebookClient(notebook, timeout=300).execute(cwd=tmp_path)

    on_gpu = gpuadd.device_query().kind == "cuda"
    assert_as_taught(notebook, name, "Running on a real GPU" if on_gpu else "No GPU here")
    for cell, stored in zip(code_cells(notebook), code_cells(read(name)), strict=True):
        assert verdict(cell) == verdict(stored), cell.source
        text = text_of(cell)
        if re.search(r"measure\(gpuadd.(trace|profile)", cell.source):
            assert ("not measured here" in text) != on_gpu, text
        if re.search(r"^measure\(\s*gpuadd.check", cell.source, re.MULTILINE) and verdict(cell):
            assert re.search("^Estimated:|would take an estimated", text, re.MULTILINE), text
            assert ("Measured:" in text) == (on_gpu and "Estimated:" in text), text


@each_notebook
def test_it_is_stored_with_a_real_gpus_outputs(name):
    notebook = read(name)
    assert all(cell.execution_count for cell in code_cells(notebook))
    assert_as_taught(notebook, name, "Running on a real GPU")


@pytest.mark.parametrize("name", LESSONS)
def test_a_solution_is_graded_as_its_exercise_is(name):
    lesson, solutions = (
        [(cell.metadata.tags, cell.source) for cell in graded_cells(read(x))]
        for x in (name, f"solutions/{name}")
    )
    assert lesson == solutions
    number = name.split("-")[0]
    assert [tags for tags, _ in lesson] in [
        [["graded", f"exercise-{number}.{i + 1}"] for i in range(count)] for count in (2, 3)
    ]


def test_the_quoted_kernel_is_gpuadds_own():
    text = "\n".join(cell.source for cell in read("6-grid-stride-and-float4.ipynb").cells)
    [quoted] = re.findall(r"```cpp\n(.*?)```", text, re.DOTALL)
    assert quoted in (ROOT / "kernels" / "2_vectorized.cu").read_text()


@each_notebook
def test_its_links_lead_to_files(name):
    text = "\n".join(cell.source for cell in read(name).cells if cell.cell_type == "markdown")
    links = re.findall(r"\]\((\S+)\)", text)
    assert links
    assert [x for x in links if not ((FOLDER / name).parent / x).exists()] == []
