"""What a Trace, a Sweep and a Profile share: the hardware, a versioned file, and a plot."""

import base64
import json
import math
import os
import reprlib
import types
from dataclasses import dataclass, is_dataclass
from functools import partial
from html import escape
from importlib import import_module, util
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, get_args, get_origin, get_type_hints

import numpy as np

from gpuadd._display.canvas import picture_format
from gpuadd._display.tables import Table
from gpuadd._files import replacing
from gpuadd._hardware.query import CPUInfo, GPUInfo
from gpuadd._inspect.plans import describe_sum

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NO_MATPLOTLIB = "Plots need matplotlib: pip install matplotlib"


class WrongFileError(ValueError):
    """The file is whole, but not one that this class reads."""


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Result(Table):
    device: GPUInfo
    host: CPUInfo
    shape: tuple[int, ...]
    dtype: str

    # The version of the saved format. A later one only adds fields, whose defaults fit older files.
    _VERSION: ClassVar[int] = 1

    def plot(self) -> "Figure":
        """Draw it with matplotlib, as a new pyplot figure."""
        plots = _plots()
        figure: Figure = plots.in_pyplot(self._title(), partial(self._draw, plots))
        return figure

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to exactly that path. The file appears whole or not at all."""
        if promised := picture_format(path):
            raise ValueError(
                f"{os.fspath(path)}: a {type(self).__name__} is saved as data, not as {promised}. "
                "Choose another name, or for a picture call plot().savefig"
            )
        with replacing(path) as file:
            file.write(self._to_bytes())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. This needs no GPU."""
        return cls._read(Path(path).read_bytes(), os.fspath(path))

    def __getstate__(self) -> bytes:
        """A pickle holds the saved form, and so has its version."""
        return self._to_bytes()

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(vars(self._read(state, "this pickle")))

    def _to_json(self, fields: dict[str, Any]) -> str:
        kind = f"gpuadd.{type(self).__name__}"
        return json.dumps({"format": kind, "version": self._VERSION, **fields}, indent=1) + "\n"

    def _to_bytes(self) -> bytes:
        return self._to_json(self.to_dict()).encode()

    @classmethod
    def _from_bytes(cls, data: bytes) -> Self:
        if data.startswith(b"PK"):
            raise WrongFileError("it is a zip file, such as Trace.load reads")
        return cls._from_fields(cls._read_header(data))

    @classmethod
    def _read_header(cls, text: bytes) -> dict[str, Any]:
        fields: dict[str, Any] = json.loads(text)
        kind = fields.pop("format", None) if isinstance(fields, dict) else None
        if not isinstance(kind, str) or not kind.startswith("gpuadd."):
            raise WrongFileError("it was not made by save(), or by --save")
        if kind != f"gpuadd.{cls.__name__}":
            raise WrongFileError(f"it holds a {kind}")
        version = from_json(fields.pop("version", None), int, "version")
        if not 1 <= version <= cls._VERSION:
            raise WrongFileError(
                f"it is in format {version}, and this gpuadd reads up to {cls._VERSION}"
            )
        return fields

    @classmethod
    def _from_fields(cls, fields: dict[str, Any]) -> Self:
        result: Self = from_json(fields, cls, cls.__name__)
        return result

    @classmethod
    def _read(cls, data: bytes, source: str) -> Self:
        try:
            return cls._from_bytes(data)
        except WrongFileError as error:
            cause = str(error)
        except MemoryError:
            raise
        except Exception as error:  # zipfile, zlib, json and NumPy each have their own
            cause = f"it is damaged ({error or type(error).__name__})" if data else "it is empty"
        raise ValueError(f"cannot load {source} as a {cls.__name__}: {cause}")

    def _title(self) -> str:
        what = describe_sum(self.shape, self.dtype)
        return f"{type(self).__name__} of {what} on {self.device.name}"

    def _draw(self, plots: Any, figure: Any) -> None:
        """`plots` is plots.py, which is imported only when something is drawn."""
        raise NotImplementedError

    def _picture_html(self) -> str:
        if not util.find_spec("matplotlib"):
            return f"<p>{_NO_MATPLOTLIB}</p>"
        plots = _plots()
        png, width = plots.as_png(self._title(), partial(self._draw, plots))
        data = base64.b64encode(png).decode()
        title = escape(self._title())
        return f'<img alt="{title}" width="{width}" src="data:image/png;base64,{data}">'


def _plots() -> Any:
    if not util.find_spec("matplotlib"):
        raise ImportError(_NO_MATPLOTLIB, name="matplotlib")
    return import_module("gpuadd._inspect.plots")


def from_json(value: Any, kind: Any, name: str) -> Any:
    """From JSON's types to a field's own. ValueError names a field that does not fit."""
    origin, arguments = get_origin(kind), get_args(kind)
    if isinstance(value, np.ndarray):
        return value
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        hints = get_type_hints(kind)
        return kind(**{key: from_json(x, hints.get(key), key) for key, x in value.items()})
    if origin is types.UnionType:  # always of one type and None
        return None if value is None else from_json(value, arguments[0], name)
    if origin is tuple and isinstance(value, list):
        kinds = arguments[:1] * len(value) if arguments[-1] is ... else arguments
        if len(kinds) == len(value):
            return tuple(from_json(x, its, name) for x, its in zip(value, kinds, strict=True))
    elif origin is dict and isinstance(value, dict):
        return {key: from_json(x, arguments[1], key) for key, x in value.items()}
    elif origin is Literal and value in arguments:
        return value
    elif kind is float and type(value) in (int, float) and 0 <= value < math.inf:
        return float(value)
    elif type(value) is kind and kind is not float and not (kind is int and value < 0):
        return value
    raise ValueError(f"{name} cannot be {reprlib.repr(value)}")
