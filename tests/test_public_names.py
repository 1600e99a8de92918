"""What help() and an editor show."""

import inspect
import subprocess
import sys

import pytest
from support import run_python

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


def test_the_import_leaves_all_that_is_slow_for_later():
    slow = {"dask", "matplotlib", "gpuadd._devices", "gpuadd._inspect", "gpuadd._checker", "cuda"}
    # cuda-bindings 12 has Python itself import `cuda` as it starts, but nothing inside that.
    at_start = subprocess.check_output([sys.executable, "-c", "import sys; print(*sys.modules)"])
    slow = (slow - set(at_start.decode().split())) | {"cuda.bindings", "cuda.pathfinder"}
    loaded = run_python("print(*sys.modules)").stdout.split()
    assert "gpuadd._core" in loaded
    assert not slow & set(loaded)
