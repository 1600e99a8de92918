/* NVTX marks ranges for a profiler. CUDA 13 has it only in nvtx3/. */
#pragma once
#pragma GCC system_header
#if __has_include_next(<nvToolsExt.h>)
#include_next <nvToolsExt.h>
#else
#include <nvtx3/nvToolsExt.h>
#endif
