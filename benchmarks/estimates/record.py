"""Times every launch on this GPU, and writes the times to recorded/, or to the folder given."""

import json
import sys
from pathlib import Path

import fitted
import held_out
from launches import FOLDER

import gpuadd
from gpuadd._hardware import catalogue

if __name__ == "__main__":
    gpu = gpuadd.device_query("cuda")
    times = {str(x): float(f"{x.measure(gpu):.4g}") for x in fitted.LAUNCHES + held_out.LAUNCHES}
    folder = Path(sys.argv[1]) if sys.argv[1:] else FOLDER / "recorded"
    record = {"gpu": gpu.name, "measured_seconds": times}
    path = folder / f"{catalogue.find(gpu.name) or gpu.name}.json"
    path.write_text(json.dumps(record, indent=1) + "\n")
