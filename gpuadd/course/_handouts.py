"""Handouts, which are notebooks as the teacher gave them out, and which one a submission is for."""

import ast
import builtins
import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from IPython.core.inputtransformer2 import TransformerManager

# The handouts of the course's own lessons, since an installed gpuadd has no notebooks.
_COURSE = Path(__file__).with_name("handouts.json")


class Cell(NamedTuple):
    source: str
    tags: list[str]


class Handout(NamedTuple):
    """All that grading needs of a notebook."""

    name: str
    imports: str  # those of the first cell that imports gpuadd
    graded_cells: dict[str, str]  # each one's source, by the number of its exercise

    def learners_names(self) -> set[str]:
        """The names that the graded cells use and do not define: kernels and launch functions."""
        used, defined = set(), {*dir(builtins), *re.findall(r"\w+", self.imports)}
        for node in ast.walk(ast.parse("\n".join(self.graded_cells.values()))):
            match node:
                case ast.Name(name, ast.Load()):
                    used.add(name)
                case ast.Name(name) | ast.arg(name) | ast.FunctionDef(name):
                    defined.add(name)
        return used - defined


def read_code_cells(path: Path) -> list[Cell]:
    if not (content := path.read_bytes()).strip():
        raise ValueError("the file is empty")
    try:
        return [
            Cell("".join(x["source"]), list(x.get("metadata", {}).get("tags", [])))
            for x in json.loads(content)["cells"]
            if x["cell_type"] == "code"
        ]
    except ValueError as error:  # also for bytes that are no text, which have no line
        where = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise ValueError(f"not a notebook, or cut short: its JSON is invalid{where}") from None
    except (AttributeError, KeyError, TypeError):
        raise ValueError("not a notebook: it is JSON, but has no list of Jupyter's cells") from None


def _read_imports(cells: list[Cell]) -> str:
    for cell in cells:
        if re.search(r"^(import|from) .*\bgpuadd\b", cell.source, re.MULTILINE):
            python = TransformerManager().transform_cell(cell.source)  # which has no magics
            imports = (x for x in ast.parse(python).body if type(x) in (ast.Import, ast.ImportFrom))
            return "\n".join(map(ast.unparse, imports))
    raise ValueError("no cell imports gpuadd")


def _read_graded_cells(cells: list[Cell]) -> dict[str, str]:
    graded = {}
    for count, cell in enumerate((x for x in cells if "graded" in x.tags), 1):
        numbers = [x.removeprefix("exercise-") for x in cell.tags if x.startswith("exercise-")]
        number = numbers[0] if numbers else str(count)
        if number in graded:
            raise ValueError(f"exercise {number} has two graded cells")
        statements = ast.parse(cell.source, f"the graded cell of exercise {number}").body
        if not statements or not isinstance(statements[-1], ast.Expr):
            raise ValueError(f"the graded cell of exercise {number} must end with its check")
        graded[number] = cell.source
    if not graded:
        raise ValueError('no cell has the tag "graded"')
    return graded


def read_handout(path: Path) -> Handout:
    try:
        cells = read_code_cells(path)
        return Handout(path.stem, _read_imports(cells), _read_graded_cells(cells))
    except (SyntaxError, ValueError) as error:
        raise ValueError(f"{path} cannot be the handout: {error}") from None


def save_course(lessons: Iterable[Path], file: Path) -> None:
    """Writes the file that `load_course` reads. Call it whenever a lesson has changed."""
    handouts = [read_handout(path)._asdict() for path in sorted(lessons)]
    file.write_text(json.dumps(handouts, indent=1) + "\n")


def load_course() -> list[Handout]:
    return [Handout(**fields) for fields in json.loads(_COURSE.read_bytes())]


def find_lesson(cells: list[Cell]) -> Handout:
    """Returns the lesson of which the cells have the most kernels and launch functions.

    Nothing else is sure to last, since course sites rename files and Colab rewrites metadata.
    """
    words = {word for cell in cells for word in re.findall(r"\w+", cell.source)}
    counted = [(len(lesson.learners_names() & words), lesson) for lesson in load_course()]
    most = max(count for count, _ in counted)
    best = [lesson for count, lesson in counted if count == most]
    if not most:
        raise ValueError("it has none of the course's exercises. For your own, pass --handout")
    if len(best) > 1:
        names = " and ".join(lesson.name for lesson in best)
        raise ValueError(f"it has exercises of {names}. Choose one with --handout")
    return best[0]
