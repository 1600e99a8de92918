from typing import Any

from numpy.typing import NDArray

MAX_THREADS: int
MAX_BYTES: int
MAX_OUTPUT_BYTES: int
MAX_PRINTFS: int
MAX_STORY: int

_Array = tuple[NDArray[Any], int, bool]
_ProgramArray = tuple[NDArray[Any], int, bool, int, int, NDArray[Any]]

def parse(ptx: bytes, source_file: int, /) -> object:
    """A module. `source_file` is the number that the PTX's .file gives to the user's source."""

def variables(module: object, /) -> tuple[list[tuple[str, str, int, bool, int]], bytearray]:
    """Each one's name, space, size, whether it is dynamic, and offset; and the module's data.

    The data is the first values of the __device__ and __constant__ variables.
    """

def needs(module: object, kernel: str, /) -> tuple[int, int, int]:
    """The bytes of shared and of local memory, and the threads that __launch_bounds__ allow."""

def simulate(
    module: object,
    kernel: str,
    grid: tuple[int, int, int],
    block: tuple[int, int, int],
    shared_bytes: int,
    arguments: tuple[bytes | int, ...],
    arrays: tuple[_Array | _ProgramArray, ...],
    data: bytearray | memoryview,
    watched: int,
    deadline: float = ...,
    /,
) -> dict[str, Any]:
    """Run a launch, which changes `arrays` and `data` in place. See csrc/simulator/simulator.h.

    An argument is its bytes, or an index into `arrays`. Each of those comes with the size of its
    elements, and whether to track its reads. A whole program's also has its address and margin, and
    which bytes are written (empty for all). The launch stops when time.monotonic() is `deadline`.

    The result has only "unsupported", or only "restart", or "findings", "traffic", "story",
    "writers", "finished" and "output".
    """
