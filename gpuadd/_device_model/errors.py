"""CUDA's errors, as the simulated GPU gives them."""

from enum import IntEnum


class Code(IntEnum):
    """The values of cudaError_t that the simulated GPU can give."""

    InvalidValue = 1
    MemoryAllocation = 2
    InvalidConfiguration = 9
    InvalidPitchValue = 12
    InvalidSymbol = 13
    InvalidMemcpyDirection = 21
    InvalidDevice = 101
    UnsupportedLimit = 215
    InvalidResourceHandle = 400
    NotReady = 600
    IllegalAddress = 700
    LaunchOutOfResources = 701
    LaunchTimeout = 702
    Assert = 710
    MisalignedAddress = 716
    LaunchFailure = 719

    def __str__(self) -> str:
        return f"cudaError{self.name}"


class CallError(Exception):
    """A CUDA call fails with `code`. `cause` says why, and is empty if a finding already does."""

    def __init__(self, code: Code, cause: str = "") -> None:
        self.code, self.cause = code, cause
