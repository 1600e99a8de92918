"""Opens an output: a file, which appears whole or not at all, or a stream."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_MOST_LINKS = 40  # Linux follows no more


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
    with suppress(OSError):  # the folder's default ACL, which the old file may not have
        os.removexattr(file.fileno(), "system.posix_acl_access")
    shutil.copystat(target, file.fileno())  # type: ignore[arg-type]
    if os.fstat(file.fileno()).st_gid != old.st_gid:  # another group gets only what everyone had
        everyones = (old.st_mode & stat.S_IRWXO) << 3
        os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode) & (~stat.S_IRWXG | everyones))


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


def _descriptor_link(path: str | os.PathLike[str]) -> Path | None:
    """The link in /proc that a path such as /dev/stdout leads through."""
    link = Path(os.fsdecode(path))
    for _ in range(_MOST_LINKS):
        if not link.is_symlink():
            break
        link = link.parent.resolve() / link.name
        if link.match("/proc/*/fd/*") or link.match("/proc/*/task/*/fd/*"):
            return link
        link = link.parent / link.readlink()
    return None


def descriptor_of(path: str | os.PathLike[str]) -> int | None:
    """The file descriptor of this process that the path names."""
    link = _descriptor_link(path)
    return int(link.name) if link and link.is_relative_to(Path("/proc/self").resolve()) else None


def _open(path: str | os.PathLike[str]) -> AbstractContextManager[BinaryIO]:
    if (descriptor := descriptor_of(path)) is not None:
        return open(descriptor, "wb", closefd=False)  # opened anew, it would lose its position
    if _descriptor_link(path):  # another process's
        return open(path, "ab")
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe cannot be replaced
        return open(path, "wb")
    return _drafting(Path(os.path.realpath(path)))


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A draft beside the path, which takes its place if the block ends well; or else a stream."""
    if not os.path.basename(path):
        raise ValueError(f"{os.fspath(path)!r} is not the name of a file")
    try:
        with _open(path) as file:
            yield file
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
