"""What %%cuda does with the kernels of a cell that is run again."""

import pytest
from learner import needs_nvrtc

pytestmark = needs_nvrtc

FILL = "__global__ void fill(int *c) { *c = 1; }"


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """A shell in which one cell has defined `fill`, and another `total`."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shell = pytest.importorskip("IPython").InteractiveShell()
    shell.run_line_magic("load_ext", "gpuadd")
    for name in "fill", "total":
        shell.run_cell_magic("cuda", "", FILL.replace("fill", name))
    return shell


@pytest.mark.parametrize(
    ("line", "cell"),
    [
        ("", FILL.replace("void", "int")),
        ("", FILL.replace("void", "")),
        ("", FILL.replace("__global__", "__global")),
        ("", FILL.replace("fill(", "fill ")),
        ("", FILL.replace("fill", "__launch_bounds__(64) fill").replace(";", "")),
        ("", FILL.replace(" ", "\N{ZERO WIDTH SPACE} ")),
        ("", "#define MAKE(f) __global__ void f() { x; }\nMAKE(fill)"),
        ("", f"/* {FILL}"),
        ("", f"{FILL}\0"),
        ("", f"{FILL} // as in total(c)\nx"),
        ("--timeout soon", FILL),
        ("--device T4", FILL),
        ("-arch=sm_90", FILL),
    ],
)
def test_a_cell_that_fails_takes_its_kernel_and_no_other(shell, line, cell):
    with pytest.raises(ValueError, match=r"\w"):
        shell.run_cell_magic("cuda", line, cell)
    assert ("fill" in shell.user_ns, "total" in shell.user_ns) == (False, True)


def test_a_kernel_that_becomes_a_template_loses_its_variable(shell):
    shell.run_cell_magic("cuda", "", f"template <class T> {FILL}")
    assert "fill" not in shell.user_ns
