"""gpuadd add: .npy files of any layout and size, and an output that is whole or absent."""

import io
import itertools
import os
import pickle
import pty
import signal
import struct
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes
from support import (
    DTYPES,
    SAVED,
    assert_same,
    not_on_standin,
    npy_header,
    python_env,
    random_values,
    run_python,
)

import gpuadd
from gpuadd import _files
from gpuadd._cli import file_sum, npy
from gpuadd._cli.commands import main

ADD = ["add", "a.npy", "b.npy", "-o", "c.npy"]


@pytest.fixture(autouse=True)
def folder(tmp_path, environment):
    environment.chdir(tmp_path)
    environment.setattr(file_sum, "TILE_BYTES", 256)
    environment.setattr(file_sum, "TRANSPOSED_TILE_BYTES", 256)
    environment.setattr(npy, "WINDOW_BYTES", 300)
    environment.setattr(npy, "NEAR_BYTES", 100)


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


@pytest.mark.parametrize(
    ("stored", "dtype"), [("B", "uint16"), ("?", "i1"), (">i8", "i1"), ("d", "f2"), ("h", "c8")]
)
def test_dtype_is_numpys(device, stored, dtype):
    a = np.arange(900).reshape(30, 30).astype(stored)
    save(a, a.T)
    assert main([*ADD, "--dtype", dtype]) == 0
    assert contents()["c.npy"] == as_saved(np.add(a, a.T, dtype=dtype))


@pytest.mark.parametrize(
    ("dtype", "cause"),
    [
        ("int32", "have no sum in int32: Cannot cast"),
        ("abacus", "'abacus' not understood"),
        ("f4,(", "have no sum in f4,("),
        (">f8", "byte order"),
        ("object", "only as a pickle"),
    ],
)
def test_a_dtype_that_cannot_be_used(capsys, dtype, cause):
    save([1.5], [2])
    assert_refused(capsys, cause, [*ADD, "--dtype", dtype])


@pytest.mark.parametrize(("name", "cause"), [("junk", "not 'junk'"), ("cuda:63", "GPU 63")])
def test_an_empty_sum_checks_its_device(capsys, name, cause):
    save([], [])
    assert main([*ADD, "--device", name]) == 1
    assert cause in capsys.readouterr().err
    assert "c.npy" not in contents()


def test_the_output_may_be_an_input(device):
    a = random_values((40, 40), "i")
    save(a, a.T)
    os.chmod("b.npy", 0o640)
    os.symlink("b.npy", "link.npy")
    assert main(["add", "a.npy", "b.npy", "-o", "link.npy"]) == 0
    assert_same(np.load("b.npy"), a + a.T)
    assert (os.path.islink("link.npy"), os.stat("b.npy").st_mode & 0o777) == (True, 0o640)


@pytest.mark.parametrize(
    ("name", "out"), [("a.npy", "a.npy"), ("b.npy", "./b.npy"), ("b.npy", "link.npy")]
)
@pytest.mark.parametrize("later", [as_saved(np.arange(1000)), b"a note"], ids=["array", "text"])
def test_what_follows_an_inputs_first_array_is_never_lost(capsys, name, out, later):
    save([1], [2])
    os.symlink("b.npy", "link.npy")
    with open(name, "ab") as file:
        file.write(later)
    before = contents()
    assert main([*ADD[:-1], out, "--device=cpu"]) == 1
    assert f"{name}: it has more after its first array" in capsys.readouterr().err
    assert contents() == before
    assert main([*ADD, "--device=cpu"]) == 0
    assert contents()["c.npy"] == as_saved([3])


def test_a_draft_has_the_old_files_owner_and_mode_from_the_start(environment):
    environment.setattr(_files, "_open_unnamed", lambda _: None)
    save([1], [2])
    owner = os.getuid() or 1234
    os.chown("a.npy", owner, -1)
    os.chmod("a.npy", 0o600)
    with _files.replacing("a.npy") as file:
        draft = os.fstat(file.fileno())
    assert (draft.st_uid, draft.st_mode & 0o777) == (owner, 0o600)


ACL = "system.posix_acl_access"


