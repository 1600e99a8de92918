"""Advises on a call that fails, if the program never looks at the error."""

from gpuadd._device_model.errors import CallError, Code
from gpuadd._programs.host import Call
from gpuadd._programs.log import Log


class UncheckedErrors:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._failures: dict[object, tuple[Call, CallError]] = {}

    def add(self, call: Call, error: CallError, is_fault: bool) -> None:
        """A kernel's fault fails many calls, and it is enough that the program checks one."""
        if error.code == Code.NotReady:
            return
        key = error if is_fault else call.stack
        if call.is_result_used:
            self._failures.pop(key, None)
        else:
            self._failures.setdefault(key, (call, error))

    def clear(self) -> None:
        self._failures.clear()

    def finish(self) -> None:
        for call, error in self._failures.values():
            subject, help = call.name, "Check what each CUDA call returns."
            if call.function == "launch":
                subject, help = "The launch", "Check cudaGetLastError() after each launch."
            cause = f", as {error.cause}" if error.cause else ""
            fact = f"{subject} fails with {error.code}{cause}, and the program never asks."
            self._log.advise(call, "unchecked", fact, help=help)
