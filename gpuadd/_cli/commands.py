"""Parses the command line, and runs the command that it names."""

import argparse
import json
import os
import re
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NoReturn, TextIO

import gpuadd
from gpuadd._cli import demo, file_sum
from gpuadd._display.text import printable
from gpuadd._files import descriptor_of
from gpuadd._own_process import prepare_process

_USERS_ERRORS = (
    gpuadd.GPUError,
    ArithmeticError,
    ImportError,
    IndexError,
    MemoryError,
    NotImplementedError,
    OSError,
    TypeError,
    ValueError,
)


def _numbers(text: str) -> tuple[int, ...]:
    """Reads 1000x1000, 1000,1000 or (1000, 1000); and 1_000_000, 1e6 or 2^20 for one number."""
    numbers = []
    for word in re.split(r"[x,]", text.lower().strip("() ").removesuffix(",")):
        found = re.fullmatch(r" *(-?)(0|[1-9](?:_?[0-9])*)(?:(e|\^|\*\*)([0-9]{1,2}))? *", word)
        if not found:
            raise argparse.ArgumentTypeError(
                f"{text!r} is not like 1024, 1e6, 2^20 or 16x16 (a comma parts axes, not digits)"
            )
        base, power = int(found[2]), int(found[4] or 1)
        size = base * 10**power if found[3] == "e" else base**power
        numbers.append(-size if found[1] else size)
    return tuple(numbers)


def _shape(text: str) -> tuple[int, ...]:
    if re.fullmatch(r"[1-9][0-9]{0,2}(,[0-9]{3})+", text):
        raise argparse.ArgumentTypeError(
            f"write {text.replace(',', '')} for one axis, or {text.replace(',', 'x')} for several"
        )
    return _numbers(text)


def _number_or_numbers(text: str) -> int | tuple[int, ...]:
    numbers = _numbers(text)
    return numbers if len(numbers) > 1 else numbers[0]


def _output(text: str) -> str:
    if text in ("-", "/dev/stdout") and sys.__stdout__ is None:
        raise argparse.ArgumentTypeError("standard output is closed")
    return "/dev/stdout" if text == "-" else text


def _stream_beside(output: str | None) -> TextIO:
    """Where to print, so that an output which takes standard output has it to itself."""
    return sys.stderr if output and descriptor_of(output) == 1 else sys.stdout


def _print_json(value: object, file: TextIO | None = None) -> None:
    print(json.dumps(value, indent=2), file=file)


def _query(options: argparse.Namespace) -> None:
    gpus = gpuadd.devices() if options.device is None else []
    shown: Sequence[gpuadd.GPUInfo | gpuadd.CPUInfo] = gpus or [gpuadd.device_query(options.device)]
    if options.json:
        _print_json([info.to_dict() for info in shown])
    else:
        print(*shown, sep="\n\n")


def _sum_options(options: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("dtype", "per_thread", "device")}


def _plan(options: argparse.Namespace) -> None:
    plan = gpuadd.plan(options.shape, block=options.block, **_sum_options(options))
    location = None if options.locate is None else plan.locate(options.locate)
    if options.svg:
        plan.draw(options.locate).save(options.svg)
    stream = _stream_beside(options.svg)
    if options.json:
        _print_json(plan.to_dict() | ({"location": location.to_dict()} if location else {}), stream)
    else:
        print(*filter(None, [plan, location]), sep="\n\n", file=stream)


def _sweep(options: argparse.Namespace) -> None:
    stream = _stream_beside(options.save)
    sweep = gpuadd.sweep(options.shape, blocks=options.blocks, **_sum_options(options))
    if options.json:
        fields = sweep.to_dict()
        ties = [fields["rows"][sweep.rows.index(row)] for row in sweep.ties]
        _print_json(fields | {"best": ties[0], "ties": ties}, stream)
    else:
        print(sweep, file=stream)
    if options.save:
        sweep.save(options.save)


def _add(options: argparse.Namespace) -> None:
    file_sum.add_files(options.a, options.b, options.out, options.device, options.dtype)


def _run(options: argparse.Namespace) -> int:
    status: int = import_module("gpuadd._programs.command").run_command(options)
    return status


def _exec(options: argparse.Namespace) -> int:
    status: int = import_module("gpuadd._programs.exec_command").exec_command(options)
    return status


