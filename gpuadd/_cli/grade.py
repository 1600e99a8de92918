"""gpuadd grade: finds the submitted notebooks, and prints each exercise's verdict."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import gpuadd
from gpuadd._display.text import printable
from gpuadd.course import _handouts, _submissions


def _find_notebooks(path: Path) -> list[Path]:
    """Returns the path, or a folder's notebooks but for hidden ones, such as Jupyter's backups."""
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if ".ipynb" in file.name.lower()  # a download may end in .ipynb.txt
        and file.is_file()
        and not any(x.startswith(".") for x in file.relative_to(path).parts)
    ]
    if not found:
        raise ValueError(f"the folder {path} has no .ipynb file")
    return found


def _grade(path: Path, handout: _handouts.Handout | None, timeout: int) -> dict[str, Any]:
    try:
        cells = _handouts.read_code_cells(path)
        handout = handout or _handouts.find_lesson(cells)
        reasons = _submissions.grade(cells, handout, timeout)
    except (OSError, RuntimeError, ValueError) as error:  # RuntimeError: Jupyter did not start
        why = getattr(error, "strerror", None) or str(error)
        return {"path": str(path), "handout": None, "exercises": [], "error": why}
    exercises = [{"exercise": x, "ok": not why, "reason": why} for x, why in reasons.items()]
    return {"path": str(path), "handout": handout.name, "exercises": exercises, "error": None}


def _as_table(result: dict[str, Any]) -> str:
    exercises = result["exercises"]
    if result["error"]:
        lines = [f"{result['path']}: not graded", f"  {result['error']}"]
    else:
        passed = sum(x["ok"] for x in exercises)
        lines = [f"{result['path']}: {passed} of {len(exercises)} in {result['handout']}"]
        width = max(len(x["exercise"]) for x in exercises)
        for x in exercises:
            verdict = "pass" if x["ok"] else f"FAIL  {x['reason']}"
            lines.append(f"  {x['exercise']:<{width}}  {verdict}")
    # A newline in a file's name could otherwise forge a row.
    return "\n".join(printable(line).replace("\n", r"\n") for line in lines)


def grade_command(options: argparse.Namespace) -> int:
    """Returns 1 if some file could not be graded. An exercise that fails is no such failure."""
    if options.timeout < 1:
        raise ValueError(f"--timeout must be at least 1 second, not {options.timeout}")
    handout = _handouts.read_handout(options.handout) if options.handout else None
    paths = list(dict.fromkeys(x for path in options.notebooks for x in _find_notebooks(path)))
    # With no compiler this raises, which is better than failing every exercise.
    gpuadd.Kernel("__global__ void nothing() {}")
    results = []
    for count, path in enumerate(paths, 1):
        print(f"Grading {count} of {len(paths)}...", file=sys.stderr, flush=True)
        results.append(_grade(path, handout, options.timeout))
        if not options.json:
            print(_as_table(results[-1]), flush=True)
    if options.json:
        print(json.dumps(results, indent=2))
    return int(any(result["error"] for result in results))
