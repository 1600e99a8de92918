"""gpuadd's own array in a GPU's memory."""

import math
import operator
from collections.abc import Iterator
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from gpuadd import _core
from gpuadd._interop.array_interface import LEGACY_STREAM
from gpuadd._interop.libraries import DLPACK_CPU, DLPACK_CUDA
from gpuadd._interop.ufunc import DTYPE_NAMES, is_masked

_PICKLE_VERSION = 1
_VALUES_ARE_AWAY = "the values of a DeviceArray are on the GPU: use .to_host()"


def bfloat16() -> Any:
    """NumPy has no such dtype of its own, so this is the one from ml_dtypes, or only a name."""
    try:
        return np.dtype(__import__("ml_dtypes").bfloat16)
    except ImportError:
        return "bfloat16"


def _basic_index(index: Any) -> Any:
    if index is None or index is ... or isinstance(index, slice):
        return index
    if isinstance(index, int | np.integer) and not isinstance(index, bool):
        return operator.index(index)
    kind = type(index).__name__
    raise IndexError(f"a DeviceArray takes ints, slices, None and ... as indexes, not {kind}")


class DeviceArray(_core.DeviceMemory):
    """An array in a GPU's memory, from `to_device` or `add`.

    Slices and `T` are views. Its work is queued on the GPU's default stream, and `to_host` waits
    for that. It never becomes a host array unasked.
    """

    __slots__ = ("__weakref__",)
    __array_ufunc__ = None  # so that a NumPy array's + leaves the sum to __radd__

    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each axis."""
        return self._describe()["shape"]

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes from one element to the next, along each axis."""
        return self._describe()["strides"]

    @property
    def dtype(self) -> Any:
        """The NumPy dtype. bfloat16 is that of ml_dtypes, or without it the string "bfloat16"."""
        return bfloat16() if self._is_bfloat16 else np.dtype(self._describe()["dtype"])

    @property
    def device(self) -> int:
        """The index of the GPU."""
        return self._describe()["gpu"]

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The bytes of those elements."""
        return self.size * (2 if self._is_bfloat16 else int(self.dtype.itemsize))

    @property
    def T(self) -> Self:  # noqa: N802
        """A view with the axes reversed."""
        return self._transpose()

    @property
    def _is_bfloat16(self) -> bool:
        return self._describe()["dtype"] == "bfloat16"

    def to_host(self) -> NDArray[Any]:
        """A copy, as a NumPy array. Without ml_dtypes, bfloat16 comes back as float32."""
        array = _core.to_host(self)
        if not self._is_bfloat16:
            return array
        if isinstance(self.dtype, np.dtype):
            return array.view(self.dtype)
        widened = array.view(np.uint16).astype(np.uint32)
        widened <<= 16
        return widened.view(np.float32)

    def __getitem__(self, key: Any) -> Self:
        indexes = tuple(map(_basic_index, key if isinstance(key, tuple) else (key,)))
        # With an ellipsis, even one element is a view.
        return self._slice(indexes if ... in indexes else (*indexes, ...))

    def __setitem__(self, key: Any, value: object) -> None:
        # x[1:] += y ends by assigning the view to itself.
        if not isinstance(value, DeviceArray) or value._describe() != self[key]._describe():
            raise TypeError("a DeviceArray is written only by += or as the out of gpuadd.add")

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d DeviceArray has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return (self[i] for i in range(len(self)))

    def __add__(self, other: Any) -> Any:
        return _core.add(self, other)

    def __radd__(self, other: Any) -> Any:
        return _core.add(other, self)

    def __iadd__(self, other: Any) -> Self:
        _core.add(self, other, self)
        return self

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError("a DeviceArray does not become a host array unasked: use .to_host()")

    def __bool__(self) -> NoReturn:
        raise TypeError(_VALUES_ARE_AWAY)

    def __contains__(self, value: object) -> NoReturn:
        raise TypeError(_VALUES_ARE_AWAY)

    def __repr__(self) -> str:
        return "DeviceArray(shape={shape}, dtype={dtype}, device={gpu})".format(**self._describe())

    def __reduce__(self) -> tuple[Any, ...]:
        return DeviceArray._unpickle, (
            _PICKLE_VERSION,
            _core.to_host(self),
            self._describe()["dtype"],
        )

    @staticmethod
    def _unpickle(version: int, array: NDArray[Any], dtype: str) -> "DeviceArray":
        """Pickles name this, so it must stay. Another machine's GPU index would mean nothing."""
        if version != _PICKLE_VERSION:
            raise ValueError(f"this DeviceArray was pickled in format {version}, by a later gpuadd")
        made: DeviceArray = _core.upload(array, dtype, None)
        return made

    def __copy__(self) -> "DeviceArray":
        return to_device(self)

    def __deepcopy__(self, memo: object) -> "DeviceArray":
        return to_device(self)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if dl_device[0] != DLPACK_CPU or copy is False or self._is_bfloat16:
                raise BufferError(f"{self!r} cannot be exported to the DLPack device {dl_device}")
            return self.to_host().__dlpack__(max_version=max_version)
        stream = LEGACY_STREAM if stream in (None, -1) else operator.index(stream)
        if stream < LEGACY_STREAM:
            raise ValueError(f"stream must be None, -1, 1, 2 or a stream's handle, not {stream}")
        exported = to_device(self) if copy else self
        exported._export_to(stream)
        return exported._capsule(max_version is not None and max_version[0] >= 1, bool(copy))

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._is_bfloat16:
            raise AttributeError("__cuda_array_interface__ cannot describe bfloat16: use DLPack")
        fields = self._describe()
        self._export_to(LEGACY_STREAM)
        return {
            "version": 3,
            "shape": fields["shape"],
            "typestr": np.dtype(fields["dtype"]).str,
            "data": (fields["address"] if self.size else 0, False),
            "strides": fields["strides"],
            "stream": LEGACY_STREAM,
        }


DeviceArray._unpickle.__module__ = "gpuadd"


def to_device(x: Any, device: str | int | None = None) -> DeviceArray:
    """Copy an array, from the host or from a GPU, to a new DeviceArray in the same memory order.

    `device` is as for `add`, but must be a GPU. Left out, an array on a GPU stays on that one.
    """
    made: DeviceArray | None = _core.copy_on_gpu(x)
    if made is None:
        made = _core.upload(*_uploadable(x), device)
    elif device is not None and _core.choose_gpu(device) != made.device:
        made = _core.upload(_core.to_host(made), made._describe()["dtype"], device)
    return made


def _uploadable(x: Any) -> tuple[NDArray[Any], str]:
    if is_masked(x):
        raise TypeError("a GPU cannot hold an array's mask. Pass its .filled() values")
    array = np.asarray(x)
    name = array.dtype.name  # NumPy takes microseconds to work this out
    if name == "bfloat16":
        return array.view(np.uint16), "bfloat16"
    if name not in DTYPE_NAMES:
        raise TypeError(f"a GPU cannot hold the dtype {array.dtype}")
    return array, name
