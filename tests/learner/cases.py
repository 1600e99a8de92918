"""The CUDA cases, which are the files tests/cases/TOPIC/NAME.cu.

A case with a `main` is a program, and any other has kernels. Its comments that start with `>>>` are
Python statements, which launch a kernel and look at the results.
"""

import json
import re

import numpy as np
from support import DATA, ROOT

import gpuadd

FOLDER = ROOT / "tests" / "cases"
GPU_OUTPUTS = DATA / "gpu_outputs.json"


def operands(shape, dtype="f4", whole=False):
    """Arrays a and b of seeded values from 1 to 100, and c of zeros.

    With `whole` the values are whole numbers, so that their sum is the same in any order.
    """
    values = np.random.default_rng(1).uniform(1, 100, (2, *np.broadcast_shapes(shape)))
    a, b = (x.astype(dtype) for x in (values // 1 if whole else values))
    return a, b, np.zeros_like(a)


class _Recorder:
    """Takes a kernel's place, to keep the configuration and the arguments of its launch."""

    launch = None

    def __getitem__(self, configuration):
        def record(*arguments):
            self.launch = configuration, arguments

        return record


class Case:
    def __init__(self, path):
        self.path = path
        self.name = f"{path.parent.name}/{path.stem}"
        self.source = path.read_text()
        self.statements = re.findall(r"^// >>> (.*)", self.source, re.MULTILINE)
        self.is_program = "int main(" in self.source
        self.is_right = self.name.startswith("right_")
        self._kernel = None

    def compile(self):
        """Returns the Kernel. A right one rounds each product, as NumPy does, with no fused add."""
        if self._kernel is None:
            options = ["--fmad=false"] if self.is_right else []
            self._kernel = gpuadd.Kernel(self.source, options=options)
        return self._kernel

    def namespace(self):
        """The names that the statements can use."""
        names = {
            "np": np,
            "operands": operands,
            "assert_equal": np.testing.assert_array_equal,
            "assert_allclose": np.testing.assert_allclose,
        }
        if self.is_program:
            return names
        kernels = re.findall(r"^__global__ void (\w+)", self.source, re.MULTILINE)
        if len(kernels) > 1:
            return names | {x: gpuadd.Kernel(self.source, x) for x in kernels}
        return names | {self.compile().name: self.compile()}

    def first_launch(self):
        """The configuration and new arguments of the kernel's first launch, which is not run."""
        recorder = _Recorder()
        names = self.namespace() | {self.compile().name: recorder}
        for statement in self.statements:
            exec(statement, names)
            if recorder.launch:
                return recorder.launch
        raise ValueError(f"{self.name} has no launch")


CASES = {case.name: case for case in map(Case, sorted(FOLDER.glob("*/*.cu")))}


def names_in(*topics):
    return [name for name in CASES if name.split("/")[0] in topics]


EXACT_KERNELS = names_in("right_adds", "right_language", "right_cooperation")
APPROXIMATE_KERNELS = names_in("right_maths")  # their last bits may differ on a GPU
RIGHT_PROGRAMS = names_in("right_programs")
RECORDED_PROGRAMS = ["errors/failing_calls", *RIGHT_PROGRAMS]


def recorded_output(name):
    """What one of RECORDED_PROGRAMS printed on a real GPU."""
    return json.loads(GPU_OUTPUTS.read_text())["outputs"][name]
