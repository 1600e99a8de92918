"""Keeps gpuadd's own frames out of the traceback of a user's mistake, which they would bury."""

import sys
from collections.abc import Callable
from functools import wraps
from types import TracebackType
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def _users_frames(traceback: TracebackType | None) -> TracebackType | None:
    if traceback is None:
        return None
    rest = _users_frames(traceback.tb_next)
    if traceback.tb_frame.f_globals.get("__name__", "").startswith("gpuadd."):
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
