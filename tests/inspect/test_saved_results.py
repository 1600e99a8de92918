"""Saving and loading. The files in data/ are from an H200, and must open in every later release."""

import json
import pickle
import zipfile

import numpy as np
import pytest
from support import DATA, SAVED, npy_header

import gpuadd
from gpuadd._inspect import npz

every_kind = pytest.mark.parametrize("kind", SAVED)


def assert_equal(got, expected):
    assert type(got) is type(expected)
    np.testing.assert_equal(got.to_dict(), expected.to_dict())


def test_format_1_opens():
    trace, sweep, profile = (kind.load(path) for kind, path in SAVED.items())
    assert trace.device == sweep.device == profile.device
    assert (trace.device.name, trace.device.compute_capability) == ("NVIDIA H200", (9, 0))
    assert (trace.threads["index"] == np.arange(1024)).all()
    assert trace.blocks["sm"].tolist() == [128, 130, 124, 126]
    assert (sweep.shape, sweep.best.block, len(sweep.ties)) == ((10_000,), (64, 1, 1), 10)
    assert (sweep.estimated, sweep.best.estimated, sweep.best.limiter) == (False, False, None)
    assert (profile.total, profile.host.threads) == (pytest.approx(173.7e-6, rel=1e-3), 16)
    pickled = pickle.loads((DATA / "results_1.pickle").read_bytes())
    for got, expected in zip(pickled, (trace, sweep, profile), strict=True):
        assert_equal(got, expected)


@every_kind
def test_a_round_trip_to_exactly_that_path(kind, tmp_path):
    result = kind.load(SAVED[kind])
    result.save(str(tmp_path / "résultat"))
    assert [path.name for path in tmp_path.iterdir()] == ["résultat"]
    assert_equal(kind.load(tmp_path / "résultat"), result)
    assert_equal(pickle.loads(pickle.dumps(result)), result)


@every_kind
def test_a_file_that_was_cut_short(kind, tmp_path):
    data, path = SAVED[kind].read_bytes(), tmp_path / "cut"
    for length in range(0, len(data) - 1, 97):
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match=r"cannot load .*cut as a .*: it is (damaged|empty)"):
            kind.load(path)


def test_a_flipped_bit_never_changes_a_trace(tmp_path):
    whole, path = gpuadd.Trace.load(SAVED[gpuadd.Trace]), tmp_path / "flipped"
    data, refusals = SAVED[gpuadd.Trace].read_bytes(), []
    for at in range(0, len(data), 13):
        path.write_bytes(data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :])
        try:
            assert_equal(gpuadd.Trace.load(path), whole)
        except ValueError as error:
            refusals.append(str(error))
    assert {refusal[:11] for refusal in refusals} == {"cannot load"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda saved: saved.update(version=3), "in format 3, and this gpuadd reads up to 2"),
        (lambda saved: saved.update(estimated=True), "all measured, or all estimated"),
        (lambda saved: saved["rows"][3].update(interval=None), "a measured row has an interval"),
        (lambda saved: saved.pop("format"), "not made by save"),
        (lambda saved: saved.pop("rounds"), "damaged.*rounds"),
        (lambda saved: saved.update(rows=[]), "damaged.*at least one row"),
        (lambda saved: saved.update(device=None), "damaged.*device cannot be None"),
        (lambda saved: saved["rows"][3].update(seconds="fast"), "seconds cannot be 'fast'"),
        (lambda saved: saved["rows"][3].update(seconds=np.nan), "seconds cannot be nan"),
        (lambda saved: saved["rows"][3].update(block=[1, 2]), r"block cannot be \[1, 2\]"),
        (lambda saved: saved["rows"][3].update(block=[0, 1, 1]), "damaged"),
    ],
)
def test_a_sweep_that_was_edited(tmp_path, change, message):
    saved = json.loads(SAVED[gpuadd.Sweep].read_text())
    change(saved)
    (tmp_path / "edited").write_text(json.dumps(saved))
    with pytest.raises(ValueError, match=message):
        gpuadd.Sweep.load(tmp_path / "edited")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_sweep_that_windows_saved_again(tmp_path, encoding):
    (tmp_path / "again").write_text(SAVED[gpuadd.Sweep].read_text(), encoding, newline="\r\n")
    assert gpuadd.Sweep.load(tmp_path / "again") == gpuadd.Sweep.load(SAVED[gpuadd.Sweep])


@pytest.mark.parametrize("kind", [gpuadd.Sweep, gpuadd.Profile])
def test_the_order_of_the_keys_does_not_matter(kind, tmp_path):
    (tmp_path / "sorted").write_text(
        json.dumps(json.loads(SAVED[kind].read_text()), sort_keys=True)
    )
    got, expected = kind.load(tmp_path / "sorted"), kind.load(SAVED[kind])
    assert (str(got), json.dumps(got.to_dict())) == (str(expected), json.dumps(expected.to_dict()))


def header_with(**changes):
    with np.load(SAVED[gpuadd.Trace]) as stored:
        text = json.dumps(json.loads(stored["header"].tobytes()) | changes).encode()
    return npy_header((len(text),), "|u1") + text


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        (
            "index",
            npy_header((2**40,), "<i8"),
            "index declares 1,099,511,627,776 rows, for a launch of",
        ),
        ("end_ns", npy_header((2**40,), "<i8"), "end_ns declares"),
        ("sm", npy_header((1024, 2**30), "<i8"), "sm is not a vector of integers"),
        ("sm", npy_header((1024,), "|V1000000000"), "sm is not a vector of integers"),
        ("sm", npy_header((1024,), "<i8") + bytes(2**21), "it unpacks to"),
        ("header", npy_header((2**40,), "|u1"), "its header declares"),
        ("header", header_with(grid=[2**32, 1, 1]), "its launch has 1,099,511,627,776 threads"),
        ("header", header_with(grid="many"), "grid cannot be 'many'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_trace_is_checked_before_it_is_unpacked(tmp_path, environment, name, data, message):
    def read_only_the_header(archive, member, read=npz.read):
        assert member == "header"
        return read(archive, member)

    with (
        zipfile.ZipFile(SAVED[gpuadd.Trace]) as old,
        zipfile.ZipFile(tmp_path / "new", "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for member in old.namelist():
            new.writestr(member, data if member == f"{name}.npy" else old.read(member))
    environment.setattr(npz, "read", read_only_the_header)
    with pytest.raises(ValueError, match=message):
        gpuadd.Trace.load(tmp_path / "new")


def test_the_wrong_kind_of_file(tmp_path):
    np.savez(tmp_path / "other.npz", index=[1])
    for kind, path, message in [
        (gpuadd.Trace, SAVED[gpuadd.Sweep], "it holds a gpuadd.Sweep"),
        (gpuadd.Sweep, SAVED[gpuadd.Profile], "it holds a gpuadd.Profile"),
        (gpuadd.Sweep, SAVED[gpuadd.Trace], "Trace.load"),
        (gpuadd.Trace, tmp_path / "other.npz", "not made by save"),
    ]:
        with pytest.raises(ValueError, match=message):
            kind.load(path)
    with pytest.raises(FileNotFoundError):
        gpuadd.Trace.load(tmp_path / "missing")


def test_a_failed_save_keeps_the_old_file(tmp_path, environment):
    def fill_the_disk(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "kept"
    path.write_text("old")
    environment.setattr("os.fsync", fill_the_disk)
    with pytest.raises(OSError, match=r"No space.*kept"):
        gpuadd.Sweep.load(SAVED[gpuadd.Sweep]).save(path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
