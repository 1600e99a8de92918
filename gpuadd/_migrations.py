"""Opens the pickles of earlier releases.

Two things can be out of date in one. Its fields may be in an earlier format, which the migrations
below bring up to date, one version at a time. And it may name a private module that has since been
retired, for which RetiredModules stands in.
"""

from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

State = dict[str, Any]


def _plan_with_steps(state: State) -> State:
    """Version 2 lists the steps, and renames two fields of the geometry."""
    if geometry := state["_geometry"]:
        fields = geometry.__dict__
        fields["given"], fields["row_alignment"] = fields.pop("stated"), fields.pop("lead_bytes")
    return state | {"steps": ()}


def _plan_with_tiles(state: State) -> State:
    """Version 3 has band_tiles only for add_transposed. Before, it was 0 for the other kernels."""
    if (geometry := state["_geometry"]) and not geometry.band_tiles:
        del geometry.__dict__["band_tiles"]
    return state


def _plan_with_plain_geometry(state: State) -> State:
    """Version 4 holds the geometry as plain data, and not as an object of a private class."""
    plain = state["_geometry"] and state["_geometry"].to_plain()
    if plain and "band_tiles" in plain:
        plain["kind"] = "transposed"
    return state | {"_geometry": plain}


def _plan_with_loops(state: State) -> State:
    """Version 5 has one more kind of geometry, for add_strided. The earlier kinds are unchanged."""
    return state


def _finding_in_parts(state: State) -> State:
    """Version 2 has the message's parts. An earlier message is taken whole, as the fact."""
    return state | {"fact": state["message"], "notes": (), "help": None}


def _finding_with_path(state: State) -> State:
    """Version 3 has the path of the line's file. An earlier finding kept at most a name."""
    return state | {"path": None}


def _with_file(state: State) -> State:
    """Version 2 names the header that a line is in. Before, every line was of the source itself."""
    return state | {"file": None}


def _access_with_bits(state: State) -> State:
    """Version 3 marks a value of unknown type. Before, every value was shown as a number."""
    return state | {"is_bits": False}


def _access_with_element(state: State) -> State:
    """Version 4 can spell an element as tile[1][0]. Before, every array was shown as flat."""
    return state | {"element": None}


def _run_with_counters(state: State) -> State:
    """Version 2 has counters. An earlier run kept none."""
    return state | {"counters": None}


def _report_with_estimates(state: State) -> State:
    """Version 2 has counters, and the estimates that were asked for. An earlier one kept none."""
    return state | {"counters": None, "_gpu": None, "_estimates": {}}


def _row_that_may_be_estimated(state: State) -> State:
    """Version 2 can hold an estimate. Before, every row was a measurement."""
    return state | {"estimated": False, "limiter": None}


def _launch_with_stream(state: State) -> State:
    """Version 2 has the launch's stream, and whether it is concurrent. Neither was recorded."""
    return state | {"stream": None, "concurrent": None}


def _program_run_with_copies(state: State) -> State:
    """Version 2 has the copies, and a GPU's run has the simulator's estimates. Neither was kept."""
    return state | {"copies": (), "_estimated": None}


# For each class, the migration from version 1 to 2, from 2 to 3, and so on. To change a class's
# fields, add one here: that also raises the version that new pickles have.
_MIGRATIONS: dict[str, list[Callable[[State], State]]] = {
    "Plan": [_plan_with_steps, _plan_with_tiles, _plan_with_plain_geometry, _plan_with_loops],
    "Finding": [_finding_in_parts, _finding_with_path],
    "Access": [_with_file, _access_with_bits, _access_with_element],
    "Requests": [_with_file],
    "Run": [_run_with_counters],
    "Launch": [_launch_with_stream],
    "ProgramRun": [_program_run_with_copies],
    "Report": [_report_with_estimates],
    "SweepRow": [_row_that_may_be_estimated],
}


def current_version(kind: str) -> int:
    return 1 + len(_MIGRATIONS.get(kind, ()))


def migrate(kind: str, state: State) -> State:
    """Returns the fields in today's format. A state with no version is of version 1."""
    state = dict(state)
    version = state.pop("version", 1)
    if version > current_version(kind):
        raise ValueError(f"this {kind} was pickled in format {version}, by a later gpuadd")
    for migration in _MIGRATIONS.get(kind, [])[version - 1 :]:
        state = migration(state)
    return state


# Each retired module that a pickle can name, and the module that has its classes today.
_RETIRED = {
    "_checker": "gpuadd",
    "_checker.findings": "gpuadd",
    "_checker.grader": "gpuadd",
    "_checker.runs": "gpuadd.records",
    "_checker.stories": "gpuadd.records",
    "_devices": "gpuadd",
    "_devices.memory_info": "gpuadd",
    "_devices.query": "gpuadd",
    "_inspect.canvas": "gpuadd.records",
    "_inspect.earlier_geometry": "gpuadd._inspect.transposed_geometry",
    "_inspect.occupancy": "gpuadd.records",
    "_inspect.sweep_rows": "gpuadd.records",
    "_seeing": "gpuadd",
    "_seeing.diagram": "gpuadd.records",
    "_seeing.geometry": "gpuadd._inspect.geometry",
    "_seeing.plans": "gpuadd._inspect.plans",
    "_seeing.sweeps": "gpuadd.records",
}
_RENAMED_CLASSES = {"Story": "AccessTrace"}


class RetiredModules:
    """A finder for sys.meta_path, which Python asks only when no real module has the name."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not name.startswith("gpuadd.") or name.removeprefix("gpuadd.") not in _RETIRED:
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python makes its usual empty module."""

    def exec_module(self, module: ModuleType) -> None:
        successor = import_module(_RETIRED[module.__name__.removeprefix("gpuadd.")])

        def find_class(name: str) -> object:
            return getattr(successor, _RENAMED_CLASSES.get(name, name))

        vars(module)["__getattr__"] = find_class
