"""The part of grading that runs in the Jupyter kernel, beside the submission."""

import ast
import os
from typing import Any

from gpuadd._grading.report import Report


class NotPassedError(Exception):
    """A graded cell ran, and its value is not a passing Report. The message is the reason."""


class _WithoutChecks(ast.NodeTransformer):
    """Drops a cell's checks whose result is only shown. They are slow, and define nothing."""

    def visit_Module(self, node: ast.Module) -> ast.Module:
        calls = "gpuadd.check(", "measure("
        kept = [x for x in node.body if not ast.unparse(x).startswith(calls)]
        return ast.Module(kept, [])


def prepare(shell: Any) -> None:
    """Sets IPython up to run a submission with nobody watching."""
    shell.run_line_magic("load_ext", "gpuadd")
    shell.ast_transformers.append(_WithoutChecks())
    shell.ast_node_interactivity = "none"  # a cell's value is not drawn
    shell.ask_exit = lambda: None  # exit() would end the kernel during some later cell
    shell.system = lambda _: None  # which runs !command, %pip and %conda
    os.environ["PIP_PYTHON"] = "/bin/true"  # so pip does nothing, however else it is started


def require_pass(source: str, namespace: dict[str, Any]) -> None:
    """Runs a graded cell, and raises unless its value is a passing Report."""
    *statements, last = ast.parse(source).body
    exec(compile(ast.Module(statements, []), "<graded cell>", "exec"), namespace)
    report = eval(ast.unparse(last), namespace)
    if not isinstance(report, Report):
        raise NotPassedError(f"the graded cell gives a {type(report).__name__}, and no Report")
    if not report.ok:
        raise NotPassedError(f"{report._title()}. {report.findings[0].fact}")
