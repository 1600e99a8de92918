"""The node that autograd records for a sum that nothing else in PyTorch is watching.

csrc/python/call/autograd.c applies it, at a fraction of the operator's cost.
"""

from typing import Any

import torch

from gpuadd import _core


class Function(torch.autograd.function._SingleLevelFunction):  # type: ignore[misc]
    """torch.autograd.Function, without the `apply` in Python that hands a call to torch.func."""

    @staticmethod
    def _compiled_autograd_key(ctx: Any) -> Any:
        return torch.autograd.Function._compiled_autograd_key(ctx)


class Add(Function):
    forward = staticmethod(_core.forward)

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, Any, None]:
        """Autograd itself sums a gradient over broadcast axes, and casts it for each input."""
        needed = ctx.needs_input_grad
        return gradient if needed[0] else None, gradient if needed[1] else None, None


# The inherited method would look for `backward` again at every node.
Add._backward_cls.apply = Add.backward