def set_acl(path, name, user):
    """user::rw-, user:<user>:rw-, group::---, mask::rw-, other::---"""
    entries = [(1, 6, -1), (2, 6, user), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
    try:
        os.setxattr(path, name, b"\2\0\0\0" + b"".join(struct.pack("<HHi", *x) for x in entries))
    except OSError as error:
        pytest.skip(f"needs ACLs: {error}")


def access(path):
    return os.stat(path).st_mode, ACL in os.listxattr(path) and os.getxattr(path, ACL)


@pytest.mark.parametrize(("on_file", "on_folder"), [(True, False), (False, True), (True, True)])
@pytest.mark.parametrize(
    "write",
    [
        lambda: main([*ADD[:-1], "old", "--device=cpu"]),
        lambda: main(["plan", "9", "--device=T4", "--svg=old"]),
        lambda: gpuadd.Trace.load(SAVED[gpuadd.Trace]).save("old"),
    ],
    ids=["add", "svg", "save"],
)
def test_a_replaced_file_keeps_its_acl_or_its_lack_of_one(tmp_path, write, on_file, on_folder):
    save([1], [2])
    (tmp_path / "old").touch(0o640)
    os.utime("old", (0, 0))
    if on_file:
        set_acl("old", ACL, 1234)
    if on_folder:
        set_acl(".", "system.posix_acl_default", 4321)
    before = access("old")
    write()
    assert access("old") == before
    assert min(os.path.getsize("old"), os.path.getmtime("old")) > 0


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file to any group")
def test_a_groups_access_never_passes_to_another_group(environment):
    def refuse(*_):
        raise PermissionError

    save([1], [2])
    environment.setattr(os, "fchown", refuse)
    for before, after in [(0o640, 0o600), (0o664, 0o644)]:
        os.chown("a.npy", -1, 1234)
        os.chmod("a.npy", before)
        assert main([*ADD[:-1], "a.npy", "--device=cpu"]) == 0
        assert os.stat("a.npy").st_mode & 0o777 == after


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
        (WHOLE.replace(b"<i8", b"<f1"), "b.npy: NumPy has no such dtype (data type '<f1'"),
        (WHOLE.replace(b"NUMPY\x01", b"NUMPY\x04"), "b.npy: it is in version 4.0"),
        (npy_header((0, 2**70), "<f4"), f"b.npy: the shape (0, {2**70}) is too large"),
        (npy_header((0, 2**61), "<f4"), f"b.npy: the shape (0, {2**61}) is too large"),
        (npy_header((0, 2**58, 1), "<f4"), f"the shape (0, {2**58}, 100) is too large"),
        (npy_header((0,) * 65, "<f4"), "b.npy: it has 65 axes"),
        (npy_header((False, 1), "<f4"), "b.npy: its header is damaged"),
        (npy_header((0, 1), "(2,)f4"), "has axes, which belong in its shape"),
        (npy_header((0,), [(f"f{i}", "B") for i in range(999)]), "longer than NumPy reads"),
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


def shrink():
    os.truncate("a.npy", 200)


def rewrite():
    np.save("a.npy", -np.arange(900).reshape(30, 30))


def rewrite_and_keep_the_time():
    old = os.stat("a.npy")
    while os.stat("a.npy").st_ctime_ns == old.st_ctime_ns:  # the clock is coarse
        rewrite()
        os.utime("a.npy", ns=(old.st_atime_ns, old.st_mtime_ns))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("nth", [1, 9])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (shrink, "is truncated, at 200 of its 7,328 bytes"),
        (rewrite, "changed while it was being read"),
        (rewrite_and_keep_the_time, "changed while it was being read"),
    ],
)
def test_an_input_that_changes_on_the_way(capsys, environment, change, cause, nth, order):
    def change_then_read(*arguments, read=os.preadv):
        if next(reads) == nth:
            change()
        return read(*arguments)

    save(np.ones((30, 30), int, order), np.ones((30, 30)))
    os.utime("a.npy", (0, 0))
    np.save("c.npy", 7)
    reads = itertools.count(1)
    environment.setattr(os, "preadv", change_then_read)
    assert main([*ADD, "--device=cpu"]) == 1
    assert capsys.readouterr().err == f"gpuadd: a.npy: it {cause}\n"
    assert (set(contents()), np.load("c.npy")) == ({"a.npy", "b.npy", "c.npy"}, 7)


def test_a_read_that_fails_names_the_input(capsys, environment):
    def fail(*_):
        raise OSError(5, "Input/output error")

    save([1], [2])
    environment.setattr(os, "preadv", fail)
    assert_refused(capsys, "a.npy: Input/output error")


def run_command(preparation, **options):
    code = f"""
import os, resource, signal, sys
from gpuadd import _files
from gpuadd._cli import commands, file_sum
file_sum.TILE_BYTES = file_sum.TRANSPOSED_TILE_BYTES = 256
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


def test_a_dash_is_standard_output(capfdbinary):
    save([1], [2])
    assert main([*ADD[:-1], "-", "--device=cpu"]) == 0
    assert (capfdbinary.readouterr().out, "-" in contents()) == (as_saved([3]), False)
    assert main([*ADD[:-1], "./-", "--device=cpu"]) == 0
    assert contents()["-"] == as_saved([3])


@pytest.mark.parametrize("mode", ["ab", "wb"])
@pytest.mark.parametrize("name", ["/dev/fd/{}", "/proc/self/fd/{}", "/proc/thread-self/fd/{}"])
def test_an_open_file_is_written_from_where_it_stands(mode, name):
    a = np.arange(900).reshape(30, 30)
    save(a, a.T)
    with open("log", mode, buffering=0) as log:
        log.write(b"before")
        assert main([*ADD[:-1], name.format(log.fileno()), "--device=cpu"]) == 0
        log.write(b"after")
    assert contents()["log"] == b"before" + as_saved(a + a.T) + b"after"


@pytest.mark.parametrize("name", ["/dev/stdout", "link", "/proc/{}/fd/{}"])
def test_a_log_is_appended_to(name):
    save([1], [2])
    os.symlink("/dev/stdout", "link")
    with open("log", "ab", buffering=0) as log:
        log.write(b"before")
        assert (
            run_command("", out=name.format(os.getpid(), log.fileno()), stdout=log).returncode == 0
        )
    assert contents()["log"] == b"before" + as_saved([3])


def test_a_descriptor_that_is_open_for_reading_is_not_replaced(capsys):
    save([1], [2])
    with open("a.npy", "rb") as file:
        assert_refused(capsys, "Bad file descriptor", [*ADD[:-1], f"/dev/fd/{file.fileno()}"])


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
@pytest.mark.slow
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
