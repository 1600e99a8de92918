"""HostFunction: a user's function that launches kernels, called from Python with NumPy arrays."""

from gpuadd._host_functions.function import HostFunction

__all__ = ["HostFunction"]
