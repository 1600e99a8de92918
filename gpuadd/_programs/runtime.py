"""The CUDA runtime, which answers a program's calls from the simulated GPU.

Each request from cudart/ names one of _HANDLERS, at the end of this file. A handler takes the
Call and the request's arguments. It returns a number, a Reply or nothing, or raises CallError to
make the call fail. The handlers for streams and events are in streams.py.
"""

import os
import struct
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from gpuadd._device_model.accesses import Mode
from gpuadd._device_model.device import Device
from gpuadd._device_model.errors import CallError, Code
from gpuadd._device_model.module import Module
from gpuadd._device_model.streams import DeadHandleError
from gpuadd._device_model.timeline import CALL
from gpuadd._display.tables import format_count
from gpuadd._hardware.configuration import Configuration
from gpuadd._programs.copies import Copier
from gpuadd._programs.host import Call
from gpuadd._programs.kernels import ProgramKernel, ProgramModule, most_shared_memory
from gpuadd._programs.launcher import Launcher
from gpuadd._programs.limits import Limits
from gpuadd._programs.log import Log
from gpuadd._programs.memory import ProgramAllocation, ProgramMemory
from gpuadd._programs.races import access_of
from gpuadd._programs.result import Copy
from gpuadd._programs.streams import StreamRuntime
from gpuadd._programs.unchecked import UncheckedErrors
from gpuadd._simulator import MAX_OUTPUT_BYTES
from gpuadd._toolchain.fatbin import find_ptx
from gpuadd._toolchain.parameters import demangle
from gpuadd._toolchain.source_map import Location

_Dim3 = tuple[int, int, int]

_MEMORY_TYPES = {"pinned": 1, "device": 2, "managed": 3}  # cudaMemoryType


class Reply(NamedTuple):
    """What a handler sends back to the program: up to five numbers, and any bytes."""

    values: tuple[int, ...] = ()
    data: bytes = b""


_Handler = Callable[..., Reply | int | None]


