"""Test data, and the comparison with NumPy."""

import ctypes
import gc
import io
import itertools
import math
import os
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

import numpy as np
import pytest
from standin.control import standin

import gpuadd

IS_NUMPY_2_0 = np.__version__.startswith("2.0.")  # it has its own rules for some Python scalars
DTYPES = [np.dtype(code) for code in "?bBhHiIlLefdFD"]

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
SAVED = {
    gpuadd.Trace: DATA / "trace_1.npz",
    gpuadd.Sweep: DATA / "sweep_1.json",
    gpuadd.Profile: DATA / "profile_1.json",
}

LOW_THRESHOLDS = {
    "short_row_bytes": 24,
    "cpu_piece_bytes": 208,
    "cpu_thread_bytes": 64,
    "cpu_cached_bytes": 1000,
    "non_temporal_bytes": 256,
    "min_chunk_bytes": 112,
    "max_chunk_bytes": 1200,
    "cached_staging_bytes": 2000,
    "copy_bytes": 304,
    "max_grid_blocks": 2,
    "cached_result_bytes": 64,
    "short_device_row_bytes": 40,
    "costly_rows_bytes": 3000,
    "tiled_size": 200,
    "tiled_transpose_size": 300,
    "tiled_transpose_bytes": 2000,
    "tiled_broadcast_bytes": 2000,
    "tile_bytes": 1200,
    "min_tile_vectors": 40,
    "max_span_bytes": 16384,
}

TILED_TRANSPOSES = {"tiled_transpose_size": 1, "tiled_transpose_bytes": 1}
NEVER_TILED = dict.fromkeys([*TILED_TRANSPOSES, "tiled_size", "tiled_broadcast_bytes"], 2**40)
ALWAYS_TILED = TILED_TRANSPOSES | {
    "tiled_size": 1,
    "tiled_broadcast_bytes": 1,
    "costly_rows_bytes": 1,
}

needs_standin = pytest.mark.skipif(standin is None, reason="needs the stand-in for cudart")
not_on_standin = pytest.mark.skipif(
    standin is not None, reason="not with the stand-in's sanitizers"
)


def random_bits(shape, dtype, seed=0):
    """Any bit pattern: NaNs with payloads, subnormals, and bools other than 0 and 1."""
    dtype = np.dtype(dtype)
    size = int(np.prod(shape)) * dtype.itemsize
    return np.frombuffer(bytearray(np.random.default_rng(seed).bytes(size)), dtype).reshape(shape)


def random_values(shape, dtype, seed=0):
    """From 0 to 60, so that they and their sums fit every type."""
    real, imag = 60 * np.random.default_rng(seed).random((2, *np.broadcast_shapes(shape)))
    kind = np.dtype(dtype).kind
    values = real > 30 if kind == "b" else real + 1j * imag if kind == "c" else real
    return np.asarray(values).astype(dtype)


def pinned(array):
    copy = gpuadd.pinned_empty(array.shape, array.dtype)
    copy[...] = array
    return copy


class Foreign:
    """Another library's view of a DeviceArray's memory, known by __cuda_array_interface__ alone."""

    def __init__(self, owner, offset=0, dtype=None, **changes):
        self.owner = owner
        fields = owner.__cuda_array_interface__
        fields["data"] = fields["data"][0] + offset, False
        fields["typestr"] = np.dtype(dtype or owner.dtype).str
        self.__cuda_array_interface__ = fields | changes


def on_gpu(operand):
    """A device array of the same values, with the same strides if it is a view."""
    if not isinstance(operand, np.ndarray):
        return operand
    low, high = np.lib.array_utils.byte_bounds(operand)
    if operand.flags.c_contiguous and low % 16 == 0:
        return gpuadd.to_device(operand)
    span = np.frombuffer(bytes(low % 128) + ctypes.string_at(low, high - low), "B")
    offset = low % 128 + operand.ctypes.data - low
    layout = {"shape": operand.shape, "strides": operand.strides}
    return Foreign(gpuadd.to_device(span), offset, operand.dtype, **layout)


def check_on_gpu(a, b, kernel=None, launch=None, **keywords):
    """The sum of copies on the GPU must be NumPy's, or raise as it does, and never warn."""
    expected, _ = observe(np.add, a, b, **keywords)
    operands, keywords = (on_gpu(a), on_gpu(b)), keywords | (launch or {})
    got, warned = observe(gpuadd.add, *operands, **keywords)
    if isinstance(expected, Exception):
        assert type(got) is type(expected), (got, expected)
        return
    if isinstance(got, Exception):
        raise got
    assert_same(got.to_host(), np.asarray(expected), (a, b))
    assert {category for category, _ in warned} <= {np.exceptions.ComplexWarning}
    if kernel:
        assert gpuadd.explain(*operands, **keywords).kernel == kernel


