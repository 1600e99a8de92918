"""Reaches into the stand-in for cudart. `standin` is None in any other build."""

import ctypes

from gpuadd import _core


class State(ctypes.Structure):
    _fields_ = (
        ("calls_until_failure", ctypes.c_int64),
        ("failure", ctypes.c_int64),
        ("sticky_failure", ctypes.c_int64),
        ("resets", ctypes.c_int64),
        ("device_limit", ctypes.c_int64),
        ("pinned_limit", ctypes.c_int64),
        ("device_bytes", ctypes.c_int64),
        ("pinned_bytes", ctypes.c_int64),
        ("queued", ctypes.c_int64),
        ("launches", ctypes.c_int64),
        ("gpu", ctypes.c_int64),
        ("grid", ctypes.c_int64 * 3),
        ("block", ctypes.c_int64 * 3),
        ("is_dependent", ctypes.c_int64),
        ("contexts", ctypes.c_int64),
        ("is_slow", ctypes.c_int64),
        ("events", ctypes.c_int64),
        ("device_waits", ctypes.c_int64),
        ("mallocs", ctypes.c_int64),
        ("malloc_bytes", ctypes.c_int64),
        ("failed_call", ctypes.c_char_p),
        ("kernel", ctypes.c_char_p),
    )


cudart = ctypes.CDLL(_core.__file__)
standin = State.in_dll(cudart, "standin") if hasattr(cudart, "standin") else None
