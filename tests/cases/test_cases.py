"""Runs each case, TOPIC/NAME.cu, and compares what the user reads with NAME.expected.

A program is run first. Then the case's statements are run in turn, as at Python's prompt, and `run`
is the last run that was shown. A kernel has the name that it has in the source.

After a change that is meant, run pytest with --rewrite-expected, and read the diff.
"""

import ast
import re
import textwrap

import pytest
from learner import needs_nvrtc
from learner.cases import CASES, FOLDER, RECORDED_PROGRAMS, recorded_output

import gpuadd

# A finding's other fields, `message`, `path` and `code`, are in the text of its run.
FIELDS = "kind error access argument array file line launch threads elements block thread index"

# What may differ between machines, or between versions of CUDA, and the text that stands for it.
MASKS = {
    r"address 0x[0-9a-f]{5,}": "address 0x...",
    r"cudaErrorInvalidConfiguration": "cudaErrorInvalidValue",
}


def fill(text):
    return textwrap.fill(
        text, 100, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False
    )


def mask(text):
    for pattern, replacement in MASKS.items():
        text = re.sub(pattern, replacement, text)
    return text


def mask_paragraph(paragraph):
    """A masked message is wrapped again, since its line breaks depend on the text that is gone."""
    message = re.sub(r"\n +", " ", paragraph[0].lstrip())
    return paragraph[0] if mask(message) == message else fill(mask(message))


def describe_fields(value, names):
    values = {name: getattr(value, name, None) for name in names.split()}
    words = (f"{name}={x!r}".replace(", ", ",") for name, x in values.items() if x is not None)
    return fill(" ".join(words))


def describe(run):
    """The run as it prints, and then its fields and those of each finding."""
    assert bool(run) == run.ok
    text = mask(re.sub(r"^  \S.*(\n    \S.*)*", mask_paragraph, repr(run), flags=re.MULTILINE))
    findings = [describe_fields(finding, FIELDS) for finding in run.findings]
    # A long run prints only its first findings.
    unwrapped = " ".join(repr(run).split())
    is_long = "more, in .findings" in unwrapped
    rest = [fill(x.message) for x in run.findings if is_long and x.fact not in unwrapped]
    return [text, *rest, "Fields:", describe_fields(run, "ok exit_status"), *findings]


def enter(statement, names):
    """Runs a statement as Python's prompt does, and returns the lines that it shows."""
    if not isinstance(ast.parse(statement).body[0], ast.Expr):
        exec(statement, names)
        return []
    try:
        value = eval(statement, names)
    except gpuadd.LaunchError as error:
        return [f"LaunchError: {error}"]
    if not isinstance(value, gpuadd.Run):
        return [] if value is None else [str(value)]
    names["run"] = value
    return describe(value)


def transcribe(case):
    """Returns the text that the case shows, and its last run."""
    names, lines = case.namespace(), []
    if case.is_program:
        names["run"] = gpuadd.run(case.path)
        lines += describe(names["run"])
    for statement in case.statements:
        lines += [f">>> {statement}", *enter(statement, names)]
    text = re.sub(rf"\S*tests/cases/{case.path.parent.name}/", "", "\n".join(lines))
    return text + "\n", names.get("run")


def as_parameter(case):
    marks = [pytest.mark.programs if case.is_program else needs_nvrtc]
    if "<thrust/" in case.source:
        marks.append(pytest.mark.slow)
    return pytest.param(case, id=case.name, marks=marks)


@pytest.mark.parametrize("case", [as_parameter(case) for case in CASES.values()])
def test_case(case, request, usual_stack):
    transcript, run = transcribe(case)
    if case.is_right:
        assert run.ok, run
    if case.name in RECORDED_PROGRAMS:
        assert run.output == recorded_output(case.name)

    expected = case.path.with_suffix(".expected")
    if request.config.getoption("--rewrite-expected"):
        expected.write_text(transcript)
    assert transcript == expected.read_text()


def test_each_case_is_described_and_run_and_has_its_expected_file():
    cases = CASES.values()
    assert [x.name for x in cases if not re.match(r"// [^>]", x.source)] == []
    assert [x.name for x in cases if not (x.is_program or x.statements)] == []
    assert {x.path.with_suffix(".expected") for x in cases} == set(FOLDER.glob("*/*.expected"))
