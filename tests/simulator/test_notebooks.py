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
each_notebook = pytest.mark.parametrize("name", [*LESSONS, *(f"solutions/{x}" for x in LESSONS)])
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
@each_notebook
def test_it_runs_and_only_solved_exercises_pass(name, environment, tmp_path):
    places = [Path(gpuadd.__file__).parents[1], os.environ.get("PYTHONPATH", "")]
    environment.setenv("PYTHONPATH", os.pathsep.join(map(str, places)))
    notebook = read(name)
    nbclient.NotebookClient(notebook, timeout=300).execute(cwd=tmp_path)

    on_gpu = gpuadd.device_query().kind == "cuda"
    assert_as_taught(notebook, name, "Running on a real GPU" if on_gpu else "No GPU here")
    for cell, stored in zip(code_cells(notebook), code_cells(read(name)), strict=True):
        assert verdict(cell) == verdict(stored), cell.source
        if "measure(" in cell.source and verdict(cell) is not False:
            assert ("not measured here" in text_of(cell)) != on_gpu, text_of(cell)


@each_notebook
def test_it_is_stored_with_a_real_gpus_outputs(name):
    notebook = read(name)
    assert all(cell.outputs for cell in code_cells(notebook))
    assert_as_taught(notebook, name, "Running on a real GPU")


@pytest.mark.parametrize("name", LESSONS)
def test_a_solution_is_graded_as_its_exercise_is(name):
    def graders(notebook):
        cells = (cell for cell in graded_cells(notebook) if not cell.source.startswith("%%cuda"))
        return [cell.source.splitlines()[-1] for cell in cells]

    lesson, solutions = read(name), read(f"solutions/{name}")
    assert len(graded_cells(lesson)) == len(graded_cells(solutions)) <= 3
    assert graders(lesson) == graders(solutions)
    assert sum("gpuadd.check" in line for line in graders(lesson)) >= 2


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
