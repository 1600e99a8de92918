"""Runs the notebooks on a GPU, and renews their outputs and the recorded results."""

import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

import gpuadd

FOLDER = Path(__file__).resolve().parent
WIDGET = "application/vnd.jupyter.widget-view+json"


def refresh(path: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, record_timing=False).execute(cwd=FOLDER)
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        outputs = cell.get("outputs", [])
        # A progress bar leaves an empty display, and a widget is dead without its kernel.
        outputs[:] = [output for output in outputs if output.get("data") != {"text/plain": ""}]
        for output in outputs:
            output.get("data", {}).pop("image/svg+xml", None)  # the HTML has the same picture
            if WIDGET in output.get("data", {}):
                output.data = {"text/plain": "Run the notebook to get the sliders."}
    nbformat.write(notebook, path)


if __name__ == "__main__":
    if gpuadd.device_query().kind != "cuda":
        sys.exit("Recording needs a GPU.")
    os.environ["GPUADD_COURSE_RECORDS"] = "1"
    for recording in FOLDER.glob("recorded/*"):
        recording.unlink()
    for notebook in sorted(FOLDER.glob("*.ipynb")):
        print(notebook.name, flush=True)
        refresh(notebook)
