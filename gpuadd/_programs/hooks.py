"""The flags with which the host's compiler tells cudart/hooks.c of each load and store."""

import re
import subprocess
from functools import cache

_ALLOCATORS = re.compile(r"cuda(MallocManaged|MallocHost|HostAlloc|RegisterManagedVar)|__managed__")
# Matches a destructor, or a copy or move constructor.
_SEES_COPIES = re.compile(r"~\s*\w+\s*\(\s*(void\s*)?\)|\b(\w+)\s*\(\s*(const\s+)?\2\b[^,()]*&")


def needs_hooks(code: str) -> bool:
    """Whether code, or a list of symbols, has managed or pinned memory."""
    return bool(_ALLOCATORS.search(code))


@cache
def _read_gcc_version() -> int:
    return int(subprocess.check_output(["g++", "-dumpversion"]).split(b".")[0])


def choose_hook_flags(code: str, is_c: bool) -> list[str]:
    """Returns the flags for g++ or gcc. `code` is that of the source and its headers."""
    flags = [
        # This reaches only the compiler proper. The linker would add ThreadSanitizer's library.
        *("-Xpreprocessor", "-fsanitize=thread", "-U__SANITIZE_THREAD__", "-Wno-tsan"),
        # The program then calls memcpy and the like by the names that cudart/libc.c has.
        *("-U_FORTIFY_SOURCE", "-fno-builtin-memcpy", "-fno-builtin-memmove"),
        "-fno-builtin-memset",
    ]
    # A struct that is passed or returned by value gets hooks only if a constructor copies it. But
    # the flag adds copies, which a class with its own destructor or copy constructor would notice.
    if not (is_c or _SEES_COPIES.search(code)):
        flags.append("-fno-elide-constructors")
    if _read_gcc_version() >= 11:
        flags += [
            "--param=tsan-distinguish-volatile=1",
            "--param=tsan-instrument-func-entry-exit=0",
        ]
    return flags
