/* CUDA 13's cuda_runtime.h, with what older code needs from that of CUDA 12. */
#ifndef __CUDACC__
#pragma GCC system_header /* or -pedantic warns of #include_next */
#endif
#include "removed_members.h"

#include_next <cuda_runtime.h>

#include "removed_calls.h"