def assert_consistent(found):
    """Elements to threads, threads to elements and the count of idle threads must all agree."""
    geometry, busy = found._geometry, {}
    for flat in range(math.prod(found.shape)):
        place = found.locate(flat)
        assert all(np.less([*place.block, *place.thread], [*found.grid, *found.block]))
        if place.launch == 0:
            busy.setdefault((place.block, place.thread), []).append(place.index)
    assert len(busy) == found.threads - found.idle_threads
    for block, thread in itertools.product(np.ndindex(found.grid), np.ndindex(found.block)):
        position = geometry.first_position(block, thread)
        assert (position is not None) == ((block, thread) in busy)
        assert position is None or geometry.index_at(position) in busy[block, thread]


def part_bytes(array):
    """A row of bytes for each real number."""
    flat = np.ascontiguousarray(array).reshape(-1)
    return flat.view(np.uint8).reshape(-1, flat.real.itemsize)


def nan_parts(operand, shape, is_complex):
    operand = np.broadcast_to(operand, shape)
    with np.errstate(invalid="ignore"):
        parts = [np.isnan(operand.real), np.isnan(operand.imag)]
    return np.stack(parts[: 1 + is_complex], axis=-1).reshape(-1) if len(shape) < 64 else False


def assert_same(got, expected, inputs=()):
    """Where both `inputs` are NaN, any NaN is right: NumPy's own choice varies."""
    assert type(got) is type(expected)
    got, expected = np.asarray(got), np.asarray(expected)
    assert (got.dtype, got.dtype.char, got.shape) == (
        expected.dtype,
        expected.dtype.char,
        expected.shape,
    )
    if got.size:
        long_axes = np.array(got.shape) > 1
        assert list(np.array(got.strides)[long_axes]) == list(np.array(expected.strides)[long_axes])
    if got.ravel().tobytes() == expected.ravel().tobytes():  # older NumPy's stops at 32 axes
        return
    wrong = (part_bytes(got) != part_bytes(expected)).any(axis=1)
    if inputs:
        nans = [nan_parts(x, got.shape, got.dtype.kind == "c") for x in (got, *inputs)]
        wrong &= ~(nans[0] & nans[1] & nans[2])
    assert not wrong.any(), f"{wrong.sum()} wrong, the first at {wrong.argmax()}"


def observe(function, *arguments, **keywords):
    """The result or the exception, and the kinds of warning."""
    with warnings.catch_warnings(record=True) as caught, np.errstate(all="warn"):
        warnings.simplefilter("always")
        try:
            outcome = function(*arguments, **keywords)
        except Exception as error:
            outcome = error
    # NumPy says "in add" or "in cast" by the array's size, so only the first word counts.
    return outcome, {(warning.category, str(warning.message).split()[0]) for warning in caught}


def check(a, b, make_out=None, launch=None, **keywords):
    """gpuadd.add must give NumPy's result or exception class, and its warnings."""
    theirs, ours = ({"out": make_out()} if make_out else {} for _ in range(2))
    expected, expected_warnings = observe(np.add, a, b, **theirs, **keywords)
    got, got_warnings = observe(gpuadd.add, a, b, **ours, **keywords, **launch or {})
    if isinstance(expected, Exception):
        assert type(got) is type(expected), (got, expected)
        return
    if isinstance(got, Exception):
        raise got
    assert got is ours.get("out", got)
    assert_same(got, expected, (a, b))
    assert got_warnings == expected_warnings


def python_env(**settings):
    """For a new interpreter that imports this same gpuadd. A setting of None is unset."""
    path = os.pathsep.join([str(Path(gpuadd.__file__).parents[1]), str(Path(__file__).parent)])
    env = {**os.environ, "PYTHONPATH": path, **settings}
    return {name: value for name, value in env.items() if value is not None}


def npy_header(shape, descr):
    file = io.BytesIO()
    fields = {"descr": descr, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, fields)
    return file.getvalue()


def collect_before_capture():
    """Freeing an earlier test's graph, or its JAX or Numba array, can spoil a capture."""
    gc.collect()


def pytorch_capture(graph, **keywords):
    """Once any test has used JAX, a thread of JAX's can spoil a capture in the global mode."""
    collect_before_capture()
    return sys.modules["torch"].cuda.graph(graph, capture_error_mode="thread_local", **keywords)


def run_python(code, **settings):
    prelude = "import os, sys, time, threading, warnings\nimport numpy as np\nimport gpuadd\n"
    done = subprocess.run(
        [sys.executable, "-P", "-c", prelude + textwrap.dedent(code)],
        env=python_env(**settings),
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done
