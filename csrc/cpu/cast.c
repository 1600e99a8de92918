/* Converts between dtypes as NumPy does, and between byte orders. */
#include <string.h>

#include "cpu/cpu.h"
#include "cpu/half.h"

/* For each kind of dtype, from a stored number to a C value. */
#define VALUE_BOOL(x) ((x) != 0)
#define VALUE_INT(x) (x)
#define VALUE_UINT(x) (x)
#define VALUE_FLOAT(x) _Generic((x), uint16_t: ga_half_to_float((uint16_t)(x)), default: (x))
#define VALUE_COMPLEX(x) (x)
#define VALUE_BFLOAT(x) ga_bfloat16_to_float(x)

/* A double is rounded directly, since rounding to float first could round twice. */
#define TO_HALF(x)                                                                                 \
    _Generic((x), double: ga_half_from_double, default: ga_half_from_float)((x), &flags)

/* An integer goes by way of float, as it does on the GPU. */
#define TO_BFLOAT16(x)                                                                             \
    ga_bfloat16_from_double(_Generic((x), double: (x), default: (float)(x)), &flags)

/* Stores `count` elements, each made of the expressions given, in terms of `real` and `imag`. */
#define CONVERT(From, parts, value, To, ...)                                                       \
    for (int64_t i = 0; i < count; i++) {                                                          \
        From stored[2] = {0};                                                                      \
        memcpy(stored, from + i * (parts) * sizeof(From), (parts) * sizeof(From));                 \
        __attribute__((unused)) const __typeof__(value(stored[0])) real = value(stored[0]),        \
                                                                   imag = value(stored[1]);        \
        const To made[] = {__VA_ARGS__};                                                           \
        memcpy(to + i * sizeof made, made, sizeof made);                                           \
    }                                                                                              \
    break

#define CAST_FUNCTION(name, ...)                                                                   \
    static unsigned name(char *restrict to, ga_dtype dtype, const char *restrict from,             \
                         int64_t count)                                                            \
    {                                                                                              \
        unsigned flags = 0;                                                                        \
        switch (dtype) {                                                                           \
        case GA_BOOL: CONVERT(__VA_ARGS__, uint8_t, (real != 0) | (imag != 0));                    \
        case GA_INT8: CONVERT(__VA_ARGS__, int8_t, (int8_t)real);                                  \
        case GA_UINT8: CONVERT(__VA_ARGS__, uint8_t, (uint8_t)real);                               \
        case GA_INT16: CONVERT(__VA_ARGS__, int16_t, (int16_t)real);                               \
        case GA_UINT16: CONVERT(__VA_ARGS__, uint16_t, (uint16_t)real);                            \
        case GA_INT32: CONVERT(__VA_ARGS__, int32_t, (int32_t)real);                               \
        case GA_UINT32: CONVERT(__VA_ARGS__, uint32_t, (uint32_t)real);                            \
        case GA_INT64: CONVERT(__VA_ARGS__, int64_t, (int64_t)real);                               \
        case GA_UINT64: CONVERT(__VA_ARGS__, uint64_t, (uint64_t)real);                            \
        case GA_FLOAT16: CONVERT(__VA_ARGS__, uint16_t, TO_HALF(real));                            \
        case GA_BFLOAT16: CONVERT(__VA_ARGS__, uint16_t, TO_BFLOAT16(real));                       \
        case GA_FLOAT32: CONVERT(__VA_ARGS__, float, (float)real);                                 \
        case GA_FLOAT64: CONVERT(__VA_ARGS__, double, (double)real);                               \
        case GA_COMPLEX64: CONVERT(__VA_ARGS__, float, (float)real, (float)imag);                  \
        default: CONVERT(__VA_ARGS__, double, (double)real, (double)imag);                         \
        }                                                                                          \
        return flags;                                                                              \
    }

#define CAST_FROM(ENUM, name, KIND, Part, ...)                                                     \
    CAST_FUNCTION(from_##ENUM, Part, GA_PARTS(KIND), VALUE_##KIND)
GA_EACH_DTYPE(CAST_FROM, )

#define CAST_ADDRESS(ENUM, ...) from_##ENUM,

unsigned ga_cast(char *to, ga_dtype to_dtype, const char *from, ga_dtype from_dtype, int64_t count)
{
    static unsigned (*const casts[])(char *, ga_dtype, const char *,
                                     int64_t) = {GA_EACH_DTYPE(CAST_ADDRESS, )};
    ga_take_fp_flags();
    const unsigned flags = casts[from_dtype](to, to_dtype, from, count);
    const unsigned raised = ga_take_fp_flags();
    /* NumPy tests a float16 for truth by its bits, which no signalling NaN disturbs. */
    return from_dtype == GA_FLOAT16 && to_dtype == GA_BOOL ? 0 : flags | raised;
}

#define SWAP(bits)                                                                                 \
    for (int64_t i = 0; i < count * ga_dtypes[dtype].parts; i++) {                                 \
        uint##bits##_t word;                                                                       \
        memcpy(&word, data + i * sizeof word, sizeof word);                                        \
        word = __builtin_bswap##bits(word);                                                        \
        memcpy(data + i * sizeof word, &word, sizeof word);                                        \
    }                                                                                              \
    break

void ga_swap_bytes(char *data, ga_dtype dtype, int64_t count)
{
    switch (ga_dtypes[dtype].part_bytes) {
    case 2: SWAP(16);
    case 4: SWAP(32);
    case 8: SWAP(64);
    default: break;
    }
}
