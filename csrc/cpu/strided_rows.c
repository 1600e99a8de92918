/* Adds a row whose elements are not adjacent, one at a time. For a[::2] or a reversed out, this one
 * pass is quicker than packing, adding with SIMD and unpacking. */
#include <string.h>

#include "cpu/cpu.h"

/* memcpy allows for any alignment, and becomes one load or one store. A reversed out, which the
 * planner turns into reversed inputs, gets strides that the compiler knows and so can vectorize. */
#define LOOP(name, Number)                                                                         \
    static inline __attribute__((always_inline)) void loop_##name(const char *a, const char *b,    \
                                                                  char *out, ga_axis axis)         \
    {                                                                                              \
        _Pragma("GCC unroll 4") for (int64_t i = 0; i < axis.extent; i++)                          \
        {                                                                                          \
            Number x, y;                                                                           \
            memcpy(&x, a + i * axis.stride[GA_A], sizeof x);                                       \
            memcpy(&y, b + i * axis.stride[GA_B], sizeof y);                                       \
            x += y;                                                                                \
            memcpy(out + i * axis.stride[GA_OUT], &x, sizeof x);                                   \
        }                                                                                          \
    }                                                                                              \
    static void add_##name(const char *a, const char *b, char *out, ga_axis axis)                  \
    {                                                                                              \
        const int64_t item = sizeof(Number);                                                       \
        const ga_axis reversed = {axis.extent, {-item, -item, item}};                              \
        if (memcmp(&axis, &reversed, sizeof axis) == 0)                                            \
            loop_##name(a, b, out, reversed);                                                      \
        else                                                                                       \
            loop_##name(a, b, out, axis);                                                          \
    }

LOOP(uint8, uint8_t)
LOOP(uint16, uint16_t)
LOOP(uint32, uint32_t)
LOOP(uint64, uint64_t)
LOOP(float32, float)
LOOP(float64, double)

typedef void strided_loop(const char *a, const char *b, char *out, ga_axis axis);

static strided_loop *const loops[GA_DTYPES] = {
    [GA_INT8] = add_uint8,      [GA_UINT8] = add_uint8,   [GA_INT16] = add_uint16,
    [GA_UINT16] = add_uint16,   [GA_INT32] = add_uint32,  [GA_UINT32] = add_uint32,
    [GA_INT64] = add_uint64,    [GA_UINT64] = add_uint64, [GA_FLOAT32] = add_float32,
    [GA_FLOAT64] = add_float64,
};

bool ga_suits_strided_loop(const ga_problem *problem)
{
    const ga_axis x = ga_axis_along(problem, GA_X);
    bool has_gaps = false;
    for (int which = 0; which < GA_OPERANDS; which++) {
        if (!ga_problem_is_native(problem, which))
            return false;
        has_gaps |= x.stride[which] != 0 && x.stride[which] != ga_item_bytes(problem->dtype);
    }
    return has_gaps && loops[problem->dtype] && problem->ndim <= 2 && x.extent >= 16 &&
           ga_transposed_axis(problem) < 0;
}

unsigned ga_add_strided_rows(const ga_problem *piece)
{
    const ga_axis x = ga_axis_along(piece, GA_X), y = ga_axis_along(piece, GA_Y);
    const ga_operand *operand = piece->operand;
    ga_take_fp_flags();
    for (int64_t row = 0; row < y.extent; row++)
        loops[piece->dtype](operand[GA_A].data + row * y.stride[GA_A],
                            operand[GA_B].data + row * y.stride[GA_B],
                            operand[GA_OUT].data + row * y.stride[GA_OUT], x);
    return ga_take_fp_flags();
}
