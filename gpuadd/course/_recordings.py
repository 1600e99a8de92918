"""The folder of recordings. Its index.json has the GPU's name, and an entry for each call."""

import json
import os
from pathlib import Path
from typing import Any

from gpuadd._grading import Report
from gpuadd._hardware.query import device_query
from gpuadd._inspect.results import Result
from gpuadd._inspect.traces import Trace
from gpuadd.course._calls import RESULTS, Call

FOLDER = Path(__file__).with_name("recorded")
_INDEX = "index.json"


def _read_index(folder: Path) -> Any:
    return json.loads((folder / _INDEX).read_bytes())


def gpu_name() -> str:
    return str(_read_index(FOLDER)["gpu"])


def find(call: Call) -> dict[str, Any] | None:
    entry: dict[str, Any] | None = _read_index(FOLDER)["calls"].get(str(call))
    return entry


def load(call: Call, entry: dict[str, Any]) -> Result:
    return RESULTS[call.function].load(FOLDER / entry["file"])


def save_if_asked(call: Call, result: Report | Result) -> None:
    """notebooks/refresh.py names a folder in GPUADD_COURSE_RECORDS."""
    if "GPUADD_COURSE_RECORDS" not in os.environ or not result:
        return
    folder = Path(os.environ["GPUADD_COURSE_RECORDS"])
    calls = _read_index(folder)["calls"] if (folder / _INDEX).exists() else {}
    if isinstance(result, Report):
        names = "gb_per_s", "timed_shape", "share_of_gpuadd"
        entry: dict[str, Any] = {"speed": {name: getattr(result, name) for name in names}}
    else:
        kind, suffix = call.function.__name__, "npz" if isinstance(result, Trace) else "json"
        entry = {"file": f"{kind}-{len(list(folder.glob(f'{kind}-*'))) + 1}.{suffix}"}
        result.save(folder / entry["file"])
    calls[str(call)] = {"launches": call.launches(), **entry}
    index = {"gpu": device_query().name, "calls": calls}
    (folder / _INDEX).write_text(json.dumps(index, indent=1) + "\n")
