"""Import this, and torch.compile and torch.export see `gpuadd.add` as one operator.

The operator is `torch.ops.gpuadd.add`. A saved program that has it needs this import to load.
"""

from typing import Any

import torch

from gpuadd import _core
from gpuadd._interop import torch_call, torch_versions

__all__: list[str] = []

torch_versions.require(torch_versions.OLDEST_FOR_COMPILER)
torch.compiler.assume_constant_result(torch_call.as_torch_dtype)
_add_outside_the_graph = torch.compiler.disable(_core.add)

# An older PyTorch's cache gives a stale value for a changing float that one operation keeps as a
# variable and another, such as clamp, compiles in. That cache stores no graph which calls a
# function marked with allow_in_graph, so the mark keeps these graphs out of it.
if torch.__version__ < "2.16":
    torch.compiler.allow_in_graph(torch_call.add_changing_float)


def _add(a: Any, b: Any, /, out: Any = None, **keywords: Any) -> Any:
    """What torch.compile traces in place of the C function."""
    only = out[0] if isinstance(out, tuple) and len(out) == 1 else out
    if any(isinstance(x, torch.Tensor) for x in (a, b, only)):
        return torch_call.add(a, b, only, **keywords)
    return _add_outside_the_graph(a, b, out=out, **keywords)


torch.compiler.substitute_in_graph(_core.add, skip_signature_check=True)(_add)
