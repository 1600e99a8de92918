/* nvcc's last step reads CUDA's types again, through this header, so they must match. */
#include "../removed_members.h"

#include_next <crt/host_runtime.h>

#undef hostNumaMultinodeIpcSupported
