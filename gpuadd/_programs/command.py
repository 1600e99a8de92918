"""The command `gpuadd run`."""

import argparse
import json
import sys
from pathlib import Path

from gpuadd._diagnostics.findings import Finding, as_text
from gpuadd._display.text import printable
from gpuadd._errors import CompileError, LaunchError
from gpuadd._programs.profile import profile_kernels
from gpuadd._programs.result import ProgramRun
from gpuadd._programs.runner import Runner


def run_command(given: argparse.Namespace) -> int:
    options = [*(f"-I{x}" for x in given.folders), *(f"-D{x}" for x in given.macros), *given.option]
    runner = Runner(
        given.arguments,
        given.device,
        given.timeout,
        reads_input=True,
        echoes=not given.json,
        profiles=given.profile,
    )
    try:
        result = runner.run(Path(given.source), options)
    except (CompileError, LaunchError, MemoryError, NotImplementedError) as error:
        # These errors are the program's fault, so --json still prints an object for them. A script
        # that grades many programs then gets one for each.
        print(printable(f"gpuadd: {error}"), file=sys.stderr)
        if given.json:
            _print_json(_not_run(error), given.profile)
        return 1
    if given.json:
        _print_json(result, given.profile)
    else:
        if sys.stdout.isatty() and result.output[-1:] not in ("", "\n"):
            print(file=sys.stderr)  # ends the program's last line
        findings = as_text(result.findings, "the output of --json")
        print(result._title(), *findings, sep="\n", file=sys.stderr)
        for profile in profile_kernels(result.launches):
            print(f"\n{profile}", file=sys.stderr)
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
