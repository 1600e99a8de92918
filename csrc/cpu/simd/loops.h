/* The add loops, written once in the compiler's vector types. Each instruction set's file includes
 * this after defining TARGET, `vector`, store_non_temporal, store_fence and sum_float16. */
#pragma once

#include <string.h>

#include "cpu/simd/simd.h"

#define INLINE static inline TARGET __attribute__((always_inline))

typedef vector (*vector_sum)(vector a, vector b);
enum { VECTOR_BYTES = sizeof(vector) };

/* The elements past `bytes` are 0, so they raise no floating-point flag. */
INLINE vector load(const char *from, int64_t bytes)
{
    vector loaded = {0};
    memcpy(&loaded, from, bytes);
    return loaded;
}

INLINE vector sum_at(const ga_row *row, vector_sum sum, int64_t start, int64_t bytes)
{
    return sum(load(row->a + (row->a_repeats ? 0 : start), bytes),
               load(row->b + (row->b_repeats ? 0 : start), bytes));
}

INLINE void add_vectors(ga_row row, vector_sum sum, int64_t start, int64_t end, bool non_temporal)
{
    const int64_t a_mask = row.a_repeats ? 0 : -1, b_mask = row.b_repeats ? 0 : -1;
#pragma GCC unroll 2
    for (int64_t i = start; i < end; i += VECTOR_BYTES) {
        const vector whole =
            sum(load(row.a + (i & a_mask), VECTOR_BYTES), load(row.b + (i & b_mask), VECTOR_BYTES));
        if (non_temporal)
            store_non_temporal(row.out + i, whole);
        else
            memcpy(row.out + i, &whole, VECTOR_BYTES);
    }
}

INLINE void add_row(const ga_row *row, vector_sum sum)
{
    if (row->non_temporal) {
        add_vectors(*row, sum, 0, row->bytes, true);
        return;
    }
    if (row->bytes < VECTOR_BYTES) {
        const vector part = sum_at(row, sum, 0, row->bytes);
        memcpy(row->out, &part, row->bytes);
        return;
    }
    /* A whole vector at each end overlaps those between, which is quicker than a partial one. The
     * two are read first and written last, because out may be an input. */
    const int64_t last = row->bytes - VECTOR_BYTES;
    const vector head = sum_at(row, sum, 0, VECTOR_BYTES),
                 tail = sum_at(row, sum, last, VECTOR_BYTES);
    const int64_t start = row->aligns ? ga_to_boundary(row->out, VECTOR_BYTES) : 0;
    const int64_t end = row->bytes - (row->bytes - start) % VECTOR_BYTES;
    add_vectors(*row, sum, start, end, false);
    memcpy(row->out, &head, VECTOR_BYTES);
    memcpy(row->out + last, &tail, VECTOR_BYTES);
}

INLINE vector sum_bool(vector a, vector b)
{
    typedef uint8_t elements __attribute__((vector_size(VECTOR_BYTES)));
    return (vector)(((elements)(a | b) != 0) & 1);
}

INLINE vector only_a(vector a, vector b)
{
    (void)b;
    return a;
}

static TARGET void copy(const ga_row *row)
{
    add_row(row, only_a);
}

#define LOOP(name)                                                                                 \
    static TARGET void add_##name(const ga_row *row)                                               \
    {                                                                                              \
        add_row(row, sum_##name);                                                                  \
    }

#define SUM_AND_LOOP(name, Number)                                                                 \
    INLINE vector sum_##name(vector a, vector b)                                                   \
    {                                                                                              \
        typedef Number elements __attribute__((vector_size(VECTOR_BYTES)));                        \
        return (vector)((elements)a + (elements)b);                                                \
    }                                                                                              \
    LOOP(name)

LOOP(bool)
LOOP(float16)
SUM_AND_LOOP(uint8, uint8_t)
SUM_AND_LOOP(uint16, uint16_t)
SUM_AND_LOOP(uint32, uint32_t)
SUM_AND_LOOP(uint64, uint64_t)
SUM_AND_LOOP(float32, float)
SUM_AND_LOOP(float64, double)

#define LOOPS                                                                                      \
    add_bool, {add_uint8, add_uint16, add_uint32, add_uint64},                                     \
        {NULL, add_float16, add_float32, add_float64}, copy, store_fence
