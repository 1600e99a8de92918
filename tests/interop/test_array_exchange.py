"""DLPack and __cuda_array_interface__, in both directions, with made-up libraries."""

import ctypes
import gc
import itertools
import sys
import weakref

import numpy as np
import pytest
from standin.control import cudart, standin
from support import Foreign, assert_same, needs_standin

import gpuadd
from gpuadd import to_device

pytestmark = pytest.mark.usefixtures("gpu")
HOST = np.arange(12, dtype="f").reshape(3, 4)


def python_api(name, result, *arguments):
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


capsule_name = python_api("PyCapsule_GetName", ctypes.c_char_p, ctypes.py_object)
capsule_pointer = python_api(
    "PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
)
make_capsule = python_api(
    "PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)


class Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("manager_and_deleter", ctypes.c_void_p * 2),
        ("flags", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )

    @classmethod
    def within(cls, capsule):
        return cls.from_address(capsule_pointer(capsule, b"dltensor_versioned"))


class Packed:
    """Known by DLPack alone, with any of the tensor's fields changed."""

    def __init__(self, owner, **changes):
        self.owner, self.changes = owner, changes

    def __dlpack_device__(self):
        return self.owner.__dlpack_device__()

    def __dlpack__(self, **keywords):
        self.capsule = self.owner.__dlpack__(**keywords)
        for name, value in self.changes.items():
            setattr(Versioned.within(self.capsule), name, value)
        return self.capsule


class OldPacked(Packed):
    def __dlpack__(self, stream=None):
        return super().__dlpack__(stream=stream)


def in_use():
    gc.collect()
    return gpuadd.memory_info().gpu_in_use


@pytest.mark.parametrize("producer", [Foreign, Packed, OldPacked])
def test_an_array_is_used_in_place_and_released(producer):
    before = in_use()
    a = to_device(HOST)
    out = producer(a[:, ::-1])
    assert gpuadd.add(producer(a[0]), 1, out=out) is out
    total = gpuadd.add(out, producer(a))
    assert_same(total.to_host(), np.full((3, 4), 5, "f"))
    assert_same(to_device(out).to_host(), np.tile(HOST[0] + 1, (3, 1)))
    if producer is not Foreign:
        assert capsule_name(out.capsule).startswith(b"used_dltensor")
    del a, out, total
    gpuadd.release_memory()
    assert in_use() == before


def test_the_corners_of_a_dlpack_tensor():
    a = to_device(HOST)
    address = a.__cuda_array_interface__["data"][0]
    wrapped = (ctypes.c_int64 * 2)(4, 2**62 - 1)  # as CuPy gives for a stride of -1
    cases = [
        (Packed(a, strides=None), HOST),
        (Packed(a, data=address - 40, byte_offset=40), HOST),
        (Packed(a, device_type=13, flags=1), HOST),
        (Packed(a[:, ::-1], strides=wrapped), HOST[:, ::-1]),
        (Packed(a[:0]), HOST[:0]),
    ]
    for foreign, expected in cases:
        assert_same(gpuadd.add(foreign, 1).to_host(), expected + 1)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"major": 2}, BufferError, "reads DLPack 1"),
        ({"device_type": 1}, BufferError, "device type 1"),
        ({"code": 10, "bits": 8}, TypeError, "code 10, 8 bits"),
        ({"lanes": 4}, TypeError, "4 lanes"),
        ({"ndim": 65}, ValueError, "0 to 64 axes"),
        ({"shape": None}, ValueError, "must have a shape"),
        ({"data": None}, ValueError, "no address"),
        ({"data": HOST.ctypes.data}, ValueError, "not its GPU's"),
        ({"byte_offset": 2**40}, ValueError, "not its GPU's"),
        ({"flags": 1}, ValueError, "read-only"),
        ({"device_id": 63}, gpuadd.NoGPUError, "no such GPU"),
    ],
)
def test_a_bad_tensor_is_refused_and_deleted(changes, error, message):
    before = in_use()
    with pytest.raises(error, match=message):
        gpuadd.add(1, 2, out=Packed(to_device(HOST), **changes))
    assert in_use() == before


