"""Writes a file so that it appears whole or not at all."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def _open_unnamed(folder: Path) -> BinaryIO | None:
    """Where the system has such, a file that leaves nothing behind if the process is killed."""
    with suppress(OSError):
        if os.path.isdir("/proc/self/fd"):
            return open(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None


def _inherit_access(file: BinaryIO, target: Path) -> None:
    try:
        old = target.stat()
    except FileNotFoundError:
        return
    if not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    with suppress(OSError):  # not every user and file system can
        os.fchown(file.fileno(), -1, old.st_gid)
        os.fchown(file.fileno(), old.st_uid, -1)
    os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))


@contextmanager
def _drafting(target: Path) -> Iterator[BinaryIO]:
    draft = target.with_name(f".gpuadd-{os.urandom(6).hex()}.part")
    try:
        unnamed = _open_unnamed(target.parent)
        with unnamed or open(draft, "xb") as file:
            _inherit_access(file, target)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed:  # any src_dir_fd makes Python follow the link
                os.link(f"/proc/self/fd/{file.fileno()}", draft, src_dir_fd=file.fileno())
        draft.replace(target)
    finally:
        if os.path.exists(draft):
            draft.unlink()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A draft beside the path, which takes its place if the block ends well."""
    if not os.path.basename(path):
        raise ValueError(f"{os.fspath(path)!r} is not the name of a file")
    is_stream = os.path.exists(path) and not os.path.isfile(path)  # a pipe cannot be replaced
    try:
        with open(path, "wb") if is_stream else _drafting(Path(os.path.realpath(path))) as file:
            yield file
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
