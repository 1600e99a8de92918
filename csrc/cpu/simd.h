/* The CPU's add loops, one set for each instruction set, chosen at run time. */
#pragma once

#include <stdbool.h>

#include "core/dtype.h"

enum { GA_SIMD_MAX_BYTES = 64 };

/* One row. An input that repeats points at GA_SIMD_MAX_BYTES of its value. */
typedef struct {
    char *out;
    const char *a, *b;
    bool a_repeats, b_repeats;
    bool streaming; /* store past the cache; out is then aligned to its element size */
    int64_t bytes;
} ga_row;

typedef struct {
    const char *name;
    void (*add[GA_DTYPES])(const ga_row *row);
    void (*copy)(const ga_row *row); /* out = a */
    void (*finish_streaming)(void);  /* makes this thread's streaming stores visible to others */
} ga_simd;

extern const ga_simd ga_simd_portable, ga_simd_avx2, ga_simd_avx512;

/* The instruction sets that this CPU runs, fastest first; NULL past the last. */
const ga_simd *ga_simd_supported(int index);
