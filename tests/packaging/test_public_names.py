"""What help() and an editor show."""

import inspect
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import python_env, run_python

import gpuadd


def public_members(kind):
    own = (vars(base) for base in kind.__mro__ if base.__module__.startswith("gpuadd"))
    names = {name for members in own for name in members if not name.startswith("_")}
    members = (getattr(kind, name) for name in names)
    return [x for x in members if callable(x) or isinstance(x, property)]


@pytest.mark.parametrize("name", gpuadd.__all__)
def test_it_has_a_docstring_and_a_signature(name):
    thing = getattr(gpuadd, name)
    assert (thing.__module__, name in dir(gpuadd)) == ("gpuadd", True)
    for part in [thing, *(public_members(thing) if isinstance(thing, type) else [])]:
        assert part.__doc__, part
        assert not part.__doc__.startswith(f"{name}(")  # what a dataclass makes up
        assert isinstance(part, property) or inspect.signature(part) is not None


def test_a_name_that_is_not_there():
    with pytest.raises(AttributeError, match="subtract"):
        _ = gpuadd.subtract


def test_a_checkout_that_was_never_built_says_what_to_do(tmp_path):
    package = Path(gpuadd.__file__).parent
    shutil.copytree(package, tmp_path / "gpuadd", ignore=shutil.ignore_patterns("*.so"))
    done = subprocess.run(
        [sys.executable, "-c", "import gpuadd"],
        env=python_env(PYTHONPATH=str(tmp_path)),
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert "has not been built for this Python. Run `pip install .`" in done.stderr
    assert "circular" not in done.stderr


def test_the_import_leaves_all_that_is_slow_for_later():
    slow = {"dask", "matplotlib", "gpuadd._hardware", "gpuadd._inspect", "gpuadd._kernels", "cuda"}
    # cuda-bindings 12 has Python itself import `cuda` as it starts, but nothing inside that.
    at_start = subprocess.check_output([sys.executable, "-c", "import sys; print(*sys.modules)"])
    slow = (slow - set(at_start.decode().split())) | {"cuda.bindings", "cuda.pathfinder"}
    loaded = run_python("print(*sys.modules)").stdout.split()
    assert "gpuadd._core" in loaded
    assert not slow & set(loaded)