def test_a_refusal_is_not_retried_through_the_raw_address():
    class Refusing(Foreign, Packed):
        def __dlpack__(self, **keywords):
            raise BufferError("not today")

    with pytest.raises(BufferError, match="not today"):
        gpuadd.add(Refusing(to_device(HOST)), 1)


def test_the_exchange_table_comes_before_dlpack():
    exporting = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.POINTER(ctypes.c_void_p))
    stream = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_void_p)
    rename = python_api("PyCapsule_SetName", ctypes.c_int, ctypes.py_object, ctypes.c_char_p)
    names = b"used_dltensor_versioned", b"dlpack_exchange_api"

    @exporting
    def export_managed(array, managed):
        capsule = array.owner.__dlpack__(max_version=(1, 0))
        managed[0] = ctypes.addressof(Versioned.within(capsule))
        return rename(capsule, names[0])

    current_stream = stream(lambda *_: 0)
    functions = [ctypes.cast(f, ctypes.c_void_p).value for f in (export_managed, current_stream)]
    table = (ctypes.c_uint64 * 7)(1, 0, 0, functions[0], 0, 0, functions[1])
    newer = (ctypes.c_uint64 * 2)(2, ctypes.addressof(table))

    class Exchanged(Packed):
        __dlpack_c_exchange_api__ = make_capsule(ctypes.addressof(newer), names[1], None)
        __dlpack__ = None

    assert_same(gpuadd.add(Exchanged(to_device(HOST).T), 1).to_host(), HOST.T + 1)


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"shape": (-1, 4)}, ValueError, "'shape'"),
        ({"shape": 12}, ValueError, "'shape'"),
        ({"shape": (2**40, 2**40), "strides": None}, ValueError, "'shape'"),
        ({"shape": (2**38, 4)}, ValueError, "not one GPU's"),
        ({"strides": (4,)}, ValueError, "'strides'"),
        ({"strides": (1.5, 4)}, ValueError, "'strides'"),
        ({"strides": (2**62, 4)}, ValueError, "beyond any GPU's memory"),
        ({"typestr": "nonsense"}, ValueError, "'typestr'"),
        ({"typestr": ">f4"}, TypeError, "'>f4'"),
        ({"typestr": "<M8[s]"}, TypeError, "does not support"),
        ({"data": 5}, ValueError, "'data'"),
        ({"data": (0, False)}, ValueError, "no address"),
        ({"data": (HOST.ctypes.data, False)}, ValueError, "not one GPU's"),
        ({"stream": 0}, ValueError, "'stream'"),
        ({"mask": HOST}, ValueError, "'mask'"),
    ],
)
def test_a_malformed_interface_is_refused(changes, error, message):
    with pytest.raises(error, match=message):
        gpuadd.add(Foreign(to_device(HOST), **changes), 1)


def test_an_interface_needs_its_fields():
    foreign = Foreign(to_device(HOST))
    del foreign.__cuda_array_interface__["typestr"]
    with pytest.raises(ValueError, match="has no 'typestr'"):
        gpuadd.add(foreign, 1)
    foreign.__cuda_array_interface__ = [1]
    with pytest.raises(TypeError, match="must be a dict"):
        gpuadd.add(foreign, 1)


def test_an_out_that_cannot_be_written_is_refused():
    a = to_device(HOST)
    with pytest.raises(ValueError, match="read-only"):
        gpuadd.add(a, 1, out=Foreign(a, data=(a.__cuda_array_interface__["data"][0], True)))
    with pytest.raises(ValueError, match="stride of 0"):
        gpuadd.add(a, 1, out=Foreign(a, strides=(0, 4)))
    assert_same(a.to_host(), HOST)


def test_an_empty_array_may_have_any_address():
    a = to_device(HOST)
    launches = standin.launches if standin else None
    for address in (0, None, a.__cuda_array_interface__["data"][0]):
        assert gpuadd.add(Foreign(a, shape=(0, 4), data=(address, False)), a[0]).shape == (0, 4)
    assert launches == (standin.launches if standin else None)


