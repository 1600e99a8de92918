"""The exceptions, and the warning that a sum has left the GPU."""

import warnings

from gpuadd._tracebacks import users_stacklevel


class GPUError(RuntimeError):
    """A CUDA call failed.

    `name` is the error's, such as "cudaErrorLaunchFailure", and `step` is the call that gave it.
    Both are None where no call failed.
    """

    def __init__(self, message: str, name: str | None = None, step: str | None = None) -> None:
        super().__init__(message)
        self.name = name
        self.step = step


class NoGPUError(GPUError):
    """A GPU was asked for and cannot be had."""


class LaunchError(ValueError):
    """A launch cannot run, as when its block has too many threads."""

    def __init__(self, message: str) -> None:
        super().__init__(message)


class CompileError(ValueError):
    """A kernel or a program does not compile. The message is NVIDIA's, with your lines."""

    def __init__(self, message: str) -> None:
        super().__init__(message)


class CPUFallbackWarning(RuntimeWarning):
    """A sum runs on the CPU, though no device was asked for. It is given once for each cause."""

    def __init__(self, message: str) -> None:
        super().__init__(message)


_warned_of: set[str] = set()


def warn_of_fallback(cause: str) -> None:
    if cause in _warned_of:
        return
    warnings.warn(
        f"gpuadd is running on the CPU: {cause}. "
        'To choose the CPU, with no warning, pass device="cpu" or set GPUADD_DEVICE=cpu.',
        CPUFallbackWarning,
        users_stacklevel(),
    )
    # Not reached if warnings are errors, so that every such call then fails alike.
    _warned_of.add(cause)


def warn_of_no_pinned_memory() -> None:
    warnings.warn(
        "gpuadd could not page-lock its staging buffers, so host arrays take a much slower way to "
        'the GPU. Free some pinned memory, or pass device="cpu"',
        UserWarning,
        users_stacklevel(),
    )
