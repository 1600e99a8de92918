"""%%cuda, for notebooks: a cell is a whole program, or defines Kernels or a HostFunction."""

import argparse
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from gpuadd._errors import CompileError
from gpuadd._host_functions import HostFunction
from gpuadd._kernels import Kernel, kernel_names
from gpuadd._programs import ProgramRun, run
from gpuadd._programs.profile import profile_kernels
from gpuadd._toolchain.kernel_compiler import compile_for_simulator
from gpuadd._toolchain.parameters import unqualify
from gpuadd._toolchain.source import Source, read_source


def _read_line(line: str) -> tuple[dict[str, Any], list[str]]:
    """Returns gpuadd's own options as keywords, and then the compiler's options."""
    parser = argparse.ArgumentParser(
        add_help=False, allow_abbrev=False, exit_on_error=False, argument_default=argparse.SUPPRESS
    )
    parser.add_argument("--device")
    parser.add_argument("--timeout", type=float)
    parser.add_argument("--profile", action="store_true")
    parser.add_argument("--function")
    parser.add_argument("--pointers", choices=["device", "host"])
    try:
        keywords, options = parser.parse_known_args(shlex.split(line))
    except argparse.ArgumentError as error:
        raise ValueError(f"%%cuda: {error}") from None
    return vars(keywords), options


@contextmanager
def _forgetting_on_failure(line: str, cell: str, namespace: dict[str, Any]) -> Iterator[None]:
    """Removes the variables of a cell that fails, so that `check` cannot grade an earlier version.

    The cell may be malformed, so any name counts that stands where a function's name could.
    """
    try:
        yield
    except BaseException:
        source, is_function = Source(cell, None, ()), "--function" in line
        if source.has_main and not is_function:  # a whole program defines no variables
            raise
        code = source.code
        names = re.findall(r"\w+(?=\s*[(){<])", code) + re.findall(r"\bvoid\W+(\w+)", code)
        _forget(HostFunction, names + re.findall(r"\w+", line), namespace)
        if not is_function:  # a function's cell gives its kernels no variables
            _forget(Kernel, names, namespace)
        raise


def _forget(kind: type, names: Iterable[str], namespace: dict[str, Any]) -> None:
    for name in names:
        if isinstance(namespace.get(name), kind):
            del namespace[name]


def _define_kernels(source: Source, namespace: dict[str, Any]) -> None:
    names = kernel_names(compile_for_simulator(source, None))
    variables = [name.split("<")[0].split("::")[-1] for name in names]
    templates = source.templates
    unclear = {x for x in [*variables, *templates] if variables.count(x) != 1}
    if not names and not templates:
        raise CompileError("the cell has no main(), and no function marked __global__")
    kernels = {
        variable: Kernel(source.text, name, options=source.options)
        for variable, name in zip(variables, names, strict=True)
        if variable not in unclear
    }
    _forget(Kernel, unclear, namespace)
    namespace.update(kernels)
    for variable, kernel in kernels.items():
        print(f"{variable} = {kernel!r}")
    for name in sorted(unclear):
        print(
            f"{name} names no single kernel, so it gets no variable. For a template, use "
            f'gpuadd.Kernel(source, "{name}<float>"), or instantiate it once in the cell.'
        )


def _define_function(source: Source, keywords: dict[str, Any], namespace: dict[str, Any]) -> None:
    name, pointers = keywords.pop("function"), keywords.pop("pointers", "device")
    _refuse_run_options(keywords, "A HostFunction takes {}= at each call")
    function = HostFunction(source.text, name, options=source.options, pointers=pointers)
    namespace[variable := unqualify(name)] = function
    print(f"{variable} = {function!r}")


def _run_program(source: Source, keywords: dict[str, Any]) -> ProgramRun:
    from IPython.display import display  # noqa: PLC0415 (only a notebook has IPython)

    result = run(source.text, options=source.options, **keywords)
    for profile in profile_kernels(result.launches):
        print(profile, end="\n\n")
    if result._estimated is not None:
        display(result._estimated)  # type: ignore[no-untyped-call, unused-ignore]
    return result


def _refuse_run_options(keywords: dict[str, Any], help: str) -> None:
    if keywords:
        option = min(keywords)
        raise ValueError(f"--{option} is for a cell with a main(). {help.format(option)}")


def _run_cell(line: str, cell: str, namespace: dict[str, Any]) -> ProgramRun | None:
    keywords, options = _read_line(line)
    source = read_source(f"\n{cell}", options)  # line 1 of the cell is %%cuda
    if "function" in keywords:
        _define_function(source, keywords, namespace)
    elif "pointers" in keywords:
        raise ValueError("--pointers is for a host function, so name one with --function")
    elif source.has_main:
        return _run_program(source, keywords)
    elif "profile" in keywords:
        raise ValueError("--profile is for a cell with a main(). A kernel's launch has .counters")
    else:
        _refuse_run_options(keywords, "A kernel takes {}= at each launch")
        _define_kernels(source, namespace)
    return None


def register(shell: Any) -> None:
    def cuda(line: str, cell: str) -> ProgramRun | None:
        """Run a cell that has a main() with gpuadd.run. Any other defines its kernels as Kernels.

        %%cuda [--device cuda] [--timeout SECONDS] [--profile] [the compiler's options]

        With --function, the cell defines that host function as a HostFunction, and runs nothing.

        %%cuda --function NAME [--pointers host] [the compiler's options]
        """
        try:
            with _forgetting_on_failure(line, cell, shell.user_ns):
                return _run_cell(line, cell, shell.user_ns)
        except (ValueError, ImportError, NotImplementedError) as error:
            # The mistake is in the cell, so gpuadd's own frames would only hide it.
            shown = f"{type(error).__name__}: {error}".splitlines()
            error.__dict__["_render_traceback_"] = lambda: shown
            raise

    shell.register_magic_function(cuda, "cell")
