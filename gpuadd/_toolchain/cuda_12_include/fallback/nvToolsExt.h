/* NVTX marks ranges for a profiler. CUDA 13 has it only in nvtx3/. */
#include <nvtx3/nvToolsExt.h>
