"""Runs the notebooks on a GPU, and renews their outputs and the recordings in gpuadd/course."""

import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

import gpuadd

FOLDER = Path(__file__).resolve().parent
RECORDED = FOLDER.parent / "gpuadd" / "course" / "recorded"
WIDGET = "application/vnd.jupyter.widget-view+json"


def run(path: Path) -> nbformat.NotebookNode:
    print(path.relative_to(FOLDER), flush=True)
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, record_timing=False, coalesce_streams=True).execute(cwd=path.parent)
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        outputs = cell.get("outputs", [])
        # A progress bar leaves an empty display, and a widget is dead without its kernel.
        outputs[:] = [output for output in outputs if output.get("data") != {"text/plain": ""}]
        for output in outputs:
            if WIDGET in output.get("data", {}):
                output.data = {"text/plain": "Run the notebook to get the slider."}
    return notebook


if __name__ == "__main__":
    if gpuadd.device_query().kind != "cuda":
        sys.exit("Recording needs a GPU.")
    # Nothing is replaced until every notebook has run.
    with TemporaryDirectory() as recordings:
        os.environ["GPUADD_COURSE_RECORDS"] = recordings
        paths = sorted([*FOLDER.glob("*.ipynb"), *FOLDER.glob("solutions/*.ipynb")])
        notebooks = {path: run(path) for path in paths}
        shutil.rmtree(RECORDED)
        shutil.copytree(recordings, RECORDED, copy_function=shutil.copyfile)
    for path, notebook in notebooks.items():
        nbformat.write(notebook, path)
