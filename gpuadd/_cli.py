"""The gpuadd command."""

import argparse
import sys
from collections.abc import Sequence

import gpuadd
from gpuadd import _demo


def _query() -> int:
    print("\n\n".join(map(str, gpuadd.devices())) or gpuadd.device_query())
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="gpuadd", description=gpuadd.__doc__)
    parser.add_argument("--version", action="version", version=f"gpuadd {gpuadd.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    demo = commands.add_parser("demo", help="run the 1D and 2D examples, check and time them")
    demo.set_defaults(run=_demo.run)
    query = commands.add_parser("query", help="describe the GPUs, or the CPU and why there is none")
    query.set_defaults(run=_query)

    command = parser.parse_args(arguments)
    try:
        return int(command.run())
    except (gpuadd.GPUError, MemoryError, ValueError) as error:
        print(f"gpuadd: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
