/* The CUDA toolkit's own occupancy calculator, for tests/inspect/test_occupancy.py to call. */
#include <cuda_occupancy.h>

/* The blocks that one SM holds, or -1. */
int resident_blocks(int major, int minor, int sm_threads, int sm_shared_bytes, int threads,
                    int registers, int shared_bytes)
{
    const cudaOccDeviceProp gpu = {
        .computeMajor = major,
        .computeMinor = minor,
        .maxThreadsPerBlock = 1024,
        .maxThreadsPerMultiprocessor = sm_threads,
        .regsPerBlock = 65536,
        .regsPerMultiprocessor = 65536,
        .warpSize = 32,
        .sharedMemPerBlock = 49152,
        .sharedMemPerMultiprocessor = sm_shared_bytes,
        .numSms = 1,
        .sharedMemPerBlockOptin = sm_shared_bytes - (major >= 8 ? 1024 : 0),
        .reservedSharedMemPerBlock = major >= 8 ? 1024 : 0,
    };
    const cudaOccFuncAttributes kernel = {
        .maxThreadsPerBlock = 1024, .numRegs = registers, .sharedSizeBytes = shared_bytes};
    const cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
    cudaOccResult result;
    const cudaOccError error =
        cudaOccMaxActiveBlocksPerMultiprocessor(&result, &gpu, &kernel, &state, threads, 0);
    return error == CUDA_OCC_SUCCESS ? result.activeBlocksPerMultiprocessor : -1;
}
