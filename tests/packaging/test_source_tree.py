"""The rules that docs/architecture.md gives for the source tree."""

import ast
import graphlib
import re

from support import ROOT

C_FILES = [
    path
    for folder in ("csrc", "kernels", "gpuadd")
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".c", ".h", ".cu", ".cuh", ".def")
]
PYTHON_FILES = list((ROOT / "gpuadd").rglob("*.py"))
LAYERS = ["core", "common", "plan", "cpu", "cuda", "python", "python/interop", "python/call"]


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def imports(path, modules):
    """Also those inside functions, and those that import_module is given by their full names."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in modules else node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", None) == "import_module":
            yield getattr(node.args[0], "value", None)


def test_no_python_modules_import_each_other_in_a_circle():
    paths = {module_name(path): path for path in PYTHON_FILES}
    modules = {*paths, "gpuadd._core", "gpuadd._simulator"}
    graph = {name: set(imports(path, modules)) & modules for name, path in paths.items()}
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("gpuadd._core") < order.index("gpuadd") < order.index("gpuadd.__main__")


def test_a_c_folder_includes_only_those_below_it():
    def layer(name):
        return max(i for i, folder in enumerate(LAYERS) if name.startswith(f"{folder}/"))

    checked = 0
    for path in C_FILES:
        name = path.relative_to(ROOT).as_posix().removeprefix("csrc/")
        if name.startswith(tuple(LAYERS)) and path.name != "module.c":
            for included in re.findall(r'#include "(.*)"', path.read_text()):
                assert layer(included) <= layer(name), (name, included)
                checked += 1
    assert checked > 50


def test_the_extension_imports_no_python_module():
    assert not [path for path in C_FILES if "PyImport_" in path.read_text()]


def test_every_file_opens_by_saying_what_it_is_for():
    assert not [path for path in C_FILES if not path.read_text().startswith(("/* ", "// "))]
    assert not [path for path in PYTHON_FILES if not path.read_text().startswith('"""')]
