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
SIMULATOR_LAYERS = ["ptx", "machine", "checks", "timing", "python"]

# From the lowest up. A package imports only from the layers below its own.
PYTHON_LAYERS = [
    {"_display", "_interop"},
    {"_hardware"},
    {"_toolchain"},
    {"_device_model"},
    {"_estimates"},
    {"_diagnostics"},
    {"_kernels", "_programs", "_host_functions", "_grading", "_inspect"},
    {"course"},
    {"_cli"},
]
FRONT_ENDS = PYTHON_LAYERS[-3]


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


def imports_between_packages():
    """Each importing package, the package that it imports from, and the imported module."""
    paths = {module_name(path): path for path in PYTHON_FILES}
    packages = {path.parent.name for path in PYTHON_FILES if path.parents[1] == ROOT / "gpuadd"}
    assert packages == set().union(*PYTHON_LAYERS)
    for name, path in paths.items():
        for imported in set(imports(path, paths)) & paths.keys():
            importer, package = ([*x.split("."), ""][1] for x in (name, imported))
            if importer != package and {importer, package} <= packages:
                yield importer, package, imported


def test_a_python_package_imports_only_from_the_layers_below_it():
    layers = {package: i for i, layer in enumerate(PYTHON_LAYERS) for package in layer}
    found = [x for x in imports_between_packages() if not {x[0], x[1]} <= FRONT_ENDS]
    assert len(found) > 100
    assert [x for x in found if layers[x[0]] <= layers[x[1]]] == []


def test_a_front_end_imports_only_what_another_exports():
    found = {(x[0], x[2]) for x in imports_between_packages() if {x[0], x[1]} <= FRONT_ENDS}
    assert found == {
        ("_grading", "gpuadd._kernels"),
        ("_host_functions", "gpuadd._kernels"),
        ("_host_functions", "gpuadd._programs"),
        ("_inspect", "gpuadd._grading"),
    }


def test_only_the_device_model_calls_the_simulator():
    calls = re.compile(r"\b_simulator\.[a-z_]+\(")
    callers = {path.parent.name for path in PYTHON_FILES if calls.search(path.read_text())}
    assert callers == {"_device_model"}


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


def test_a_folder_of_the_simulator_includes_only_those_below_it():
    """So the machine knows no check, and only the last folder knows Python."""
    included_by = {folder: set() for folder in SIMULATOR_LAYERS}
    for path in C_FILES:
        if path.parent.parent.name == "simulator":
            found = re.findall(r'#include "simulator/(\w+)/|#include <(Python)', path.read_text())
            included_by[path.parent.name] |= {"".join(x).lower() for x in found}
    for i, folder in enumerate(SIMULATOR_LAYERS):
        assert {folder} <= included_by[folder] <= set(SIMULATOR_LAYERS[: i + 1])


def test_a_check_sees_the_machine_only_as_an_observer():
    checks = [path.read_text() for path in C_FILES if path.parent.name == "checks"]
    assert set(re.findall(r"simulator/machine/([\w.]+)", "".join(checks))) == {"observer.h"}


def test_the_extension_imports_no_python_module():
    assert not [path for path in C_FILES if "PyImport_" in path.read_text()]


def test_every_file_opens_by_saying_what_it_is_for():
    assert not [path for path in C_FILES if not path.read_text().startswith(("/* ", "// "))]
    assert not [path for path in PYTHON_FILES if not path.read_text().startswith('"""')]
