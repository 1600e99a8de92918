"""Keeps gpuadd's own frames out of tracebacks and warnings, where they would bury the user's."""

import sys
from collections.abc import Callable
from functools import wraps
from types import FrameType, TracebackType
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def _is_own(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("gpuadd.")


def users_stacklevel() -> int:
    """That of the innermost frame outside gpuadd, so that a warning points at the user's line."""
    level, frame = 1, sys._getframe(1)
    while _is_own(frame) and frame.f_back:
        level, frame = level + 1, frame.f_back
    return level


def _users_frames(traceback: TracebackType | None) -> TracebackType | None:
    if traceback is None:
        return None
    rest = _users_frames(traceback.tb_next)
    if _is_own(traceback.tb_frame):
        return rest
    return TracebackType(rest, traceback.tb_frame, traceback.tb_lasti, traceback.tb_lineno)


def hides_own_frames(function: Callable[P, T]) -> Callable[P, T]:
    """Only for the errors that a wrong argument or a misspelt name gives. Others keep them all."""

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> T:
        try:
            return function(*arguments, **keywords)
        except (TypeError, ValueError, OverflowError, IndexError, NameError) as error:
            if not sys.flags.dev_mode:
                error.__traceback__ = _users_frames(error.__traceback__)
            raise

    return call
