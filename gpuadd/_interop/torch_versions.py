"""The oldest versions of PyTorch that can see gpuadd's sums. Plain tensors need neither."""

import torch

OLDEST_FOR_OPERATOR = "2.5"  # it brought register_vmap
OLDEST_FOR_COMPILER = "2.8"  # it brought has_static_value


def require(oldest: str) -> None:
    if torch.__version__ < oldest:
        raise ImportError(
            f"gpuadd needs PyTorch {OLDEST_FOR_OPERATOR} or later for gradients and transforms, "
            f"and {OLDEST_FOR_COMPILER} or later for torch.compile and torch.export. This is "
            f"{torch.__version__}. Upgrade it, or use PyTorch's own + there",
            name="torch",
        )
