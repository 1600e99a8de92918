/* The CPU's add loops, one set for each instruction set, chosen at run time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "core/dtype.h"
#include "core/integers.h"

enum { GA_SIMD_MAX_BYTES = 64 };

/* One row. An input that repeats points at GA_SIMD_MAX_BYTES of its value. */
typedef struct {
    char *out;
    const char *a, *b;
    bool a_repeats, b_repeats;
    bool aligns;       /* vectors start at aligned addresses, so out's elements must be aligned */
    bool non_temporal; /* stores bypass the cache; only ga_loop_non_temporally sets it */
    int64_t bytes;
} ga_row;

typedef void (*ga_loop)(const ga_row *row);

/* A cache line that gets both kinds of store is many times slower than with either. So only the
 * row's whole lines get non-temporal stores, and its two ends get ordinary ones. */
static inline void ga_loop_non_temporally(ga_loop loop, ga_row row)
{
    const int64_t head = ga_min(ga_to_boundary(row.out, GA_SIMD_MAX_BYTES), row.bytes);
    const int64_t tail = (row.bytes - head) % GA_SIMD_MAX_BYTES;
    const int64_t parts[] = {head, row.bytes - head - tail, tail};
    for (int i = 0; i < 3; i++) {
        row.bytes = parts[i], row.non_temporal = i == 1;
        if (row.bytes > 0)
            loop(&row);
        row.a += row.a_repeats ? 0 : row.bytes;
        row.b += row.b_repeats ? 0 : row.bytes;
        row.out += row.bytes;
    }
}

typedef struct {
    const char *name;
    ga_loop add_bools, add_integers[4], add_floats[4]; /* of 1, 2, 4 and 8 bytes */
    ga_loop copy;                                      /* out = a */
    void (*store_fence)(void); /* makes this thread's non-temporal stores visible to others */
} ga_simd;

extern const ga_simd ga_simd_portable, ga_simd_avx2, ga_simd_avx512;

/* Signed and unsigned sums have the same bits, and a complex sum is two real ones. */
static inline ga_loop ga_simd_loop(const ga_simd *simd, ga_dtype dtype)
{
    const ga_kind kind = ga_dtypes[dtype].kind;
    const int size = __builtin_ctzll(ga_dtypes[dtype].part_bytes);
    if (kind == GA_KIND_BOOL)
        return simd->add_bools;
    return kind == GA_KIND_INT || kind == GA_KIND_UINT ? simd->add_integers[size]
                                                       : simd->add_floats[size];
}

/* The instruction sets that this CPU runs, fastest first; NULL past the last. */
static inline const ga_simd *ga_simd_supported(int index)
{
    const ga_simd *supported[3];
    int count = 0;
#ifdef __x86_64__
    /* Every processor with AVX2 also has F16C. */
    if (__builtin_cpu_supports("avx512bw"))
        supported[count++] = &ga_simd_avx512;
    if (__builtin_cpu_supports("avx2"))
        supported[count++] = &ga_simd_avx2;
#endif
    supported[count++] = &ga_simd_portable;
    return index < count ? supported[index] : NULL;
}
