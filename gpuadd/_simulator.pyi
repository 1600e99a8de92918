from typing import Any, TypedDict

from numpy.typing import NDArray

MAX_THREADS: int
MAX_OUTPUT_BYTES: int
MAX_PRINTFS: int
MAX_STORY: int

class _Description(TypedDict):
    variables: list[tuple[str, str, int, bool]]  # the name, space and size, and if it is dynamic
    data: bytearray  # the first values of the __device__ and __constant__ variables
    shared_bytes: int
    local_bytes: int
    max_threads: int

def parse(ptx: bytes, source_file: int, /) -> object:
    """A module. `source_file` is the number that the PTX's .file gives to the user's source."""

def describe(module: object, kernel: str, /) -> _Description: ...
def simulate(
    module: object,
    kernel: str,
    grid: tuple[int, int, int],
    block: tuple[int, int, int],
    shared_bytes: int,
    arguments: tuple[bytes | int, ...],
    arrays: tuple[tuple[NDArray[Any], int, bool], ...],
    data: bytearray,
    watched: int,
    /,
) -> dict[str, Any]:
    """Run a launch, which changes `arrays` and `data` in place. See csrc/simulator/simulator.h.

    An argument is its bytes, or an index into `arrays`. Each of those comes with the size of its
    elements, and whether to track its reads. The result has only "unsupported", or only "restart",
    or "findings", "traffic", "story", "writers", "finished" and "output".
    """
