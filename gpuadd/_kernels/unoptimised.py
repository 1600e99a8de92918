"""Runs a Kernel's launch again as -G compiles it, for the mistakes that the optimiser removes."""

from gpuadd._device_model.device import Device
from gpuadd._device_model.launch import Launch
from gpuadd._device_model.memory import Memory
from gpuadd._diagnostics.findings import Finding
from gpuadd._diagnostics.unoptimised import explain_unoptimised
from gpuadd._hardware.query import GPUInfo
from gpuadd._kernels.arguments import Arguments
from gpuadd._kernels.function import KernelFunction
from gpuadd._kernels.simulation import Simulation, prepare

_MOST_FUEL, _MOST_BYTES = 2**22, 2**21


def is_small(launch: Launch) -> bool:
    """Whether a second run takes only milliseconds. `check` makes one whatever it takes."""
    return launch.fuel <= _MOST_FUEL and launch.memory.live_bytes <= _MOST_BYTES


def find_hidden_errors(
    function: KernelFunction, gpu: GPUInfo, arguments: Arguments, simulation: Simulation
) -> list[Finding]:
    """Runs on copies of the arrays as they were before the simulation."""
    if not (unoptimised := function.unoptimised):
        return []
    if (variables := function.carry_variables(simulation.variables, unoptimised)) is None:
        return []
    inputs = zip(simulation.inputs, arguments.arrays, strict=True)
    copies = tuple(data.copy().view(x.dtype).reshape(x.shape) for data, x in inputs)
    launch = prepare(
        Device(gpu, Memory()),
        unoptimised,
        simulation.launch.configuration,
        arguments._replace(arrays=copies),
    )
    try:
        launch.run(variables)
    except NotImplementedError:  # in code that the optimiser drops
        return []
    return explain_unoptimised(launch, function)
