"""The simulator gives a real GPU's bytes.

With no GPU, it is held to the checksums of those bytes in data/gpu_checksums.json. To record them
again, run this file as a script on a GPU, with PYTHONPATH=tests.
"""

import json
import zlib
from functools import cache

import numpy as np
import pytest
from learner import instructions, needs_nvrtc
from learner.cases import APPROXIMATE_KERNELS, CASES, EXACT_KERNELS
from support import DATA, not_on_standin

import gpuadd
from gpuadd._device_model.launch import OVERRIDES

pytestmark = needs_nvrtc

CHECKSUMS = DATA / "gpu_checksums.json"
SEEDS = range(40)


def checksum(array):
    return zlib.crc32(array.tobytes())


@cache
def recorded():
    return json.loads(CHECKSUMS.read_text())["checksums"]


@cache
def compiled(family):
    return instructions.build(instructions.EXACT[family])


def results_of(family, device=None, block=256):
    kernel, operands, _ = compiled(family)
    forms = instructions.EXACT[family]
    rows = instructions.results_of(kernel, operands, len(forms), device, block)
    return dict(zip(forms, rows, strict=True))


def differing(results):
    return [form for form, row in results.items() if checksum(row) != recorded()[form]]


def result_of(name, device=None):
    """What a right kernel leaves in c, which is its last array."""
    configuration, arguments = CASES[name].first_launch()
    run = CASES[name].compile()[configuration](*arguments, device=device)
    assert (run.ok, run.simulated) == (True, device is None)
    return [x for x in arguments if isinstance(x, np.ndarray)][-1]


@pytest.mark.parametrize("general", [False, True])
@pytest.mark.parametrize("family", instructions.EXACT)
def test_each_instruction_gives_the_recorded_bytes(family, general, environment):
    environment.setitem(OVERRIDES, "general", general)
    assert differing(results_of(family)) == []


@pytest.mark.parametrize("family", ["floats", "conversions"])
def test_so_does_one_lane_at_a_time(family):
    """One lane's NaN sends its whole warp down the general path, and these warps have many."""
    assert differing(results_of(family, block=1)) == []


@pytest.mark.parametrize("seed", SEEDS[:12])
def test_a_random_program_gives_the_recorded_bytes(seed):
    assert checksum(instructions.run_program(seed)) == recorded()[f"program {seed}"]


@not_on_standin
@pytest.mark.usefixtures("gpu")
class TestOnTheGPU:
    @pytest.mark.parametrize("family", instructions.EXACT)
    def test_each_instruction(self, family):
        simulated, real = results_of(family), results_of(family, "cuda")
        assert [form for form in real if (simulated[form] != real[form]).any()] == []

    def test_the_approximate_instructions_come_close(self):
        forms = instructions.APPROXIMATE
        kernel, operands, _ = instructions.build(forms, tame=True)
        both = [instructions.results_of(kernel, operands, len(forms), x) for x in (None, "cuda")]
        for form, *rows in zip(forms, *both, strict=True):
            ours, theirs = (
                x.view("f8") if "f64" in form else x.astype("u4").view("f4") for x in rows
            )
            error = 2e-5 if "tanh" in form else 2e-6
            np.testing.assert_allclose(ours, theirs, rtol=error, atol=error, err_msg=form)

    @pytest.mark.parametrize("seed", SEEDS)
    def test_a_random_program(self, seed):
        simulated, real = (instructions.run_program(seed, device) for device in (None, "cuda"))
        np.testing.assert_array_equal(simulated, real)

    @pytest.mark.parametrize("name", EXACT_KERNELS)
    def test_a_right_kernel(self, name):
        assert result_of(name).tobytes() == result_of(name, "cuda").tobytes()

    @pytest.mark.parametrize("name", APPROXIMATE_KERNELS)
    def test_a_maths_function_comes_close(self, name):
        simulated, real = result_of(name), result_of(name, "cuda")
        np.testing.assert_allclose(simulated, real, rtol=2e-6 if real.dtype == "f4" else 4e-15)

    def test_printf(self):
        kernel = gpuadd.Kernel(r"""__global__ void say(int i, double x, long long big) {
            printf("%d|%5d|%-5d|%05d|%+d|%u|%x|%#X|%o|%c|%hd|%%\n",
                   i, i, i, i, -i, i, i, i, i, 65, i << 14);
            printf("%lld|%llu|%ld|%lx|%s|%8s|%.2s|%p\n",
                   big, big, big, big, "a", "bc", "def", (void *)16);
            printf("%f|%.2f|%10.3e|%g|%G|%a|%lf|%*d|", x, x, x, x, x * 1e30, x, x / 0, 6, i);
            printf("%d\n", printf("%d %d\n", 1, 2));
        }""")
        simulated, real = (kernel[1, 1](-42, 2.71828, -(2**40), device=x) for x in (None, "cuda"))
        assert (simulated.output, real.simulated) == (real.output, False)


if __name__ == "__main__":
    rows = {form: row for x in instructions.EXACT for form, row in results_of(x, "cuda").items()}
    rows |= {f"program {seed}": instructions.run_program(seed, "cuda") for seed in SEEDS}
    checksums = {name: checksum(row) for name, row in rows.items()}
    document = {"gpu": gpuadd.device_query("cuda").name, "checksums": checksums}
    CHECKSUMS.write_text(json.dumps(document, indent=1) + "\n")