class Runtime(StreamRuntime):
    """The state of one program's run, and the handlers of its requests.

    `memory` is that of `device`. `make_module` takes PTX.
    """

    def __init__(
        self,
        device: Device,
        memory: ProgramMemory,
        make_module: Callable[[str], ProgramModule],
        launcher: Launcher,
        copier: Copier,
        log: Log,
    ) -> None:
        super().__init__(memory, launcher.estimator, log)
        self._gpu, self._make_module, self._launcher = device.gpu, make_module, launcher
        self.time_limit, self._copier = launcher.limit, copier
        self._modules: dict[int, ProgramModule] = {}  # by handle
        self._kernels: dict[int, ProgramKernel] = {}  # by the address of the host's stub
        self._variables = copier.symbols
        self._fault: CallError | None = None
        self._unchecked = UncheckedErrors(log)
        self._limits = Limits(device)
        self._last_to_print: Call | None = None

        self.copies: list[Copy] = []
        self.last_call: Call | None = None
        self.last_unmeasured_copy: Call | None = None  # a copy into a host array of unknown size

    def answer(self, call: Call, name: str, arguments: list[Any]) -> tuple[int, Reply, bytes]:
        """Runs the named handler. Returns the error code, the reply, and any kernels' output."""
        code, result, handler = 0, None, _HANDLERS[name]
        if call.function:  # the stand-in's own requests, as for the host's accesses, have none
            self.last_call = call
        self.timeline.advance(call.time)
        self._estimator.has_started |= call.has_read_clock
        try:
            if self._fault and handler not in _SURVIVE_A_FAULT:
                self.synchronize_device(call)
                raise self._fault.with_traceback(None)
            self._stream(call)  # a call with a wrong stream does nothing
            result = handler(self, call, *arguments)
        except DeadHandleError as error:
            code = error.code
            self._report_dead_handle(call, error)
        except CallError as error:
            code = error.code
            self._unchecked.add(call, error, is_fault=error is self._fault)
        if call.function:
            self.timeline.advance(call.time + CALL)
        output, self._due_output = self._due_output, b""
        return code, result if isinstance(result, Reply) else Reply((result or 0,)), output

    def finish(self, has_succeeded: bool) -> None:
        """Unloads the modules, and logs the advice that must wait until the program has ended."""
        for module in self._modules.values():
            module.unload()
        self._report_early_timings()
        self._unchecked.finish()
        if self._held_output and self._last_to_print:
            lines = format_count(len(self._held_output.splitlines()), "line")
            fact = (
                f"Kernels print {lines} that a GPU never shows, because the program ends without "
                "waiting for them."
            )
            help = "Call cudaDeviceSynchronize() after the launch."
            self._log.advise(self._last_to_print, "output", fact, help=help)
        # A program that has failed is not expected to free its memory.
        if has_succeeded and not self._fault:
            self._report_leaks()

    def _report_leaks(self) -> None:
        leaks: dict[Location, list[ProgramAllocation]] = {}
        for allocation in self.memory.find_unfreed():
            leaks.setdefault(allocation.made.location, []).append(allocation)
        for first, *others in leaks.values():
            size = first.size + sum(x.size for x in others)
            what = f"{len(others) + 1:,} allocations made here" if others else first.name
            fact = f"The {size:,} bytes of {what} are never freed with {first.free_call}."
            self._log.advise(first.made, "leak", fact, array=first.made.pointer_name)

    # Errors

    def _report_dead_handle(self, call: Call, error: DeadHandleError) -> None:
        subject = "The launch" if call.name == "launch" else call.name
        note = f"On a GPU that can crash the program. Here it fails with {error.code}."
        self._log.error(call, "handle", f"{subject} is given {error.cause}.", note)

    def note_check(self, call: Call) -> None:
        """Notes that the program has read its last error."""
        self._unchecked.clear()

    def accept(self, call: Call) -> None:
        """Accepts a hint or a setting, which changes no result."""

    # The device

    def set_device(self, call: Call, device: int) -> None:
        if device != 0:
            raise CallError(Code.InvalidDevice, f"there is no device {device}, only device 0")

    def find_peer(self, call: Call, device: int) -> None:
        self.set_device(call, device)
        raise CallError(Code.InvalidDevice, "a device cannot be its own peer")

    def describe_device(self, call: Call, device: int) -> Reply:
        """Returns the size of the device's memory, and its name as a C string."""
        self.set_device(call, device)
        return Reply((self._gpu.total_memory or 0,), self._gpu.name.encode() + b"\0")

    def read_property(self, call: Call, name: str, axis: int) -> int:
        """Returns a field of GPUInfo, which a row of cudart/device.c names."""
        others = {"yes": 1, "no": 0, "most_shared_memory_per_block": most_shared_memory(self._gpu)}
        if name == "fp64_ratio":  # how many times faster floats are than doubles
            major, minor = self._gpu.compute_capability or (0, 0)
            return 2 if minor == 0 and major <= 10 else 32 if major < 8 else 64
        value = others[name] if name in others else getattr(self._gpu, name)
        return int(value[axis] if isinstance(value, tuple) else value or 0)

    def read_attribute(self, call: Call, device: int, name: str, axis: int) -> int:
        self.set_device(call, device)
        if name == "invalid":
            raise CallError(Code.InvalidValue, "there is no such attribute")
        if name == "unknown" or getattr(self._gpu, name, 0) is None:
            fact = f"gpuadd does not know this attribute of the {self._gpu.name}, and gives 0."
            self._log.advise(call, "simulator", fact)
            return 0
        return self.read_property(call, name, axis)

    def read_limit(self, call: Call, limit: int) -> int:
        return self._limits.read(limit)

    def set_limit(self, call: Call, limit: int, value: int) -> None:
        self._limits.set(limit, value, has_printed=self._last_to_print is not None)

    def reset(self, call: Call) -> Reply:
        """Starts the device afresh. Only memory from cudaMallocAsync outlasts that."""
        self.synchronize_device(call)
        self._queues.streams.destroy_all(call)
        self._queues.events.destroy_all(call)
        self._limits.reset()
        self._last_to_print = None
        for module in self._modules.values():
            module.data[:] = Module(module.ptx, module.source_map).data
        for kernel in self._kernels.values():
            kernel.shared_memory_limit = None
        unfreed = self.memory.find_unfreed()
        return self._release(call, *(x for x in unfreed if not x.is_stream_ordered))

    # Memory

    def allocate(self, call: Call, kind: str, size: int, result: int) -> Reply:
        if not result:
            raise CallError(Code.InvalidValue, "it needs the address of a pointer, as in &d_a")
        if not size:
            return Reply()
        # The GPU may take half of the RAM. The rest is for the host's arrays and the simulator.
        half_of_ram = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
        if half_of_ram < self.memory.in_use + size <= self.memory.capacity:
            cause = "the simulator takes at most half of this machine's memory"
            raise self._lack_room(call, size, cause)
        try:
            allocation = self.memory.allocate(call, kind, size)
        except MemoryError:
            raise self._lack_room(call, size, "gpuadd may take no more memory") from None
        if allocation.is_stream_ordered:
            self._enqueue(call, access_of(allocation, Mode.WRITE))
        return _describe_new(allocation)

    def _lack_room(self, call: Call, size: int, cause: str) -> CallError:
        fact = f"The GPU has room for these {size:,} bytes, but {cause}, so {call.name} fails here."
        self._log.advise(call, "simulator", fact)
        return CallError(Code.MemoryAllocation)

    def free(self, call: Call, address: int) -> Reply:
        if not address:
            return Reply()
        allocation = self.memory.find(address)
        if cause := _why_not_freed(call, address, allocation):
            self._log.advise(call, "free", f"{call.name} frees nothing, as {cause}.")
            raise CallError(Code.InvalidValue)
        assert allocation
        if "Async" in call.function:
            self._enqueue(call, access_of(allocation, Mode.WRITE))
        elif allocation.is_stream_ordered:  # cudaFree does not wait for memory from a pool
            self._races.check_host(call, access_of(allocation, Mode.WRITE))
        else:
            self.synchronize_device(call)
        return self._release(call, allocation)

    def _release(self, call: Call, *allocations: ProgramAllocation) -> Reply:
        """Returns the count of allocations, and each one's address and bytes to unmap."""
        freed = b"".join(
            struct.pack("2Q", x.address, self.memory.release(call, x)) for x in allocations
        )
        for allocation in allocations:
            self._races.forget(allocation)
        return Reply((len(allocations),), freed)

    def name_array(self, call: Call, address: int, number: int) -> None:
        """Notes that an allocation holds one of a HostFunction's arrays."""
        if allocation := self.memory.find(address):
            allocation.label, array = list(self.memory.arrays.items())[number]
            allocation.shape, allocation.dtype = array.shape, array.dtype
            self.memory.update(allocation)

    def count_memory(self, call: Call) -> Reply:
        return Reply((self.memory.capacity - self.memory.in_use, self.memory.capacity))

    def find_pinned(self, call: Call, address: int) -> int:
        allocation = self.memory.find(address)
        if not allocation or allocation.kind == "device" or allocation.freed:
            raise CallError(Code.InvalidValue, "that memory is not from cudaHostAlloc")
        return address

    def find_memory_type(self, call: Call, address: int) -> int:
        allocation = self.memory.find_live(address)
        return _MEMORY_TYPES[allocation.kind] if allocation else 0

    def advise(self, call: Call, address: int, size: int) -> None:
        """Accepts a hint about managed memory."""
        allocation = self.memory.find_live(address)
        if not allocation or allocation.kind != "managed":
            raise CallError(Code.InvalidValue, "that memory is not from cudaMallocManaged")
        if address + size > allocation.address + allocation.size:
            raise CallError(Code.InvalidValue, f"{size:,} bytes pass the end of {allocation.name}")

    def prefetch(self, call: Call, address: int, size: int) -> None:
        self.advise(call, address, size)
        self._enqueue(call)

    def check_host_access(
        self, call: Call, address: int, size: int, is_write: int, is_volatile: int
    ) -> None:
        """Checks the host code's own access to watched bytes of managed or pinned memory."""
        allocation = self.memory.find_live(address)
        if not (allocation and allocation.watchpoints):  # another thread has just freed it
            return
        offset = address - allocation.address
        access = access_of(allocation, Mode(is_write), (offset, size))
        self._races.check_host(call, access, bool(is_volatile))
        used = range(offset, offset + size)
        self._copier.dataflow.on_host_access(call, allocation, used, bool(is_write))

    def _variable(self, call: Call, host: int) -> ProgramAllocation:
        if host not in self._variables:
            cause = "it takes a __device__ or __constant__ variable itself, with no & or quotes"
            if "Memcpy" not in call.function:
                raise CallError(Code.InvalidSymbol, cause)
            self._log.error(call, "copy", f"{call.name} fails with {Code.InvalidSymbol}: {cause}.")
            raise CallError(Code.InvalidSymbol)
        return self._variables[host]

    def find_symbol(self, call: Call, host: int) -> int:
        return self._variable(call, host).address

    def measure_symbol(self, call: Call, host: int) -> int:
        return self._variable(call, host).size

    def copy(self, call: Call, *fields: Any) -> Reply:
        """Checks a copy. Returns the width and height to move, and each end's file offset."""
        to, to_pitch, to_place, source, source_pitch, source_place, width, height, kind = fields
        find = self._copier.find_region
        to = find(call, "destination", to, to_pitch, width, height, to_place)
        source = find(call, "source", source, source_pitch, width, height, source_place)
        width, height = self._copier.copy(call, to, source, kind)
        line, stream = call.location.line or None, self._number_stream(call)
        self.copies.append(Copy(source.kind, to.kind, width * height, line, stream))
        if self.memory.arrays and source.allocation and line:
            copied = source._replace(width=width, height=height)
            self.memory.copies.add(copied.rows(source.allocation.data).tobytes())
        if not (to.allocation or to.host_array):
            self.last_unmeasured_copy = call
        self._enqueue_copy(call, to, source)
        return Reply((width, height, to.file_offset, source.file_offset))

    def fill(
        self, call: Call, address: int, pitch: int, place: bytes, width: int, rows: int, value: int
    ) -> None:
        region = self._copier.find_region(call, "destination", address, pitch, width, rows, place)
        self._copier.fill(call, region, value)
        self._enqueue_copy(call, region)

    # Modules

    def load_module(self, call: Call, handle: int, fatbin: bytes) -> None:
        if (ptx := find_ptx(fatbin)) is None:
            raise NotImplementedError(
                "the program links device code that is compressed or has no PTX, which gpuadd "
                "cannot simulate. Give gpuadd run that code's source, or compile it again under "
                "gpuadd exec"
            )
        self._modules[handle] = self._make_module(ptx)
        self._modules[handle].load(self.memory)

    def register_kernel(self, call: Call, handle: int, stub: int, symbol: str) -> Reply:
        """Returns the count and total size of the kernel's parameters, and the size of each."""
        try:
            self._kernels[stub] = ProgramKernel(self._modules[handle], symbol)
        except ValueError:  # the PTX lacks a kernel that only the host's compiler has seen
            return Reply()
        sizes = self._kernels[stub].sizes
        return Reply((len(sizes), sum(sizes)), struct.pack(f"{len(sizes)}I", *sizes))

    def register_variable(
        self, call: Call, handle: int, host: int, symbol: str, size: int, kind: str
    ) -> Reply:
        """Gives a module's variable an address, and replies as `allocate` does."""
        module = self._modules[handle]
        fields = {"made": call, "kind": kind, "label": demangle(symbol), "is_variable": True}
        if found := [i for i, x in enumerate(module.variables) if x.symbol == symbol]:
            offset = module.file_offset + module.variables[found[0]].offset
            variable = self.memory.place(offset, size, variable=found[0], **fields)
            module.allocations.append(variable)
        else:  # the optimiser drops a static variable that no kernel uses, but a copy can name it
            variable = self.memory.place(self.memory.reserve(size), size, **fields)
        variable.symbol_address = host
        self._variables[host or variable.address] = variable
        return _describe_new(variable)

    # Kernels

    def _kernel(self, stub: int) -> ProgramKernel:
        if stub not in self._kernels:
            raise CallError(Code.InvalidResourceHandle, "that function is not a kernel")
        return self._kernels[stub]

    def describe_kernel(self, call: Call, stub: int) -> Reply:
        """Returns the fields of cudaFuncAttributes that depend on the kernel."""
        kernel = self._kernel(stub)
        limits = kernel.max_threads, kernel.registers(self._gpu), kernel.max_dynamic_bytes
        return Reply((kernel.attributes.shared_bytes, kernel.attributes.local_bytes, *limits))

    def allow_shared_memory(self, call: Call, stub: int, size: int) -> None:
        self._kernel(stub).allow_shared_memory(size)

    def count_active_blocks(self, call: Call, stub: int, threads: int, dynamic_bytes: int) -> int:
        return self._kernel(stub).count_active_blocks(threads, dynamic_bytes)

    def count_spare_shared_memory(self, call: Call, stub: int, blocks: int) -> int:
        return self._kernel(stub).count_spare_shared_memory(blocks)

    def launch(
        self, call: Call, stub: int, grid: _Dim3, block: _Dim3, shared_bytes: int, packed: bytes
    ) -> None:
        """Simulates a launch, whose arguments lie end to end in `packed`."""
        kernel, configuration = self._kernel(stub), Configuration(grid, block, shared_bytes)
        values = tuple(packed[a:b] for a, b in pairwise(accumulate(kernel.sizes, initial=0)))
        stream = self._number_stream(call)
        launch, cost = self._launcher.launch(call, kernel, configuration, values, stream)
        self._launcher.note_queued(self._enqueue_launch(call, launch, cost))
        if launch.output:
            self._held_output += launch.output.encode()[: MAX_OUTPUT_BYTES - len(self._held_output)]
            self._last_to_print = call
        if launch.fault:
            self._fault = CallError(launch.fault, f"{launch.title} has faulted before it")


