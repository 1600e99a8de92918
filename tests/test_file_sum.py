"""gpuadd add: .npy files of any layout and size, and an output that is whole or absent."""

import io
import os
import pickle
import pty
import signal
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from support import DTYPES, assert_same, not_on_standin, python_env, random_values, run_python

from gpuadd import _core, _files
from gpuadd._cli import file_sum, npy
from gpuadd._cli.commands import main

ADD = ["add", "a.npy", "b.npy", "-o", "c.npy"]


@pytest.fixture(autouse=True)
def folder(tmp_path, environment):
    environment.chdir(tmp_path)
    environment.setattr(file_sum, "TILE_BYTES", 256)
    environment.setattr(npy, "WINDOW_BYTES", 300)


def save(a, b):
    np.save("a.npy", a)
    np.save("b.npy", b)


def as_saved(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def contents():
    return {
        entry.name: entry.is_file() and np.fromfile(entry, "B").tobytes() for entry in os.scandir()
    }


stored_types = st.tuples(st.sampled_from(DTYPES), st.sampled_from("<>"), st.sampled_from("CF"))


@settings(
    deadline=None, derandomize=True, max_examples=200, suppress_health_check=list(HealthCheck)
)
@given(
    mutually_broadcastable_shapes(num_shapes=2, max_dims=4, max_side=9), stored_types, stored_types
)
def test_any_order_byte_order_and_shapes(device, shapes, a_type, b_type):
    a, b = (
        random_values(shape, dtype, seed).astype(dtype.newbyteorder(ends), order)
        for seed, (shape, (dtype, ends, order)) in enumerate(
            zip(shapes.input_shapes, (a_type, b_type), strict=True)
        )
    )
    save(a, b)
    assert main(ADD) == 0
    assert_same(np.load("c.npy").copy("C"), np.array(a + b, order="C"))


@pytest.mark.parametrize("orders", ["CC", "CF", "FC", "FF"])
@pytest.mark.parametrize(
    "shapes", [[(61, 53)] * 2, [(61, 53), (53,)], [(7, 9, 11)] * 2, [(0, 3), (3,)]]
)
def test_the_file_is_the_one_that_numpy_would_save(device, orders, shapes):
    a, b = (random_values(shapes[i], "f", i).copy(orders[i]) for i in range(2))
    save(a, b)
    assert main(ADD) == 0
    assert contents()["c.npy"] == as_saved(a + b)


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_later_versions_of_the_format(device, version):
    with open("a.npy", "wb") as file:
        np.lib.format.write_array(file, np.arange(99), version)
    assert main(["add", "a.npy", "a.npy", "-o", "sum"]) == 0
    assert_same(np.load("sum"), 2 * np.arange(99))


def test_as_many_axes_as_numpy_has(device):
    a, b = np.arange(99).reshape(99, *[1] * 63), np.arange(3)
    save(a, b)
    assert main(ADD) == 0
    assert contents()["c.npy"] == as_saved(a + b)


def test_types_that_only_numpy_adds(environment):
    environment.setenv("GPUADD_DEVICE", "cpu")
    for a, b in [
        (np.arange(99).astype("M8[D]"), np.timedelta64(3, "h")),
        (["a", "bc"], ["d", "e"]),
    ]:
        save(a, b)
        assert main(ADD) == 0
        assert contents()["c.npy"] == as_saved(np.add(a, b))


def test_the_output_may_be_an_input(device):
    a = random_values((40, 40), "i")
    save(a, a.T)
    os.chmod("b.npy", 0o640)
    os.symlink("b.npy", "link.npy")
    assert main(["add", "a.npy", "b.npy", "-o", "link.npy"]) == 0
    assert_same(np.load("b.npy"), a + a.T)
    assert (os.path.islink("link.npy"), os.stat("b.npy").st_mode & 0o777) == (True, 0o640)


def test_a_draft_has_the_old_files_owner_and_mode_from_the_start(environment):
    environment.setattr(_files, "_open_unnamed", lambda _: None)
    save([1], [2])
    owner = os.getuid() or 1234
    os.chown("a.npy", owner, -1)
    os.chmod("a.npy", 0o600)
    with _files.replacing("a.npy") as file:
        draft = os.fstat(file.fileno())
    assert (draft.st_uid, draft.st_mode & 0o777) == (owner, 0o600)


def assert_refused(capsys, cause, arguments=ADD):
    before = contents()
    assert main([*arguments, "--device=cpu"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("gpuadd: ")
    assert cause in line
    assert contents() == before


WHOLE = as_saved(np.arange(100))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "b.npy: it is empty"),
        (WHOLE[:-1], "b.npy: it is truncated, at 927 of its 928 bytes"),
        (WHOLE[:40], "b.npy: its header is truncated"),
        (WHOLE[:7], "b.npy: its header is truncated"),
        (WHOLE.replace(b"(100,)", b"(-10,)"), "damaged"),
        (WHOLE.replace(b"{", b"("), "damaged"),
        (as_saved(np.array([{}])), "b.npy: it holds pickled"),
        (pickle.dumps(np.arange(100)), "b.npy: it is a pickle"),
        (b"PK\x03\x04", ".npz archive"),
        (b"1,2,3\n", "b.npy: it is not a .npy file"),
        (as_saved(np.arange(3)), "(100,)) and b.npy (int64, (3,)) do not broadcast"),
        (as_saved(np.zeros(100, "i,f")), "have no sum"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_input_gets_one_line(capsys, tmp_path, data, cause):
    for name, its in [("a.npy", WHOLE), ("b.npy", data), ("c.npy", b"old")]:
        (tmp_path / name).write_bytes(its)
    assert_refused(capsys, cause)


def test_a_bad_path_gets_one_line(capsys):
    assert_refused(capsys, "a.npy: No such file")
    save([1], [2])
    os.mkfifo("pipe")
    assert_refused(capsys, "pipe: it is not a regular file", ["add", "a.npy", "pipe", "-o", "c"])
    assert_refused(capsys, "no/c.npy: No such file", [*ADD[:-1], "no/c.npy"])
    assert_refused(capsys, ".: Is a directory", [*ADD[:-1], "."])
    assert_refused(capsys, "'new/' is not the name of a file", [*ADD[:-1], "new/"])
    assert_refused(capsys, "'' is not the name of a file", [*ADD[:-1], ""])
    assert_refused(capsys, "/dev/full: No space left", [*ADD[:-1], "/dev/full"])


def test_a_loop_of_links_gets_one_line(capsys):
    save([1], [2])
    os.symlink("c.npy", "c.npy")
    assert main(ADD) == 1
    assert capsys.readouterr().err == "gpuadd: c.npy: Too many levels of symbolic links\n"


def test_a_sum_too_large_for_the_disk_is_refused_at_once(capsys):
    save(np.zeros((2**22, 1), "B"), np.zeros(2**21, "D"))
    assert_refused(capsys, "c.npy: No space left on device for 140,737,488,355,456 bytes")


def test_an_input_that_shrinks_on_the_way(capsys, environment):
    def add_and_truncate(*operands, add=_core.add, **options):
        total = add(*operands, **options)
        os.truncate("a.npy", 200)
        return total

    save(np.arange(999), 1)
    environment.setattr(_core, "add", add_and_truncate)
    assert main([*ADD, "--device=cpu"]) == 1
    assert "a.npy: it is truncated" in capsys.readouterr().err
    assert set(contents()) == {"a.npy", "b.npy"}


def run_command(preparation, **options):
    code = f"""
import os, resource, signal, sys
from gpuadd import _files
from gpuadd._cli import commands, file_sum
file_sum.TILE_BYTES = 256
{preparation}
commands.run()"""
    command = [
        sys.executable,
        "-P",
        "-c",
        code,
        "add",
        "a.npy",
        "b.npy",
        "-o",
        options.pop("out", "a.npy"),
    ]
    options = options or {"capture_output": True}
    return subprocess.run(command, env=python_env(GPUADD_DEVICE="cpu"), check=False, **options)


NAMED_DRAFT = "_files._open_unnamed = lambda _: None\n"


@pytest.mark.parametrize("draft", ["", NAMED_DRAFT], ids=["unnamed", "named"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_an_interrupted_run_leaves_all_as_it_was(draft, number):
    save(np.arange(9999), 1)
    before = contents()
    done = run_command(f"""{draft}
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
write = file_sum._write_tile
def write_then_stop(*arguments):
    if arguments[-1] > 40_000:
        os.kill(os.getpid(), {number})
    return write(*arguments)
file_sum._write_tile = write_then_stop""")
    assert (done.returncode, done.stderr) == (-9 if number == 9 else 128 + number, b"")
    after = contents()
    if number == signal.SIGKILL and (draft or not _files._open_unnamed(".")):
        after = {name: data for name, data in after.items() if not name.endswith(".part")}
    assert after == before


@pytest.mark.parametrize("draft", ["", NAMED_DRAFT], ids=["unnamed", "named"])
def test_a_write_that_fails_half_way_leaves_all_as_it_was(draft):
    save(np.arange(9999), 1)
    before = contents()
    done = run_command(f"{draft}resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))")
    assert (done.returncode, done.stderr) == (1, b"gpuadd: a.npy: File too large\n")
    assert contents() == before


def test_the_bar_shows_only_on_a_terminal():
    save(np.arange(128), 1)
    assert run_command("").stderr == b""
    screen, terminal = pty.openpty()
    run_command("", stderr=terminal)
    assert "75%" in os.read(screen, 9999).decode()
    os.close(screen)
    os.close(terminal)


def test_inputs_of_two_orders_can_go_down_a_pipe():
    a = np.arange(900).reshape(30, 30)
    save(a, a.T)
    assert run_command("", out="/dev/stdout").stdout == as_saved(a + a.T)


def test_it_needs_no_standard_streams():
    save([1], [2])
    assert run_command("sys.stdout = sys.stderr = None").returncode == 0
    assert np.load("a.npy") == 3


def test_the_sum_can_go_down_a_pipe_and_a_warning_is_one_line():
    a = np.full((30, 30), 60000, "e", "F")
    save(a, a)
    done = run_command("", out="/dev/stdout")
    assert done.stdout == as_saved(a * np.inf)
    assert done.stderr == b"gpuadd: warning: overflow encountered in add\n"


@not_on_standin
@pytest.mark.large
@pytest.mark.parametrize("is_fortran", [False, True])
def test_memory_stays_far_below_the_files_size(is_fortran):
    side = 17_000  # 1.1 GiB a file, of which only the marked rows are on the disk
    for name, order in [("a.npy", False), ("b.npy", is_fortran)]:
        array = np.lib.format.open_memmap(name, "w+", "f", (side, side), order)
        (array.T if order else array)[-1] = np.arange(side)
    code = f"""
        from gpuadd._cli.commands import main
        assert main({ADD}) == 0
        print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
    """
    assert int(run_python(code, GPUADD_DEVICE="cpu").stdout) < 512 * 1024
    a, b, c = (np.load(f"{name}.npy", "r") for name in "abc")
    for edge in (np.s_[-3:], np.s_[:, -3:], np.s_[::997, ::991]):
        assert np.array_equal(c[edge], a[edge] + b[edge])
    os.remove("c.npy")
