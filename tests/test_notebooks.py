"""Each notebook runs from top to bottom: on the GPU if there is one, and else on recordings."""

import os
import shutil
from pathlib import Path

import pytest
from support import not_on_standin

import gpuadd

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

FOLDER = Path(__file__).parents[1] / "notebooks"
pytestmark = [
    not_on_standin,
    pytest.mark.parametrize("name", sorted(path.name for path in FOLDER.glob("*.ipynb"))),
]


def outputs_of(notebook):
    """With those inside widgets, where an error would not stop the notebook."""
    [saved] = notebook.metadata.get("widgets", {"": {"state": {}}}).values()
    holders = [*notebook.cells, *(widget["state"] for widget in saved["state"].values())]
    return [output for holder in holders for output in holder.get("outputs", [])]


def assert_clean(notebook, label):
    outputs = outputs_of(notebook)
    assert [x for x in outputs if x["output_type"] == "error" or x.get("name") == "stderr"] == []
    assert outputs[0]["text"].startswith(label)


def test_it_runs(name, environment, tmp_path):
    shutil.copytree(FOLDER, tmp_path, dirs_exist_ok=True)
    environment.delenv("PYTHONSAFEPATH", raising=False)
    places = [Path(gpuadd.__file__).parents[1], os.environ.get("PYTHONPATH", "")]
    environment.setenv("PYTHONPATH", os.pathsep.join(map(str, places)))
    notebook = nbformat.read(FOLDER / name, as_version=4)
    nbclient.NotebookClient(notebook, timeout=300).execute(cwd=tmp_path)
    on_gpu = gpuadd.device_query().kind == "cuda"
    assert_clean(notebook, "Running on a real GPU" if on_gpu else "No GPU here")


def test_it_is_stored_with_a_real_gpus_outputs(name):
    notebook = nbformat.read(FOLDER / name, as_version=4)
    assert all(cell.outputs for cell in notebook.cells if cell.cell_type == "code")
    assert_clean(notebook, "Running on a real GPU")