def test_what_a_device_array_exports():
    a = to_device(HOST).T
    capsule = a.__dlpack__(max_version=(1, 0))
    tensor = Versioned.within(capsule)
    facts = tensor.device_type, tensor.code, tensor.bits, tensor.shape[:2], tensor.strides[:2]
    assert facts == (2, 2, 32, [4, 3], [1, 4])
    assert (tensor.data, tensor.flags) == (a.__cuda_array_interface__["data"][0], 0)
    copied = a.__dlpack__(max_version=(1, 0), copy=True)
    assert (Versioned.within(copied).flags, Versioned.within(copied).data != tensor.data) == (
        2,
        True,
    )
    assert capsule_name(a.__dlpack__()) == b"dltensor"
    assert a[:0].__cuda_array_interface__["data"] == (0, False)
    for refused in ({"dl_device": (1, 0), "copy": False}, {"dl_device": (2, 5)}):
        with pytest.raises(BufferError):
            a.__dlpack__(**refused)
    with pytest.raises(ValueError, match="stream must be"):
        a.__dlpack__(stream=0)


def test_an_export_to_the_host_is_flagged_as_a_copy():
    class OnHost(Packed):
        def __dlpack__(self, **keywords):
            return self.owner.__dlpack__(**keywords | {"dl_device": (1, 0)})

    a = to_device(HOST).T
    assert_same(np.from_dlpack(OnHost(a)), HOST.T)
    for array, code in ((a, 2), (a.astype("bfloat16"), 4)):
        capsule = array.__dlpack__(max_version=(1, 0), dl_device=(1, 0))
        tensor = Versioned.within(capsule)
        assert (tensor.flags, tensor.device_type, tensor.device_id, tensor.code) == (2, 1, 0, code)


def test_a_producer_that_takes_no_stream():
    class Streamless(Packed):
        def __dlpack__(self, *, stream=None, max_version=None):
            if stream is not None:
                raise RuntimeError("only stream=None is supported")
            return super().__dlpack__(max_version=max_version)

    assert_same(gpuadd.add(Streamless(to_device(HOST)), 1).to_host(), HOST + 1)


def test_strides_that_dlpack_rounds_are_read_from_the_interface():
    host = np.arange(21, dtype="f").reshape(3, 7)
    a = to_device(host)
    both = Packed(a.reshape(-1)[:18].reshape(3, 6)[:, ::2], code=5, bits=64)
    exact = Foreign(a, dtype="F", shape=(3, 3), strides=(28, 8))
    both.__cuda_array_interface__ = exact.__cuda_array_interface__
    assert gpuadd.add(both, 1).to_host()[1].tolist() == [8 + 8j, 10 + 10j, 12 + 12j]


class Forwarding:
    def __init__(self, inner):
        self.inner = inner

    def __getattr__(self, name):
        return getattr(self.inner, name)


def test_a_wrapper_with_rules_of_its_own_is_refused():
    class Modular(Forwarding):
        def __add__(self, other): ...

    class Labelled(Foreign):
        def __array_ufunc__(self, *arguments, **keywords): ...

    a = to_device(HOST)
    for wrapper in (Modular(a), Labelled(a)):
        for operands in ((wrapper, 1), (a, wrapper), (a, 1, wrapper)):
            with pytest.raises(TypeError, match="has its own rules for a sum"):
                gpuadd.add(*operands)
        assert_same(to_device(wrapper).to_host(), HOST)
    bare = Labelled(a)
    del bare.owner  # as a library's own array, it now holds no other
    for accepted in (Forwarding(a), bare):
        assert_same(gpuadd.add(accepted, 1).to_host(), HOST + 1)


def test_units_are_not_dropped():
    units, a = pytest.importorskip("pint").UnitRegistry(), to_device([1.0])
    with pytest.raises(TypeError, match="a Quantity has its own rules"):
        gpuadd.add(units.Quantity(a, "m"), units.Quantity(a, "cm"))


