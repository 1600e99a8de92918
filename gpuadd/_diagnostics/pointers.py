"""Explains an access through a pointer that leads to no live array."""

from gpuadd._device_model.launch import Launch
from gpuadd._diagnostics.case import Case
from gpuadd._diagnostics.findings import Finding
from gpuadd._toolchain.parameters import Parameter, choose


def _to_no_array(case: Case) -> Finding:
    address = case.violation.element
    null = ", as from a null pointer" if 0 <= address < 2**30 else ""
    return case.error(
        "out-of-bounds",
        f"{case.threads(case.verb)} through a pointer to no array.",
        case.the_first(f", at address {address % 2**64:#x}{null}"),
    )


def _is_host(launch: Launch, parameter: Parameter) -> bool:
    value = launch.arguments[launch.function.parameters.index(parameter)]
    return launch.memory.is_host_address(int.from_bytes(value, "little"))


def _to_the_host(case: Case) -> Finding:
    launch, address = case.launch, case.violation.element
    parameters = launch.function.parameters
    given = {i: x for i, x in launch.pointers.items() if launch.memory.is_host_address(x)}
    fact = f"{case.threads(case.verb)} host memory, which a kernel cannot reach."
    first = case.the_first(f", at address {address:#x}")
    if references := [x for x in parameters if x.base.endswith("&") and _is_host(launch, x)]:
        name = references[0].name
        note = f"{name} is a reference, so the kernel gets the address of the host's variable."
        help = f"Pass it by value: take the & out of the declaration of {name}."
        if not references[0].is_const:
            help += " For a result, pass a pointer from cudaMalloc, and copy that back."
        position = parameters.index(references[0])
        return case.error(
            "host-pointer", fact, first, note, help=help, argument=position, array=name
        )
    if not given:
        return case.error(
            "host-pointer",
            fact,
            first,
            "The pointer comes from an array or a struct.",
            help="Copying those copies only the address, so what it points to needs its own "
            "cudaMalloc and copy.",
        )

    *others, last = (parameters[position].name for position in given)
    which = f"host pointers for {', '.join(others)} and" if others else "a host pointer for"
    note, array = f"The launch gives {which} {last}.", {}
    # The access is taken to be through the nearest pointer below it.
    if start := max((x for x in given.values() if x <= address), default=None):
        positions = [position for position, x in given.items() if x == start]
        position = choose(parameters, positions, case.violation.site.is_write)
        array = {"argument": position, "array": parameters[position].name}
    return case.error("host-pointer", fact, first, note, help="Pass what cudaMalloc gave.", **array)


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
