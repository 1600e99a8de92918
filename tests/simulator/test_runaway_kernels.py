"""Nothing that a learner types may hurt, and nor may damaged PTX."""

import os
import random
import re
import time

import numpy as np
import pytest
from learner import INDEX, instructions, kernel, needs_nvrtc
from learner.cases import CASES
from support import not_on_standin, run_python

from gpuadd import _simulator

pytestmark = needs_nvrtc

RECURSE = "__device__ int f(int n) { volatile int v[%d]; v[n %% 2] = n; return f(n + 1) + v[0]; }"
HOSTILE = {
    "wild pointers": (f"{INDEX} *(float *)(i * 0x9e3779b97f4a7c15) = 1;", "", "out-of-bounds"),
    "a wild call": ("((void (*)())(size_t)n)();", "", "out-of-bounds"),
    "a wild string": ('printf("%s %n %999999999d", (char *)(size_t)n, c, n);', "", "out-of-bounds"),
    "recursion": ("c[0] = f(n);", RECURSE % 2, "endless"),
    "recursion with large frames": ("c[0] = f(n);", RECURSE % 100_000, "endless"),
}
# These run until their fuel is used up, which takes too long under the sanitizers.
ENDLESS = {
    "a loop": "while (n) ((volatile float *)c)[threadIdx.x] += 1;",
    "a loop with barriers": "while (n) __syncthreads();",
    "a loop of wild writes": "for (long k = threadIdx.x; n; k += 99991) c[k] = 1;",
    "a loop of printf": 'while (n) printf("%f and %300d\\n", a[0], n);',
}


def launch(body, before=""):
    return kernel(body, before)[4, 1024](*np.ones((3, 1024), "f4"), 1000)


@pytest.mark.parametrize("name", HOSTILE)
def test_it_ends_in_a_finding(name):
    body, before, kind = HOSTILE[name]
    assert launch(body, before).findings[0].kind == kind


@not_on_standin
@pytest.mark.parametrize("name", ENDLESS)
def test_an_endless_loop_ends_the_launch_in_little_memory(name):
    code = f"""
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
        from simulator.test_runaway_kernels import ENDLESS, launch
        run = launch(ENDLESS[{name!r}])
        print(*(x.line for x in run.findings if x.kind == "endless"), len(repr(run)) < 20_000)
        """
    assert run_python(code, OPENBLAS_NUM_THREADS="1").stdout == "3 True\n"


def test_a_flood_of_output_is_cut():
    run = launch('for (int k = 0; k < 5; k++) printf("%999d\\n", k);')
    assert (run.ok, run.findings[0].kind) == (True, "output")
    assert len(run.output) == _simulator.MAX_OUTPUT_BYTES


def test_a_long_access_trace_is_cut():
    run = kernel("for (int k = 0; k < n; k++) *(volatile float *)c = k;")[1, 1](
        *np.ones((3, 1), "f4"), 200_000
    )
    trace = run.thread(0, 0)
    assert (len(trace), trace[-1].value) == (_simulator.MAX_TRACE, _simulator.MAX_TRACE - 1)
    assert "up to its first 100,000" in repr(trace)


def test_ctrl_c_leaves_the_arrays_as_they_were(ctrl_c_after):
    endless, (a, b, c) = kernel(ENDLESS["a loop"]), np.ones((3, 1024), "f4")
    ctrl_c_after(0.1)
    with pytest.raises(KeyboardInterrupt):
        endless[1000, 1024](a, b, c, 1)
    assert (c == 1).all()


NUMBERS = ["0", "-1", "3", "64", "1023", "65536", "2147483647", "4294967296", "9" * 30, "1.5e-3"]


def mutate(tokens, rng):
    tokens = list(tokens)
    for _ in range(rng.choice([1, 1, 2, 8])):
        i, j = rng.randrange(len(tokens)), rng.randrange(len(tokens))
        match rng.randrange(12):
            case 0:
                del tokens[i : i + rng.choice([1, 1, 9, len(tokens)])]
            case 1:
                tokens[i:i] = tokens[j : j + rng.randrange(40)]
            case 2:
                tokens[i] = chr(rng.randrange(1, 256)) * rng.choice([1, 99])
            case _ if tokens[i][0].isdigit():
                tokens[i] = rng.choice(NUMBERS)
            case _:  # one of the same sort, so that most mutants still parse
                tokens[i] = rng.choice([x for x in tokens if x[0] == tokens[i][0]])
        tokens = tokens or [";"]
    return "".join(tokens).encode()


def programs():
    pointers = [((n + 1) << 40).to_bytes(8, "little") for n in range(3)]
    language = "struct_by_value", "function_pointers", "generic_pointer", "local_array_sorted"
    names = [f"right_language/{name}" for name in (*language, "recursion_with_a_local_array")]
    names += ["right_adds/through_shared_memory"]
    names += ["right_cooperation/spin_lock", "right_cooperation/votes"]
    for name in names:
        yield CASES[name].compile()._function, (*pointers, (50).to_bytes(4, "little"))
    yield kernel('assert(n); printf("%d %s %f", n, "x", *a);')._function, (*pointers, bytes(4))
    for forms in instructions.EXACT.values():
        yield instructions.build([*forms[::25], forms[-1]])[0]._function, tuple(pointers)


@pytest.mark.parametrize("seed", range(int(os.environ.get("GPUADD_TEST_EXAMPLES", "100")) // 50))
@pytest.mark.slow
def test_mutated_ptx_is_refused_or_runs(seed):
    rng, outcomes = random.Random(seed), set()
    for function, values in programs():
        ptx = re.sub(r"//.*|\s\.loc.*\n(?=\s\.loc)|(?s:\.section.*)", "", function.module.ptx)
        tokens = re.findall(r"[.%]?[\w$]+\s*|\S\s*", ptx)
        for _ in range(150):
            memory = _simulator.new_memory()
            for n, size in enumerate((4, 1, 8)):
                _simulator.put_allocation(
                    memory, n, (n + 1) << 40, 2**37, bytearray(256), size, None, -1
                )
            try:
                module = _simulator.parse(mutate(tokens, rng), (1,))
                data = _simulator.variables(module)[1]
                launched = memory, function.symbol, (2, 1, 1), (17, 2, 1), 64, values, lambda: 2
                # A mutant may loop for ever, and its fuel would last too long to wait for.
                options = {"watched": rng.choice([-1, 1]), "deadline": time.monotonic() + 0.1}
                outcomes |= _simulator.simulate(module, data, *launched, **options).keys()
            except (NotImplementedError, ValueError, MemoryError) as error:
                outcomes.add(type(error))
    assert {"findings", "unsupported", NotImplementedError} <= outcomes
