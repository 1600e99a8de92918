/* Transposes a matrix in square blocks of 16 bytes a side, each in registers. */
#include "cpu/cpu.h"

#ifdef __SSE2__
#include <emmintrin.h>

#define INLINE static inline __attribute__((always_inline))

/* The processor does not foresee reads that jump from column to column. So each read prefetches
 * from a later column, or if there are few, from further down its own. One past the array's end
 * does no harm. */
static int64_t prefetch_distance(int64_t columns, int64_t from_stride)
{
    return columns > 32 ? 16 * from_stride : 256;
}

INLINE __m128i interleave(__m128i x, __m128i y, bool high, int item)
{
    switch (item) {
    case 1: return high ? _mm_unpackhi_epi8(x, y) : _mm_unpacklo_epi8(x, y);
    case 2: return high ? _mm_unpackhi_epi16(x, y) : _mm_unpacklo_epi16(x, y);
    case 4: return high ? _mm_unpackhi_epi32(x, y) : _mm_unpacklo_epi32(x, y);
    default: return high ? _mm_unpackhi_epi64(x, y) : _mm_unpacklo_epi64(x, y);
    }
}

/* Interleaving the first half of the rows with the second moves one bit of an element's row number
 * to its column number, and one back. So log2(side) rounds swap the two. */
INLINE void transpose_block(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                            int64_t ahead, int item)
{
    const int side = GA_VECTOR_BYTES / item;
    __m128i rows[GA_VECTOR_BYTES], next[GA_VECTOR_BYTES];
    for (int i = 0; i < side; i++) {
        rows[i] = _mm_loadu_si128((const void *)(from + i * from_stride));
        __builtin_prefetch(from + i * from_stride + ahead);
    }
#pragma GCC unroll 4
    for (int left = side; left > 1; left /= 2) {
#pragma GCC unroll 16
        for (int i = 0; i < side; i++)
            next[i] = interleave(rows[i / 2], rows[(i + side) / 2], i % 2, item);
#pragma GCC unroll 16
        for (int i = 0; i < side; i++)
            rows[i] = next[i];
    }
    for (int i = 0; i < side; i++)
        _mm_storeu_si128((void *)(to + i * to_stride), rows[i]);
}

/* The last block along each axis moves back to fit, and so copies some elements again. */
INLINE void transpose_blocks(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                             int64_t rows, int64_t columns, int item)
{
    const int64_t side = GA_VECTOR_BYTES / item, ahead = prefetch_distance(columns, from_stride);
    for (int64_t left = 0; left < columns; left += side) {
        for (int64_t top = 0; top < rows; top += side) {
            const int64_t x = ga_min(left, columns - side), y = ga_min(top, rows - side);
            transpose_block(to + y * to_stride + x * item, to_stride,
                            from + x * from_stride + y * item, from_stride, ahead, item);
        }
    }
}

bool ga_transpose(char *to, int64_t to_stride, const char *from, int64_t from_stride, int64_t rows,
                  int64_t columns, int64_t item)
{
    if (item == GA_VECTOR_BYTES || ga_min(rows, columns) * item < GA_VECTOR_BYTES)
        return false;
    switch (item) {
    case 1: transpose_blocks(to, to_stride, from, from_stride, rows, columns, 1); break;
    case 2: transpose_blocks(to, to_stride, from, from_stride, rows, columns, 2); break;
    case 4: transpose_blocks(to, to_stride, from, from_stride, rows, columns, 4); break;
    default: transpose_blocks(to, to_stride, from, from_stride, rows, columns, 8); break;
    }
    return true;
}
#endif