@pytest.fixture
def streams():
    """Two streams of another library's, on a GPU that runs nothing until it must."""
    made = [ctypes.c_void_p() for _ in range(2)]
    cudart.cudaSetDevice(0)
    for stream in made:
        assert cudart.cudaStreamCreateWithFlags(ctypes.byref(stream), 1) == 0
    waits, standin.is_slow = standin.device_waits, 1
    yield [stream.value for stream in made]
    standin.is_slow = 0
    for stream in made:
        cudart.cudaStreamSynchronize(stream)
    assert standin.device_waits == waits


@needs_standin
@pytest.mark.parametrize("which", [0, 1])
@pytest.mark.parametrize("runs_first", [0, 1])
def test_an_operand_is_written_just_before_and_just_after(streams, which, runs_first):
    operands = [Foreign(to_device(HOST), stream=stream) for stream in streams]
    late = operands[which]
    gpuadd.add(late, 100, out=late)
    total = gpuadd.add(*operands)
    gpuadd.add(0, 0, out=late)
    assert standin.queued == 3
    cudart.cudaStreamSynchronize(ctypes.c_void_p(streams[runs_first]))
    assert_same(total.to_host(), 2 * HOST + 100)


@needs_standin
def test_a_producer_lives_until_its_kernel_is_done(streams):
    foreign = Foreign(to_device(HOST), stream=streams[0])
    watch, total = weakref.ref(foreign), gpuadd.add(foreign, 1)
    del foreign
    in_use()
    assert watch() is not None
    assert_same(total.to_host(), HOST + 1)
    assert watch() is None


@needs_standin
def test_a_loop_cannot_pile_up_producers(streams):
    a = to_device(HOST)
    for _ in range(30):
        gpuadd.add(Foreign(a), 1, out=a)
    assert 0 < standin.queued <= 8
    assert_same(a.to_host(), HOST + 30)


@needs_standin
def test_a_producer_that_names_no_stream_is_waited_for(streams):
    gpuadd.add(Packed(to_device(HOST)), 1)
    assert standin.queued == 0


@needs_standin
def test_exported_memory_outlives_the_consumers_queued_work(streams):
    total = to_device(HOST) + 1
    capsule = total.__dlpack__(stream=streams[0])
    imported = Foreign(total, stream=streams[0])
    out = Foreign(to_device(HOST), stream=streams[0])
    gpuadd.add(imported, 1, out=out)
    del imported.owner, total, capsule
    to_device(HOST * 0)  # would take the memory, if it were free
    cudart.cudaStreamSynchronize(ctypes.c_void_p(streams[0]))
    assert_same(out.owner.to_host(), HOST + 2)


@needs_standin
def test_an_interrupt_at_any_python_call_leaves_a_launched_operand_held(streams):
    a = to_device(HOST)
    for turn in itertools.count():
        calls, foreign = itertools.count(), Foreign(a, stream=streams[0])
        watch, events, launches = weakref.ref(foreign), standin.events, standin.launches

        def interrupt(frame, event, argument, calls=calls, turn=turn):
            if next(calls) == turn:
                raise KeyboardInterrupt

        sys.settrace(interrupt)
        try:
            total = gpuadd.add(foreign, 1)
        except KeyboardInterrupt:
            total = None
        finally:
            sys.settrace(None)
        del foreign
        assert (watch() is not None) == (standin.launches > launches)
        gpuadd.release_memory()
        assert (watch(), standin.events) == (None, events)
        if total is not None:
            break
    assert turn > 3


@needs_standin
def test_another_contexts_work_is_waited_for(streams):
    a = to_device(HOST)
    foreign = Foreign(a)
    cudart.cuCtxCreate()
    address = ctypes.c_void_p(foreign.__cuda_array_interface__["data"][0])
    cudart.cudaMemsetAsync(address, 0, ctypes.c_size_t(a.nbytes), None)
    total = gpuadd.add(foreign, 1)
    assert cudart.standin_in_other_context()
    cudart.cudaSetDevice(0)
    assert_same(total.to_host(), np.ones_like(HOST))