def _describe_new(allocation: ProgramAllocation) -> Reply:
    """Returns an allocation's address, that of its flags, and the pages that the program maps."""
    flags = allocation.address + allocation.flags_offset if allocation.watchpoints else 0
    return Reply((allocation.address, flags, *allocation.pages))


def _why_not_freed(call: Call, address: int, allocation: ProgramAllocation | None) -> str:
    if not allocation or allocation.is_variable:
        return "CUDA did not allocate that memory"
    if allocation.freed:
        return f"{allocation.freed} has freed {allocation.name} already"
    if address != allocation.address:
        return f"that is not the start of {allocation.name}"
    if allocation.free_call != call.name.removesuffix("Async"):
        return f"{allocation.name} is for {allocation.free_call}"
    return ""


# Once a kernel has faulted, a request fails with that error, unless its handler is one of these.
_SURVIVE_A_FAULT: set[_Handler] = {
    Runtime.note_check,
    Runtime.set_device,
    Runtime.describe_device,
    Runtime.read_property,
    Runtime.read_attribute,
    Runtime.reset,
    Runtime.check_host_access,
    Runtime.note_callback,
    Runtime.note_flag,
    Runtime.await_flags,
    Runtime.read_clock,
    Runtime.load_module,
    Runtime.register_kernel,
    Runtime.register_variable,
}
_OTHERS: set[_Handler] = {
    # The device
    Runtime.accept,
    Runtime.find_peer,
    Runtime.set_limit,
    Runtime.read_limit,
    # Memory
    Runtime.allocate,
    Runtime.free,
    Runtime.name_array,
    Runtime.count_memory,
    Runtime.find_pinned,
    Runtime.find_memory_type,
    Runtime.advise,
    Runtime.prefetch,
    Runtime.find_symbol,
    Runtime.measure_symbol,
    Runtime.copy,
    Runtime.fill,
    # Streams and events
    Runtime.synchronize_device,
    Runtime.create_stream,
    Runtime.destroy_stream,
    Runtime.read_stream_flags,
    Runtime.read_stream_priority,
    Runtime.query_stream,
    Runtime.synchronize_stream,
    Runtime.start_callback,
    Runtime.create_event,
    Runtime.destroy_event,
    Runtime.query_event,
    Runtime.synchronize_event,
    Runtime.record_event,
    Runtime.make_stream_wait,
    Runtime.time_between,
    # Kernels
    Runtime.describe_kernel,
    Runtime.allow_shared_memory,
    Runtime.count_active_blocks,
    Runtime.count_spare_shared_memory,
    Runtime.launch,
}
_HANDLERS = {x.__name__: x for x in _SURVIVE_A_FAULT | _OTHERS}
