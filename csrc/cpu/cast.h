/* Conversions of contiguous runs of elements, at any alignment. */
#pragma once

#include "core/dtype.h"

/* Converts as NumPy does, and returns the floating-point events that that caused. */
unsigned ga_cast(char *to, ga_dtype to_dtype, const char *from, ga_dtype from_dtype, int64_t count);

/* Changes the byte order in place; each half of a complex number by itself. */
void ga_swap_bytes(char *data, ga_dtype dtype, int64_t count);
