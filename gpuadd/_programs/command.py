"""The command `gpuadd run`."""

import argparse
import json
import re
import sys
from itertools import takewhile
from pathlib import Path

from gpuadd._diagnostics.findings import Finding, as_text
from gpuadd._display.text import printable
from gpuadd._errors import CompileError, LaunchError
from gpuadd._hardware.query import find_gpu
from gpuadd._programs.profile import profile_kernels
from gpuadd._programs.result import ProgramRun
from gpuadd._programs.runner import Runner
from gpuadd._toolchain.command_line import SOURCE_SUFFIXES

# The errors that are the program's fault, and not the machine's.
PROGRAMS_FAULTS = CompileError, LaunchError, MemoryError, NotImplementedError


def describe(result: ProgramRun) -> str:
    """Returns the verdict, the findings and any profiles, as a terminal shows them."""
    lines = [result._title(), *as_text(result.findings, "the output of --json")]
    return "\n".join([*lines, *(f"\n{x}" for x in profile_kernels(result.launches))])


def run_command(given: argparse.Namespace) -> int:
    options = [*(f"-I{x}" for x in given.folders), *(f"-D{x}" for x in given.macros), *given.option]
    sources = [given.source, *takewhile(lambda x: x.endswith(SOURCE_SUFFIXES), given.words)]
    rest = given.words[len(sources) - 1 :]
    runner = Runner(
        [*rest, *given.after_dashes],
        find_gpu(given.device),
        given.timeout,
        is_command=True,
        echoes=not given.json,
        profiles=given.profile,
    )
    try:
        result = runner.run(list(map(Path, sources)), options)
    except PROGRAMS_FAULTS as error:
        # --json still prints an object, so a script that grades many programs gets one for each.
        print(printable(f"gpuadd: {error}"), file=sys.stderr)
        if isinstance(error, CompileError) and rest and re.search(r"\.(cuh|h|hpp|o|a)$", rest[0]):
            note = f"{rest[0]} is not a source, so it and what follows are the program's arguments"
            print(printable(f"gpuadd: {note}"), file=sys.stderr)
        if given.json:
            _print_json(_not_run(error), given.profile)
        return 1
    if given.json:
        _print_json(result, given.profile)
    else:
        if sys.stdout.isatty() and result.output[-1:] not in ("", "\n"):
            print(file=sys.stderr)  # ends the program's last line
        print(describe(result), file=sys.stderr)
    return 0 if result.ok else 1


def _print_json(result: ProgramRun, profiles: bool) -> None:
    fields = result.to_dict()
    if profiles:
        fields["profile"] = [x.to_dict() for x in profile_kernels(result.launches)]
    print(json.dumps(fields, indent=2))


def _not_run(error: Exception) -> ProgramRun:
    kind = "compiler" if isinstance(error, CompileError) else "simulator"
    finding = Finding(kind=kind, error=True, fact=str(error))
    return ProgramRun(findings=(finding,), output="", exit_status=None, launches=())
