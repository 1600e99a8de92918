"""What the simulator records of a launch, in the terms of the kernel's source."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from gpuadd import _simulator
from gpuadd._device_model.module import Variable
from gpuadd._errors import LaunchError
from gpuadd._hardware.configuration import Configuration
from gpuadd._hardware.measuring import Array
from gpuadd._toolchain.source import Source


class Site(NamedTuple):
    location: int  # 0 if it is not known
    allocation: int  # the module's variables, and then the launch's arrays; or -1
    is_write: bool


class Violation(NamedTuple):
    """A sim_finding of csrc/simulator/simulator.h."""

    cause: str
    site: Site
    thread: int
    element: int
    bytes: int
    other_location: int
    other_thread: int
    threads: int
    elements: int
    lowest: int
    highest: int
    ways: int
    text: str


class Traffic(NamedTuple):
    site: Site
    requests: int
    sectors: int
    bytes: int
    unavoidable_bytes: int


class LaunchArray(NamedTuple):
    """An array that was passed, or a variable of the kernel's."""

    name: str
    space: str
    size: int  # in bytes
    argument: int | None = None
    array: Array | None = None
    is_dynamic: bool = False
    holds_structs: bool = False


class SimulatedLaunch(ABC):
    """A launch of a Kernel, or one that a whole program makes."""

    def __init__(
        self, name: str, configuration: Configuration, source: Source, variables: list[Variable]
    ) -> None:
        self.name, self.configuration = name, configuration
        self.source, self.variables = source, variables
        self.title = f"{name}{configuration}"
        if configuration.threads > _simulator.MAX_THREADS:
            raise LaunchError(
                f"{self.title} has {configuration.threads:,} threads, and the simulator runs at "
                f"most {_simulator.MAX_THREADS:,}. A smaller launch shows the same mistakes."
            )

    @property
    @abstractmethod
    def integers(self) -> dict[str, int]:
        """The values of the integer parameters, by name."""

    @abstractmethod
    def argument_for(self, index: int, is_write: bool) -> LaunchArray:
        """One of the launch's arrays, as the kernel knows it."""

    def index_at(self, site: Site) -> int | None:
        index = site.allocation - len(self.variables)
        return index if index >= 0 else None

    def array_at(self, site: Site) -> LaunchArray | None:
        if site.allocation < 0:
            return None
        if (index := self.index_at(site)) is not None:
            return self.argument_for(index, site.is_write)
        variable = self.variables[site.allocation]
        size = self.configuration.shared_bytes if variable.is_dynamic else variable.size
        return LaunchArray(variable.name, variable.space, size, is_dynamic=variable.is_dynamic)

    def _take(self, results: dict[str, Any]) -> None:
        if "unsupported" in results:
            name, line = results["unsupported"]
            raise NotImplementedError(
                f"the simulator does not support {name}, which {self.name} reaches on "
                f"{self.source.name_line(line)}:  {self.source.line(line)}"
            )
        self.violations = [Violation(x[0], Site(*x[1]), *x[2:]) for x in results["findings"]]
        self.traffic = sorted(Traffic(Site(*x[0]), *x[1:]) for x in results["traffic"])
        self.output: str = results["output"]
        self.has_finished: bool = results["finished"]
