"""Explains an access through a pointer that leads to no live array."""

from gpuadd._device_model.launch import Launch
from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.findings import Finding
from gpuadd._display.tables import join_words
from gpuadd._toolchain.parameters import choose


def _to_no_array(case: Case) -> Finding:
    address = case.violation.element
    null = ", as from a null pointer" if 0 <= address < 2**30 else ""
    return case.error(
        "out-of-bounds",
        f"{case.threads(case.verb)} through a pointer to no array.",
        case.the_first(f", at address {address % 2**64:#x}{null}"),
    )


def _to_the_host(case: Case) -> Finding:
    launch, address = case.launch, case.violation.element
    parameters = launch.function.parameters
    fact = f"{case.threads(case.verb)} host memory, which a kernel cannot reach."
    first = case.the_first(f", at address {address:#x}")
    values = {
        i: int.from_bytes(launch.arguments[i], "little")
        for i, x in enumerate(parameters)
        if x.is_pointer or x.base.endswith("&")
    }
    given = {i: x for i, x in values.items() if launch.memory.is_host_address(x)}
    # The access is taken to be through the nearest pointer below it.
    start = max((x for x in given.values() if x <= address), default=min(given.values(), default=0))
    if not start:
        note = "The pointer comes from an array or a struct."
        help = (
            "Copying those copies only the address, so what it points to needs its own cudaMalloc "
            "and copy."
        )
        return case.error("host-pointer", fact, first, note, help=help)

    positions = [position for position, x in given.items() if x == start]
    position = choose(parameters, positions, case.violation.site.is_write)
    note, help = _why_given(launch, position, given)
    name = parameters[position].name
    return case.error("host-pointer", fact, first, note, help=help, argument=position, array=name)


def _why_given(launch: Launch, position: int, given: dict[int, int]) -> tuple[str, str]:
    """Returns a note and the help for a parameter that holds a host address.

    `given` maps the position of each such parameter to its address.
    """
    parameters = launch.function.parameters
    name = parameters[position].name
    if not parameters[position].is_pointer:
        note = f"{name} is a reference, so the kernel gets the address of the host's variable."
        if parameters[position].is_const:
            return note, f"Pass it by value: take the & out of the declaration of {name}."
        return note, "Pass it by value, or for a result, pass a pointer from cudaMalloc."
    for x in launch.function.module.allocations:
        if 0 <= given[position] - x.symbol_address < x.size:
            note = (
                f"The launch gives {x.name} for {name}, but the host's name for a __device__ or "
                "__constant__ variable is not a device pointer."
            )
            return note, "Name it in the kernel, or pass a pointer from cudaGetSymbolAddress."
    names = [parameters[i].name for i in given if parameters[i].is_pointer]
    which = "host pointers" if names[1:] else "a host pointer"
    return f"The launch gives {which} for {join_words(names)}.", "Pass what cudaMalloc gave."


def stray_address(case: Case) -> Finding:
    """Explains an access to freed memory, to host memory, or to another address in their range."""
    memory, address = case.launch.memory, case.violation.element
    if (allocation := memory.find(address)) and allocation.freed:
        fact = f"{case.threads('use')} {allocation.name}, after {allocation.freed} freed it."
        return case.error("out-of-bounds", fact, case.the_first())
    return _to_the_host(case) if memory.is_host_address(address) else _to_no_array(case)


def wild_pointer(case: Case) -> Finding | None:
    """Explains an access far from both host and device memory, as through a null pointer."""
    # Reading a pointer from host memory gives 0 here. That read is reported already, so the
    # accesses through the null pointer are not.
    launch = case.launch
    if launch.memory.has_host and any(x.cause == "HOST_ADDRESS" for x in launch.violations):
        return None
    return _to_no_array(case)


def wild_call(case: Case) -> Finding:
    fact = f"{case.threads('jump')} to an address with no code."
    return case.error("out-of-bounds", fact, case.the_first())
