"""The flags with which the host's compiler tells cudart/hooks.c of each load and store.

The hooks slow the host's code, so only a program with managed or pinned memory gets them.
"""

import re
import subprocess
from pathlib import Path

_ALLOCATORS = re.compile(r"cuda(MallocManaged|MallocHost|HostAlloc|RegisterManagedVar)|__managed__")


def needs_hooks(text: str) -> bool:
    """Whether a source, or a list of imports, names a way to get managed or pinned memory."""
    return _ALLOCATORS.search(text) is not None


def list_imports(executable: Path) -> str:
    return subprocess.check_output(["nm", "-Du", executable], encoding="utf-8", errors="replace")


def choose_hook_flags(code: str) -> list[str]:
    flags = [
        # This reaches the compiler proper and not the linker, which would add that tool's library.
        "-Xpreprocessor,-fsanitize=thread,-U__SANITIZE_THREAD__,-Wno-tsan",
        # The program then calls memcpy and the like by the names that cudart/libc.c has.
        "-U_FORTIFY_SOURCE,-fno-builtin-memcpy,-fno-builtin-memmove,-fno-builtin-memset",
    ]
    # A struct that is passed or returned by value gets hooks only if it is copied by a constructor.
    # But the flag adds copies, which a class with a destructor may not survive, even in a header.
    if not re.search(r'~\s*\w+\s*\(\s*(void\s*)?\)|#\s*include\s*"', code):
        flags.append("-fno-elide-constructors")
    if int(subprocess.check_output(["g++", "-dumpversion"]).split(b".")[0]) >= 11:
        flags.append(
            "--param=tsan-distinguish-volatile=1,--param=tsan-instrument-func-entry-exit=0"
        )
    return [f"-Xcompiler={x}" for x in flags]
