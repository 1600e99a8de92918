"""gpuadd's own array in a GPU's memory."""

import math
import operator
from collections.abc import Iterator
from typing import Any, Literal, NoReturn, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpuadd import _core, _shapes
from gpuadd._interop import dtypes
from gpuadd._interop.array_interface import LEGACY_STREAM
from gpuadd._interop.protocols import DLPACK_CPU, DLPACK_CUDA
from gpuadd._interop.ufunc import is_masked
from gpuadd._shapes import Shape

_PICKLE_VERSION = 1
_VALUES_ARE_AWAY = "the values of a DeviceArray are on the GPU: use .to_host()"


def _basic_index(index: Any) -> Any:
    if index is None or index is ... or isinstance(index, slice):
        return index
    if isinstance(index, int | np.integer) and not isinstance(index, bool):
        return operator.index(index)
    kind = type(index).__name__
    raise IndexError(f"a DeviceArray takes ints, slices, None and ... as indexes, not {kind}")


def _has_own_radd(other: object) -> bool:
    """Not a number's or a NumPy array's, which would only hide gpuadd's reason for refusing."""
    builtin = DeviceArray | np.ndarray | np.generic | int | float | complex
    return hasattr(type(other), "__radd__") and not isinstance(other, builtin)


class DeviceArray(_core.DeviceMemory):
    """An array in a GPU's memory, from `to_device`, `empty`, `zeros` or `add`.

    Slices and transposes are views. Its work is queued on the GPU's default stream, and `to_host`
    waits for that. It never becomes a host array unasked.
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
        return dtypes.bfloat16() if self._is_bfloat16 else np.dtype(self._describe()["dtype"])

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
    def itemsize(self) -> int:
        """The bytes of one element."""
        return 2 if self._is_bfloat16 else int(self.dtype.itemsize)

    @property
    def nbytes(self) -> int:
        """The bytes of all the elements."""
        return self.size * self.itemsize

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

    def item(self, *index: Any) -> Any:
        """One element as a Python number, as `ndarray.item` gives it. This waits for the GPU."""
        index = index[0] if len(index) == 1 and isinstance(index[0], tuple) else index
        _shapes.model(self.shape).item(*index)  # raises what NumPy would
        if len(index) == 1:
            index = np.unravel_index(index[0] % self.size, self.shape)
        return self[index].to_host().item()

    def transpose(self, *axes: Any) -> Self:
        """A view with the axes in that order, or reversed if none is given."""
        return self._transpose(*axes)

    def reshape(self, *shape: Any) -> "DeviceArray":
        """The elements in C order, in another shape: a view if the strides allow, else a copy."""
        shape = _shapes.model(self.shape).reshape(*shape).shape
        strides = _shapes.reshaped_strides(self.shape, self.strides, self.itemsize, shape)
        return self.copy().reshape(shape) if strides is None else self._as_strided(shape, strides)

    def copy(self, order: Literal["C", "F", "A", "K"] = "C") -> "DeviceArray":
        """A copy on the same GPU, in that memory order."""
        return self.astype(self._describe()["dtype"], order)

    def astype(
        self,
        dtype: DTypeLike,
        order: Literal["C", "F", "A", "K"] = "K",
        *,
        copy: bool = True,
    ) -> "DeviceArray":
        """A copy in another dtype. With `copy=False`, the array itself if it needs no change."""
        axes = _shapes.order_axes(self.shape, self.strides, self.itemsize, order)
        if not copy and dtypes.name_of(dtype) == self._describe()["dtype"]:
            view = self.transpose(axes)
            if order == "K" or _shapes.is_contiguous(view.shape, view.strides, self.itemsize):
                return self
        made = empty([self.shape[axis] for axis in axes], dtype, device=self.device)
        made = made.transpose([axes.index(axis) for axis in range(self.ndim)])
        _core.assign(made, self)
        return made

    def __getitem__(self, key: Any) -> Self:
        indexes = tuple(map(_basic_index, key if isinstance(key, tuple) else (key,)))
        # With an ellipsis, even one element is a view.
        return self._slice(indexes if ... in indexes else (*indexes, ...))

    def __setitem__(self, key: Any, value: Any) -> None:
        target = self[key]
        if isinstance(value, DeviceArray) and value._describe() == target._describe():
            return  # x[1:] += y ends by assigning the view to itself
        if isinstance(value, int | float | complex | np.number | list | tuple):
            # NumPy knows which numbers a dtype can take.
            on_host = np.empty(np.shape(value), np.float64 if self._is_bfloat16 else self.dtype)
            on_host[...], value = value, on_host
        # As in NumPy, the value may have more axes if each of those has one element.
        _core.assign(target[(None,) * (getattr(value, "ndim", 0) - target.ndim)], value)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d DeviceArray has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return (self[i] for i in range(len(self)))

    def __add__(self, other: Any) -> Any:
        try:
            return _core.add(self, other)
        except TypeError:
            if _has_own_radd(other):
                return NotImplemented
            raise

    def __radd__(self, other: Any) -> Any:
        return _core.add(other, self)

    def __iadd__(self, other: Any) -> Self:
        _core.add(self, other, self)
        return self

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise TypeError("a DeviceArray does not become a host array unasked: use .to_host()")

    def __bool__(self) -> NoReturn:
        raise TypeError(_VALUES_ARE_AWAY)

    def __eq__(self, other: object) -> bool:
        if other is self or other is None or isinstance(other, str):
            return NotImplemented  # Python then compares identities, as weak references need
        raise TypeError(_VALUES_ARE_AWAY)

    __hash__ = object.__hash__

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
        versioned = max_version is not None and max_version[0] >= 1
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            if dl_device[0] != DLPACK_CPU or copy is False:
                raise BufferError(f"{self!r} cannot be exported to the DLPack device {dl_device}")
            return self._capsule(versioned, True, _core.to_host(self))
        stream = LEGACY_STREAM if stream in (None, -1) else operator.index(stream)
        if stream < LEGACY_STREAM:
            raise ValueError(f"stream must be None, -1, 1, 2 or a stream's handle, not {stream}")
        exported = to_device(self) if copy else self
        exported._export_to(stream)
        return exported._capsule(versioned, bool(copy))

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
    array, is_bfloat16 = dtypes.as_host_array(x)
    name = "bfloat16" if is_bfloat16 else array.dtype.name
    if not is_bfloat16 and name not in dtypes.DTYPE_NAMES:
        raise TypeError(f"a GPU cannot hold the dtype {array.dtype}")
    return array, name


def empty(
    shape: Shape,
    dtype: DTypeLike = float,
    order: Literal["C", "F"] = "C",
    *,
    device: str | int | None = None,
) -> DeviceArray:
    """Like numpy.empty, but a DeviceArray. `device` is as for `to_device`."""
    if order not in ("C", "F"):
        raise ValueError(f"order must be 'C' or 'F', not {order!r}")
    model = _shapes.model(shape)
    made: DeviceArray = _core.empty(
        model if order == "C" else model.T, dtypes.name_of(dtype), device
    )
    return made if order == "C" else made.T


def zeros(
    shape: Shape,
    dtype: DTypeLike = float,
    order: Literal["C", "F"] = "C",
    *,
    device: str | int | None = None,
) -> DeviceArray:
    """Like numpy.zeros, but a DeviceArray. `device` is as for `to_device`."""
    made = empty(shape, dtype, order, device=device)
    made[...] = 0
    return made


def synchronize(device: str | int | None = None) -> None:
    """Wait for all the work that is queued on a GPU, by any library.

    `device` is as for `add`. Where that would use the CPU, there is nothing to wait for.
    """
    _core.synchronize(device)
