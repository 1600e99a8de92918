"""Pickles. Those in data/ were made by earlier releases, and must open in every later one."""

import copy
import dataclasses
import io
import pickle
import re

import numpy as np
import pytest
from support import DATA, SAVED, assert_consistent, run_python

import gpuadd
import gpuadd.records

# Each of these files maps a name to a value and its repr in the release that made it.
WITH_REPRS = "findings_1", "records_3"
ADDED_SINCE = ", estimated=False|, limiter=None|, stream=None, concurrent=None"


def load(name):
    return pickle.loads((DATA / f"{name}.pickle").read_bytes())


class PublicUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        assert not module.startswith("gpuadd._"), (module, name)
        return super().find_class(module, name)


def round_trip(value):
    return PublicUnpickler(io.BytesIO(pickle.dumps(value))).load()


@pytest.mark.parametrize("file", WITH_REPRS)
def test_each_value_opens_whole_and_pickles_under_public_names(file):
    stored = load(file)
    assert len(stored) > 15
    for name, (value, text) in stored.items():
        again = round_trip(value)
        shown = (re.sub(ADDED_SINCE, "", repr(x)) for x in (value, again))
        assert (*shown, type(again)) == (text, text, type(value)), name
        if hasattr(value, "to_dict"):
            assert value.to_dict() == again.to_dict() == copy.deepcopy(value).to_dict(), name
        if hasattr(value, "_repr_html_"):
            assert value._repr_html_() == again._repr_html_(), name


def test_plans_of_format_3_still_locate_their_elements():
    stored = {name: value for name, (value, _) in load("records_3").items()}
    kinds = [name.removeprefix("location_") for name in stored if name.startswith("location_")]
    assert len(kinds) > 8
    for kind in kinds:
        plan, location = stored[f"plan_{kind}"], stored[f"location_{kind}"]
        assert plan.locate(777) == round_trip(plan).locate(777) == location


def test_a_plan_of_format_4_still_locates_its_elements():
    plan, location = load("plan_4")
    assert plan.locate(777) == round_trip(plan).locate(777) == location


def test_plans_and_records_that_were_pickled_in_format_1():
    stored = load("records_1")
    textbook, vectorized, staged, on_cpu, by_numpy = stored["plans"]
    assert (textbook.function, textbook.registers, textbook.steps) == ("textbook_2d<float>", 22, ())
    assert (on_cpu.route, by_numpy.route, "1,016,064" in str(textbook)) == ("cpu", "numpy", True)
    a = np.ones((40, 300), "f")
    todays = [
        gpuadd.plan((1000, 1000), block=(16, 16), device="T4"),
        gpuadd.plan((11, 301), device="H100"),
        gpuadd.explain(a, a[0], device="A100"),
    ]
    for old, new, location in zip(
        (textbook, vectorized, staged), todays, stored["locations"], strict=True
    ):
        assert old.locate(1234) == new.locate(1234) == location
        assert old.draw().svg == new.draw().svg
        assert round_trip(old) == old
    assert stored["unguarded"] == todays[0].unguarded
    assert stored["diagram"].svg.startswith("<svg")
    assert stored["row"] == gpuadd.Sweep.load(SAVED[gpuadd.Sweep]).best
    assert stored["devices"][0] == dataclasses.replace(gpuadd.device_query("T4"), clock_khz=None)
    assert (stored["devices"][1].threads, stored["memory"].gpu_in_use) == (2, 0)
    assert (stored["errors"][0].step, type(stored["errors"][1])) == (
        "cudaMalloc",
        gpuadd.LaunchError,
    )
    assert stored["functions"] == [gpuadd.add, gpuadd.plan, gpuadd.to_device]


def test_a_programs_run_from_before_copies_and_streams_were_recorded():
    stored = [value for file in WITH_REPRS for value, _ in load(file).values()]
    runs = [x for x in stored if isinstance(x, gpuadd.ProgramRun)]
    assert {x.copies for x in runs} == {()}
    assert {(y.stream, y.concurrent) for x in runs for y in x.launches} == {(None, None)}


def test_plans_of_the_kernel_that_format_1_called_tiled():
    for plan, locations in load("transposed_plans_1"):
        for same in (plan, round_trip(plan)):
            assert [same.locate(i) for i in (0, 70, 1234, -1)] == locations
        assert "The grid: 24 \N{MULTIPLICATION SIGN} 1 blocks" in plan.draw().svg
        assert_consistent(plan)


@pytest.mark.parametrize(
    "value", [gpuadd.plan(9, device="T4"), gpuadd.device_query("T4")], ids=["plan", "gpu"]
)
def test_a_pickle_from_a_later_release(value):
    state = value.__getstate__()
    state["version"] += 1
    with pytest.raises(ValueError, match=f"format {state['version']}, by a later gpuadd"):
        object.__new__(type(value)).__setstate__(state)


def test_the_names_are_public_however_the_classes_were_imported():
    code = """
        import gpuadd.records, gpuadd.course
        from gpuadd._pickling import Record
        def below(kind):
            return [x for child in kind.__subclasses__() for x in (child, *below(child))]
        for kind in below(Record):
            if not kind.__subclasses__():
                print(kind.__module__, kind.__name__)
        """
    named = [line.split() for line in run_python(code).stdout.splitlines()]
    assert ["gpuadd", "Finding"] in named
    for module, name in named:
        assert name in {"gpuadd": gpuadd, "gpuadd.records": gpuadd.records}[module].__all__
