/* The element types that gpuadd adds. */
#pragma once

#include <stdint.h>

typedef enum {
    GA_BOOL,
    GA_INT8,
    GA_UINT8,
    GA_INT16,
    GA_UINT16,
    GA_INT32,
    GA_UINT32,
    GA_INT64,
    GA_UINT64,
    GA_FLOAT16,
    GA_FLOAT32,
    GA_FLOAT64,
    GA_COMPLEX64,
    GA_COMPLEX128,
    GA_BFLOAT16, /* only ever on a GPU */
    GA_DTYPES,
} ga_dtype;

enum { GA_MAX_ITEM_BYTES = 16 };

static inline int64_t ga_item_bytes(ga_dtype dtype)
{
    static const int64_t bytes[GA_DTYPES] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8, 8, 16, 2};
    return bytes[dtype];
}

/* A complex number has two parts, and any other number one. */
static inline int ga_item_parts(ga_dtype dtype)
{
    return dtype == GA_COMPLEX64 || dtype == GA_COMPLEX128 ? 2 : 1;
}
