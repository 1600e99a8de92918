"""As much of CuPy as gpuadd and the tests of graphs use, on the stand-in for cudart."""

import ctypes
import threading
from contextlib import nullcontext
from types import ModuleType, SimpleNamespace

import numpy as np
from standin.control import cudart

_thread = threading.local()
_NULL_STREAM = SimpleNamespace(ptr=0)


class Memory:
    def __init__(self, size):
        pointer = ctypes.c_void_p()
        cudart.cudaSetDevice(0)
        if cudart.cudaMalloc(ctypes.byref(pointer), ctypes.c_size_t(max(size, 1))):
            raise MemoryError
        self.ptr, self.size = pointer.value, size

    def __del__(self):
        mode = ctypes.c_int(2)  # CuPy's pool would keep the memory, and so harm no capture
        cudart.cuThreadExchangeStreamCaptureMode(ctypes.byref(mode))
        cudart.cudaSetDevice(0)
        cudart.cudaFree(ctypes.c_void_p(self.ptr))
        cudart.cuThreadExchangeStreamCaptureMode(ctypes.byref(mode))


class ndarray:  # noqa: N801
    """The stand-in's device memory is the host's, so a NumPy array on it does the views."""

    __module__ = "cupy"
    __array_ufunc__ = None
    device = nullcontext()

    def __new__(cls, shape, dtype, memptr=None, strides=None, _obj=None):
        memory = memptr.mem if memptr else Memory(np.empty(shape, dtype).nbytes)
        fields = {"shape": tuple(shape), "typestr": np.dtype(dtype).str, "strides": strides}
        fields["data"] = memptr.ptr if memptr else memory.ptr, False
        return cls._make(np.asarray(SimpleNamespace(__array_interface__=fields)), memory, _obj)

    def __array_finalize__(self, source):
        pass

    @classmethod
    def _make(cls, host, memory, source):
        self = object.__new__(cls)
        self._host, self.data = host, SimpleNamespace(ptr=host.ctypes.data, device_id=0, mem=memory)
        self.shape, self.strides, self.dtype, self.size = (
            host.shape,
            host.strides,
            host.dtype,
            host.size,
        )
        self.__array_finalize__(source)
        return self

    def _view(self, host):
        return self._make(host, self.data.mem, self)

    def __getitem__(self, key):
        return self._view(self._host[key])

    def view(self, dtype=None, type=None):
        return (type or self)._make(self._host.view(dtype or self.dtype), self.data.mem, self)

    def transpose(self):
        return self._view(self._host.T)

    def get(self):
        cudart.standin_drain_every_stream()
        return self._host.copy()


empty = ndarray


def asarray(host):
    made = empty(host.shape, host.dtype)
    made._host[...] = host
    return made


class Graph:
    def __init__(self, handle):
        self.handle = handle

    def launch(self, stream=None):
        cudart.standin_replay(self.handle)

    def __del__(self):
        cudart.cudaGraphDestroy(self.handle)


class Stream:
    def __init__(self, non_blocking=False):
        self.handle = ctypes.c_void_p()
        cudart.cudaSetDevice(0)
        cudart.cudaStreamCreateWithFlags(ctypes.byref(self.handle), non_blocking)
        self.ptr = self.handle.value

    def __enter__(self):
        _thread.stream = self
        return self

    def __exit__(self, *error):
        _thread.stream = _NULL_STREAM

    def synchronize(self):
        cudart.cudaStreamSynchronize(self.handle)

    def begin_capture(self, mode):
        cudart.cudaStreamBeginCapture(self.handle, mode)

    def end_capture(self):
        handle = ctypes.c_void_p()
        code = cudart.cudaStreamEndCapture(self.handle, ctypes.byref(handle))
        graph = Graph(handle)
        if code:
            raise RuntimeError("the capture was spoiled")
        return graph


cuda = ModuleType("cupy.cuda")
cuda.Stream = Stream
cuda.get_current_stream = lambda gpu: getattr(_thread, "stream", _NULL_STREAM)
cuda.memory = SimpleNamespace(PooledMemory=Memory, Memory=Memory, MemoryAsync=Memory)
