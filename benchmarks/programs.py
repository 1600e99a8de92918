"""How long `gpuadd run` takes over a whole program, from the command to its verdict. No GPU."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import print_table, verdict

from gpuadd._toolchain.toolkit import find_toolkit

EXAMPLE = Path(__file__).parents[1] / "examples/vector_add.cu"
CPP_HEADERS = "#include <chrono>\n#include <iostream>\n#include <random>\n#include <vector>\n"


def seconds(*command: str | Path) -> float:
    """The example checks its own sums, so a status of 0 says that they are right."""
    start = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    return time.perf_counter() - start


def row(title: str, source: Path) -> list[str]:
    run = sys.executable, "-m", "gpuadd", "run", source
    build = find_toolkit().nvcc, source, "-o", source.with_suffix("")
    rounds = [(seconds(*run), seconds(*build)) for _ in range(7)]
    ours, nvcc = map(statistics.median, zip(*rounds, strict=True))
    return [title, f"{ours:.2f}", f"{nvcc:.2f}", *verdict(ours / 4, 1, at_most=True)]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        plain, heavy = Path(folder, "plain.cu"), Path(folder, "heavy.cu")
        plain.write_text(EXAMPLE.read_text())
        heavy.write_text(CPP_HEADERS + EXAMPLE.read_text())
        rows = row("`vector_add.cu`", plain), row("The same, with four C++ headers", heavy)
    header = ["10^6 elements", "`gpuadd run`", "nvcc's build alone", "Of 4 s", "Target"]
    print_table("Seconds to compile, run and check a program", header, rows)


if __name__ == "__main__":
    main()
