/* Included before every source. */
#pragma once

#include <math.h>

typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

/* An instance of this template has a kernel's parameter types in its mangled name. */
template <typename Function>
__global__ void gpuadd_types()
{
}