def _grade(options: argparse.Namespace) -> int:
    for package in ("nbclient", "ipykernel"):
        if not find_spec(package):
            raise ImportError(
                f"grade needs {package}, from the extra: pip install 'gpuadd[notebooks]'"
            )
    status: int = import_module("gpuadd._cli.grade").grade_command(options)
    return status


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="gpuadd", description=gpuadd.__doc__)
    parser.add_argument("--version", action="version", version=f"gpuadd {gpuadd.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[Any], int | None], does: str) -> Callable[..., object]:
        subparser = commands.add_parser(
            name, help=does, description=f"{does[0].upper()}{does[1:]}."
        )
        subparser.set_defaults(run=run)
        return subparser.add_argument

    command("demo", lambda _: demo.run(), "run the 1D and 2D examples, check and time them")
    query = command("query", _query, "describe the GPUs, or the CPU and why there is none")
    plan = command("plan", _plan, "show the launch that a sum would take; needs no GPU")
    sweep = command("sweep", _sweep, "time a sum with many blocks, or with no GPU estimate it")
    add = command("add", _add, "add two .npy files of any size")
    run = command("run", _run, "compile a CUDA program, run it and find its mistakes; needs no GPU")
    execute = command("exec", _exec, "run make, cmake or a script, and check its CUDA programs")
    grade = command("grade", _grade, "run submitted notebooks, and give each exercise's verdict")

    add("a", metavar="A.npy")
    add("b", metavar="B.npy")
    destination = "where the sum goes: a file, which may be an input, or - for standard output"
    add("-o", "--out", type=_output, required=True, metavar="C.npy", help=destination)
    add("--dtype", help="the type to add in, as for numpy.add; default: that of the inputs' sum")
    add("--device", help="cpu, cuda, cuda:1 or an index")
    devices = "cuda:1 or an index"
    query("device", nargs="?", help=f"cpu, {devices}, or a GPU of the catalogue, such as T4")
    for argument in (plan, sweep):
        argument("shape", type=_shape, help="such as 1000000, 2^24 or 1000x1000")
        argument("--dtype", default="float32", help="default: float32")
    plan("--block", type=_number_or_numbers, help="such as 256, 16x16 or 8x8x4, with x first")
    plan("--per-thread", type=int, metavar="N", help="elements that a thread adds")
    plan("--device", help=f"{devices}, or a GPU of the catalogue, such as T4")
    plan("--locate", type=_number_or_numbers, metavar="INDEX", help="such as 1026 or 35,89")
    plan("--svg", type=_output, metavar="FILE", help="draw the launch there; - is standard output")
    sweep("--blocks", type=_number_or_numbers, nargs="+", metavar="BLOCK", help="such as 64 16x16")
    sweep("--per-thread", type=int, nargs="+", metavar="N", help="elements that a thread adds")
    sweep("--device", help=f"{devices}, or for estimates a GPU of the catalogue, such as T4")
    sweep("--save", type=_output, metavar="FILE", help="keep the result there, for Sweep.load")
    run("source", metavar="FILE.cu", help="its host code runs natively: this is no sandbox")
    more = "more .cu, .cpp, .cc or .c files, then the program's arguments, which may follow --"
    run("words", nargs="*", metavar="ARGUMENT", help=more)
    run("-I", dest="folders", action="append", default=[], metavar="DIR", help="has headers")
    run("-D", dest="macros", action="append", default=[], metavar="NAME=VALUE", help="a macro")
    run("--option", action="append", default=[], help="for nvcc, as in --option=-std=c++20")
    run("--device", help="cuda to run it on the GPU too, or a GPU of the catalogue, such as T4")
    execute("program", metavar="COMMAND", help="it runs natively: this is no sandbox")
    execute("words", nargs=argparse.REMAINDER, metavar="ARGUMENT", help="for the command")
    execute("--device", help="a GPU of the catalogue, such as T4")
    for argument in (run, execute):
        argument(
            "--timeout", type=float, default=60, metavar="SECONDS", help="for a run; default: 60"
        )
        argument("--profile", action="store_true", help="print kernels' counters and estimates")
    submitted = "or a folder of them; their code runs with your rights: this is no sandbox"
    grade("notebooks", type=Path, nargs="+", metavar="NOTEBOOK", help=submitted)
    handout = "your own notebook, with the graded cells; default: the course's lessons"
    grade("--handout", type=Path, metavar="NOTEBOOK", help=handout)
    grade("--timeout", type=int, default=60, metavar="SECONDS", help="for a cell; default: 60")
    for argument in (query, plan, sweep, run, grade):
        argument("--json", action="store_true", help="print JSON")
    return parser


def _parse(words: list[str]) -> argparse.Namespace:
    """What follows -- is for the program. argparse would refuse it after an option."""
    split = words.index("--") if words[:1] == ["run"] and "--" in words[2:] else len(words)
    options = _make_parser().parse_args(words[:split])
    options.after_dashes = words[split + 1 :]
    return options


def _say(message: object) -> None:
    if isinstance(message, OSError) and message.filename:
        message = f"{message.filename}: {message.strerror}"
    erase_progress = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(f"{erase_progress}gpuadd:", *map(printable, str(message).splitlines()), file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parse(sys.argv[1:] if arguments is None else list(arguments))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say(f"warning: {message}")
            status: int = options.run(options) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as under `head`; and Python flushes once more at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except _USERS_ERRORS as error:
        _say(error if str(error) else type(error).__name__)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def run() -> NoReturn:
    """Runs the command as a process of its own, and exits with its status."""
    prepare_process()
    sys.exit(main())
