"""Runs a lab's tests for each submission, and keeps a bad submission from stopping the rest."""

import multiprocessing
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import pytest

import gpuadd

Check = Callable[[Path], gpuadd.Report]

MOST_BYTES = 2**20


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--submissions", type=Path, help="a folder of .cu files to grade")
    parser.addoption("--seconds", type=float, default=60, help="the time that each one may take")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if folder := metafunc.config.getoption("submissions"):
        paths = sorted(x for x in folder.rglob("[!.]*") if x.suffix.lower() == ".cu")
        if not paths:
            pytest.fail(f"there is no .cu file in {folder}", pytrace=False)
    else:
        folder = metafunc.definition.path.parent
        paths = [folder / "solution.cu"]
    names = [bytes(x.relative_to(folder)).decode(errors="replace") for x in paths]
    metafunc.parametrize("submission", paths, ids=names)


@pytest.fixture(scope="session", autouse=True)
def compiler() -> None:
    """Loads the compiler before any child process starts, so that each need not load it again."""
    gpuadd.Kernel("__global__ void nothing() {}")


@cache
def check_in_a_child(check: Check, path: Path, seconds: float) -> gpuadd.Report | str:
    """Returns the report, or a message that says why there is none.

    The check runs in a child process, since some sources make the compiler hang or crash.
    """
    try:
        if path.stat().st_size > MOST_BYTES:
            return f"the file has more than {MOST_BYTES:,} bytes"
        with multiprocessing.get_context("fork").Pool(1) as child:
            return child.apply_async(check, [path]).get(seconds)
    except multiprocessing.TimeoutError:
        return f"compiling and checking did not end within {seconds:g} s"
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def require_a_pass(check: Check, path: Path, seconds: float) -> gpuadd.Report:
    report = check_in_a_child(check, path, seconds)
    if isinstance(report, str) or not report.ok:
        pytest.fail(str(report), pytrace=False)
    return report


@pytest.fixture
def grade(request: pytest.FixtureRequest) -> Check:
    """Gives a file's report from the lab's `check`, or fails the test if the file does not pass."""
    return partial(require_a_pass, request.module.check, seconds=request.config.option.seconds)
