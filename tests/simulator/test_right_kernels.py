"""A right kernel gives the right results in the simulator, and gets no error."""

import numpy as np
import pytest
from learner import needs_nvrtc
from learner.right import CASES

pytestmark = needs_nvrtc


@pytest.mark.parametrize("name", CASES)
def test_it_runs_right_and_gets_no_error(name):
    case = CASES[name]
    a, b, c, n = case.arguments()
    run = case.compile()[case.launch](a, b, c, n)
    assert run.ok, run
    np.testing.assert_allclose(c, np.ravel(case.expected(a, b)), rtol=case.tolerance, atol=0)
