"""Reads the report that ptxas, NVIDIA's assembler, prints with -v."""

import re

# NVRTC starts the line of a stack frame with "ptxas .", and nvcc only indents it.
_STATISTICS = re.compile(r"^(ptxas +(info|\.)|    \d+ bytes stack frame).*\n?", re.MULTILINE)


def drop_statistics(log: str) -> str:
    """Returns a compiler's log without the report."""
    return _STATISTICS.sub("", log)


def _section(report: str, kernel: str) -> str:
    """The part about one kernel. The device functions that it calls are assembled anew for it."""
    after = report.partition(f"Compiling entry function '{kernel}'")[2]
    return after.partition("Compiling entry function")[0]


def count_registers(report: str, kernel: str) -> int:
    return int(re.findall(r"Used (\d+) registers", _section(report, kernel))[0])


def read_frame_bytes(report: str, kernel: str) -> dict[str, int]:
    """Returns the size of the stack frame of a kernel and of each device function, by symbol."""
    # With -G, a device function is assembled only once, and is listed outside any kernel's part.
    text = report + _section(report, kernel)
    found = re.findall(r"Function properties for (\S+)\n.*?(\d+) bytes stack frame", text)
    return {symbol: int(size) for symbol, size in found}
