"""The limits that a program can read and set with cudaDeviceGetLimit and cudaDeviceSetLimit."""

from gpuadd._device_model.device import Device
from gpuadd._device_model.errors import CallError, Code

_STACK_SIZE, _PRINTF_FIFO_SIZE = 0, 1  # of cudaLimit
_OTHER_DEFAULTS = {2: 8 << 20, 3: 2, 4: 2048, 5: 64, 6: 0}  # these change nothing here
_MOST_STACK_BYTES = 512 << 10


class Limits:
    def __init__(self, device: Device) -> None:
        own = {_STACK_SIZE: device.stack_bytes, _PRINTF_FIFO_SIZE: device.printf_bytes}
        self._device, self._defaults = device, own | _OTHER_DEFAULTS
        self.reset()

    def reset(self) -> None:
        self._apply(self._defaults)

    def read(self, limit: int) -> int:
        if limit not in self._values:
            raise CallError(Code.UnsupportedLimit, "there is no such limit")
        return self._values[limit]

    def set(self, limit: int, value: int, has_printed: bool) -> None:
        self.read(limit)
        if limit == _STACK_SIZE and value > _MOST_STACK_BYTES:
            raise CallError(Code.InvalidValue, f"a stack has at most {_MOST_STACK_BYTES:,} bytes")
        if limit == _PRINTF_FIFO_SIZE and has_printed:
            raise CallError(Code.InvalidValue, "a kernel has used printf already")
        self._apply(self._values | {limit: value})

    def _apply(self, values: dict[int, int]) -> None:
        self._values = values
        self._device.stack_bytes = values[_STACK_SIZE]
        self._device.printf_bytes = values[_PRINTF_FIFO_SIZE]
