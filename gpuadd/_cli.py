"""The gpuadd command."""

import argparse
import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

import gpuadd
from gpuadd import _demo


def _numbers(text: str) -> tuple[int, ...]:
    """Reads 1000x1000, 1000,1000 or (1000, 1000); and 1_000_000, 1e6 or 2^20 for one number."""
    numbers = []
    for word in re.split(r"[x,]", text.lower().strip("() ").removesuffix(",")):
        found = re.fullmatch(r" *(0|[1-9][0-9_]*)(?:(e|\^|\*\*)([0-9]{1,2}))? *", word)
        if not found:
            raise argparse.ArgumentTypeError(
                f"{text!r} is not like 1024, 1e6, 2^20 or 16x16 (a comma parts axes, not digits)"
            )
        base, power = int(found[1]), int(found[3] or 1)
        numbers.append(base * 10**power if found[2] == "e" else base**power)
    return tuple(numbers)


def _number_or_numbers(text: str) -> int | tuple[int, ...]:
    numbers = _numbers(text)
    return numbers if len(numbers) > 1 else numbers[0]


def _print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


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
    if options.json:
        _print_json(plan.to_dict() | ({"location": location.to_dict()} if location else {}))
    else:
        print(*filter(None, [plan, location]), sep="\n\n")


def _sweep(options: argparse.Namespace) -> None:
    sweep = gpuadd.sweep(options.shape, blocks=options.blocks, **_sum_options(options))
    if options.json:
        fields = sweep.to_dict()
        ties = [fields["rows"][sweep.rows.index(row)] for row in sweep.ties]
        _print_json(fields | {"best": ties[0], "ties": ties})
    else:
        print(sweep)
    if options.save:
        sweep.save(options.save)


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

    command("demo", lambda _: _demo.run(), "run the 1D and 2D examples, check and time them")
    query = command("query", _query, "describe the GPUs, or the CPU and why there is none")
    plan = command("plan", _plan, "show the launch that a sum would take; needs no GPU")
    sweep = command("sweep", _sweep, "check and time a sum with many blocks")

    devices = "cuda:1 or an index"
    query("device", nargs="?", help=f"cpu, {devices}, or a GPU of the catalogue, such as T4")
    for argument in (plan, sweep):
        argument("shape", type=_numbers, help="such as 1000000, 2^24 or 1000x1000")
        argument("--dtype", default="float32", help="default: float32")
    plan("--block", type=_number_or_numbers, help="such as 256, 16x16 or 8x8x4, with x first")
    plan("--per-thread", type=int, metavar="N", help="elements that a thread adds")
    plan("--device", help=f"{devices}, or a GPU of the catalogue, such as T4")
    plan("--locate", type=_number_or_numbers, metavar="INDEX", help="such as 1026 or 35,89")
    plan("--svg", metavar="FILE", help="draw the launch there")
    sweep("--blocks", type=_number_or_numbers, nargs="+", metavar="BLOCK", help="such as 64 16x16")
    sweep("--per-thread", type=int, nargs="+", metavar="N", help="elements that a thread adds")
    sweep("--device", help=devices)
    sweep("--save", metavar="FILE", help="keep the result there, for Sweep.load")
    for argument in (query, plan, sweep):
        argument("--json", action="store_true", help="print JSON")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _make_parser().parse_args(arguments)
    try:
        status: int = options.run(options) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as under `head`; and Python flushes once more at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (gpuadd.GPUError, IndexError, MemoryError, OSError, TypeError, ValueError) as error:
        print(f"gpuadd: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
