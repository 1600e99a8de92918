"""The flags with which the host's compiler tells cudart/hooks.c of each load and store."""

import re
import subprocess
from pathlib import Path

_ALLOCATORS = re.compile(r"cuda(MallocManaged|MallocHost|HostAlloc|RegisterManagedVar)|__managed__")
_DESTRUCTOR = re.compile(r"~\s*\w+\s*\(\s*(void\s*)?\)")


def list_imports(executable: Path) -> str:
    return subprocess.check_output(["nm", "-Du", executable], encoding="utf-8", errors="replace")


def choose_hook_flags(code: str, imports: str = "") -> list[str]:
    """The hooks slow the host's code, so a program with no managed or pinned memory gets none."""
    if not _ALLOCATORS.search(code + imports):
        return []
    flags = [
        # This reaches only the compiler proper. The linker would add ThreadSanitizer's library.
        "-Xpreprocessor,-fsanitize=thread,-U__SANITIZE_THREAD__,-Wno-tsan",
        # The program then calls memcpy and the like by the names that cudart/libc.c has.
        "-U_FORTIFY_SOURCE,-fno-builtin-memcpy,-fno-builtin-memmove,-fno-builtin-memset",
    ]
    # A struct that is passed or returned by value gets hooks only if a constructor copies it. But
    # the flag adds copies, and a class that frees memory in its destructor may not survive those.
    if not _DESTRUCTOR.search(code):
        flags.append("-fno-elide-constructors")
    if int(subprocess.check_output(["g++", "-dumpversion"]).split(b".")[0]) >= 11:
        flags += [
            "--param=tsan-distinguish-volatile=1",
            "--param=tsan-instrument-func-entry-exit=0",
        ]
    return [f"-Xcompiler={x}" for x in flags]
