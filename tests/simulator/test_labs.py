"""The labs in examples/, run by pytest as a teacher runs them."""

import os
import subprocess
import sys
from xml.etree import ElementTree

from learner import INDEX, needs_nvrtc
from support import ROOT

pytestmark = needs_nvrtc

LABS = ROOT / "examples/labs"
SOLUTIONS = "".join(path.read_text() for path in sorted(LABS.glob("*/solution.cu")))
STARTERS = "".join(path.read_text() for path in sorted(LABS.glob("*/starter.cu")))
REDUCE = "__global__ void reduce(const float *x, float *total, int n)"
SLOW = f"""
{REDUCE} {{ {INDEX} if (i < n) atomicAdd(total, x[i]); }}
__global__ void matmul(const float *a, const float *b, float *c, int m, int k, int n) {{
    int row = blockIdx.y * 16 + threadIdx.y, column = blockIdx.x * 16 + threadIdx.x;
    if (row >= m || column >= n) return;
    float sum = 0;
    for (int i = 0; i < k; i++) sum += a[row * k + i] * b[i * n + column];
    c[row * n + column] = sum;
}}"""
ENDLESS = f"{REDUCE} {{ while (x[0] > 0) __syncthreads(); }}"


def grade(folder, *arguments):
    """Returns each test's failure by its name, or None for a pass."""
    results = folder / "results.xml"
    options = f"--submissions={folder}", f"--junitxml={results}", "-p", "no:cacheprovider"
    command = [sys.executable, "-B", "-m", "pytest", *arguments, *options]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1, done.stdout + done.stderr
    cases = ElementTree.parse(results).iter("testcase")
    return {f"{x.get('classname').split('.')[0]} {x.get('name')}": x.findtext("*") for x in cases}


def test_a_folder_of_good_and_bad_submissions(tmp_path):
    """Each file is handed in for both labs."""
    bad = {
        "starter.cu": (STARTERS.encode(), "unwritten", "wrong"),
        "typo.cu": (SOLUTIONS.replace(";", "", 1).encode(), "expected", "expected"),
        "utf-16.cu": (SOLUTIONS.encode("utf-16"), "UTF-16", "UTF-16"),
        "signature.cu": (SOLUTIONS.replace("int n)", "int n, int)").encode(), "takes 7", "takes 4"),
        "huge.cu": (b"//" * 2**20, "more than", "more than"),
        "endless.cu": (ENDLESS.encode(), "no single kernel", "endless"),
    }
    on_windows = SOLUTIONS.replace("\n", "\r\n").encode("utf-8-sig")
    files = {name: x[0] for name, x in bad.items()} | {"Zoë Ñ/my lab.CU": on_windows}
    folder = tmp_path / "week 3"
    for name, contents in (files | {"slow.cu": SLOW.encode(), "._slow.cu": b"\0"}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents)

    failures = grade(folder, LABS)
    assert len(failures) == 2 * 3 * 8
    for name, (_, in_matmul, in_reduction) in bad.items():
        assert in_matmul in failures[f"matmul test_is_right[{name}]"]
        assert in_reduction in failures[f"reduction test_is_right[{name}]"]
    assert [x for name, x in failures.items() if "Zoë Ñ" in name] == 6 * [None]
    assert [name for name, x in failures.items() if "slow" in name and x] == [
        "matmul test_is_within_budget[slow.cu-sectors]",
        "reduction test_is_within_budget[slow.cu-atomics]",
    ]


def test_a_source_that_hangs_the_compiler(tmp_path):
    """It includes a pipe that nothing writes to."""
    os.mkfifo(tmp_path / "pipe.h")
    (tmp_path / "hangs.cu").write_text(f'#include "pipe.h"\n{SOLUTIONS}')
    (failure,) = grade(tmp_path, LABS / "reduction", "-k", "is_right", "--seconds=0.5").values()
    assert "did not end within 0.5 s" in failure
