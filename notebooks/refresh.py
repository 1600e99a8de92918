"""Renews what is made from the notebooks: their outputs, and the files in gpuadd/course.

The graded cells that `gpuadd grade` uses are always renewed. The outputs and the recordings need a
GPU.
"""

import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

import gpuadd
from gpuadd.course._handouts import save_course

FOLDER = Path(__file__).resolve().parent
COURSE = FOLDER.parent / "gpuadd" / "course"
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
    save_course(FOLDER.glob("*.ipynb"), COURSE / "handouts.json")
    if gpuadd.device_query().kind != "cuda":
        sys.exit("The graded cells are renewed. The outputs and the recordings need a GPU.")
    # Nothing is replaced until every notebook has run.
    with TemporaryDirectory() as recordings:
        os.environ["GPUADD_COURSE_RECORDS"] = recordings
        paths = sorted([*FOLDER.glob("*.ipynb"), *FOLDER.glob("solutions/*.ipynb")])
        notebooks = {path: run(path) for path in paths}
        shutil.rmtree(COURSE / "recorded")
        shutil.copytree(recordings, COURSE / "recorded", copy_function=shutil.copyfile)
    for path, notebook in notebooks.items():
        nbformat.write(notebook, path)
