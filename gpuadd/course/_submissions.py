"""Runs a submitted notebook in a fresh Jupyter kernel, and then its handout's graded cells."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat.v4 import new_code_cell, new_notebook

from gpuadd._toolchain.source import Source
from gpuadd.course._handouts import Cell, Handout
from gpuadd.course._shell import NotPassedError

# An expression for the module _shell, which binds no name among the submission's own.
_SHELL = "__import__('importlib').import_module('gpuadd.course._shell')"
_LONGEST_REASON = 300  # characters


class _Client(NotebookClient):
    def process_message(self, msg: dict[str, Any], *arguments: Any) -> None:
        """Keeps no output. No verdict depends on it, and an endless loop's would fill memory."""
        if msg["msg_type"] == "status":
            super().process_message(msg, *arguments)

    def run(self, source: str) -> str | None:
        """Runs a cell. Returns the first line of its error, or None if it has none."""
        try:
            self.execute_cell(new_code_cell(source), 0)
        except CellExecutionError as error:
            is_ours = error.ename in (NotPassedError.__name__, CellTimeoutError.__name__)
            text = error.evalue if is_ours else f"{error.ename}: {error.evalue}"
            # A compiler's warnings may come before its first error.
            text = re.sub(r"(?s)(?<=^CompileError: ).*?([^\n]*\berror: )", r"\1", text, count=1)
            return text.splitlines()[0][:_LONGEST_REASON].rstrip(": ")
        return None


@contextmanager
def _fresh_kernel(imports: str, timeout: int) -> Iterator[_Client]:
    """Starts a Jupyter kernel with this Python and this gpuadd, in a temporary folder."""
    client = _Client(
        new_notebook(cells=[new_code_cell()]),
        shutdown_kernel="immediate",
        # A cell that takes too long is interrupted. If it still goes on, CellTimeoutError follows.
        interrupt_on_timeout=True,
        error_on_timeout={"ename": CellTimeoutError.__name__, "evalue": _timed_out(timeout)},
        raise_on_iopub_timeout=True,
    )
    client.log.disabled = True
    # With no folder to search, the only kernelspec is ipykernel's own, which is for this Python.
    client.create_kernel_manager().kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
    with TemporaryDirectory(prefix="gpuadd-", ignore_cleanup_errors=True) as folder:
        environment = os.environ | {"IPYTHONDIR": folder, "TMPDIR": folder}
        with client.setup_kernel(cwd=folder, env=environment, stdout=DEVNULL, stderr=DEVNULL):
            path = f"import sys; sys.path[:0] = {[os.path.abspath(x) for x in sys.path]}"
            if error := client.run(f"{path}\n{imports}\n{_SHELL}.prepare(get_ipython())"):
                raise ImportError(f"the handout's imports fail: {error}")
            client.timeout = timeout
            yield client


def _timed_out(timeout: int) -> str:
    return f"timed out after {timeout} s"


def _run_cells(sources: list[str], imports: str, timeout: int) -> list[str | None]:
    """Runs the cells in order, and returns each one's error.

    If a cell kills the kernel, or cannot be interrupted, all but that cell run again in a new one.
    """
    fatal: dict[int, str] = {}
    while True:
        errors: list[str | None] = []
        with _fresh_kernel(imports, timeout) as client:
            try:
                for index, source in enumerate(sources):
                    errors.append(fatal.get(index) or client.run(source))
                return errors
            except CellTimeoutError:
                fatal[index] = _timed_out(timeout)
            except DeadKernelError:
                fatal[index] = "the Jupyter kernel died"


def _with_cause(error: str | None, failed_cells: dict[str, str]) -> str | None:
    """If the error is an undefined name, adds the error of the last cell that might define it."""
    if not (found := re.fullmatch(r"NameError: name '(\w+)' is not defined", error or "")):
        return error
    name = found[1]
    causes = [
        f", as its cell failed: {cause}"
        for source, cause in failed_cells.items()
        if cause != error and re.search(rf"\b{name}\b", source)
    ]
    return f"{name} is not defined{causes[-1] if causes else ''}"


def _is_whole_program(source: str) -> bool:
    is_cuda = re.match(r"\s*%%cuda\b(?!.*--function)", source)
    return bool(is_cuda) and Source(source, None, ()).has_main


def grade(cells: list[Cell], handout: Handout, timeout: int) -> dict[str, str | None]:
    """Returns why each exercise fails, by its number. The reason is None for one that passes."""
    # A whole program takes seconds to build, and defines nothing that a graded cell could use.
    submitted = [cell.source for cell in cells if not _is_whole_program(cell.source)]
    # The imports are repeated, since the submission may have given their names to other things.
    graded = [
        f"{handout.imports}\n{_SHELL}.require_pass({source!r}, get_ipython().user_ns)"
        for source in handout.graded_cells.values()
    ]
    errors = _run_cells([*submitted, *graded], handout.imports, timeout)
    failed_cells = {x: error for x, error in zip(submitted, errors, strict=False) if error}
    reasons = (_with_cause(error, failed_cells) for error in errors[len(submitted) :])
    return dict(zip(handout.graded_cells, reasons, strict=True))
