"""JAX's arrays, where no GPU is needed."""

import os

import numpy as np
import pytest
from support import not_on_standin

import gpuadd

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax = pytest.importorskip("jax")
pytestmark = not_on_standin


@pytest.mark.parametrize("transform", [jax.jit, jax.grad, jax.vmap])
def test_a_traced_value_is_refused(transform):
    with pytest.raises(TypeError, match=r"JAX is tracing.*use a \+ b there"):
        transform(lambda x: gpuadd.add(1, x).sum())(np.ones(3, "f"))


def test_a_deleted_array_is_refused():
    a = jax.numpy.ones(3)
    a.delete()
    with pytest.raises(ValueError, match="deleted or donated"):
        gpuadd.add(a, 1)
