"""Writes a file so that it appears whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A draft beside the path, which takes its place if the block ends well."""
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as stream:  # a pipe or a device must not be replaced
            yield stream
        return

    target = Path(path).resolve()
    draft = target.with_name(f".gpuadd-{os.urandom(6).hex()}.part")
    try:
        with open(draft, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        if os.path.exists(draft):
            draft.unlink()
