/* The integer types of exact widths, and their limits. */
#pragma once

/* int64_t is a long, as with nvcc. But under NVRTC some of NVIDIA's headers, such as
 * cooperative_groups.h, make it a long long. nvrtc.py then compiles the source again to match. */
#ifndef GPUADD_LONG
#define GPUADD_LONG long
#endif

typedef GPUADD_LONG intptr_t;
typedef unsigned GPUADD_LONG uintptr_t;

#define SIZE_MAX UINT64_MAX
#define INT64_C(n) n##L
#define UINT64_C(n) n##UL

typedef signed char int8_t;
typedef unsigned char uint8_t;
#define INT8_MAX 127
#define INT8_MIN (-INT8_MAX - 1)
#define UINT8_MAX 255

typedef signed short int16_t;
typedef unsigned short uint16_t;
#define INT16_MAX 32767
#define INT16_MIN (-INT16_MAX - 1)
#define UINT16_MAX 65535

typedef signed int int32_t;
typedef unsigned int uint32_t;
#define INT32_MAX 2147483647
#define INT32_MIN (-INT32_MAX - 1)
#define UINT32_MAX 4294967295U

typedef signed GPUADD_LONG int64_t;
typedef unsigned GPUADD_LONG uint64_t;
#define INT64_MAX 9223372036854775807L
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX 18446744073709551615UL
