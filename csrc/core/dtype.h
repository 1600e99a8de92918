/* The element types that gpuadd adds. Every table of dtypes is made from the one list here. */
#pragma once

#include <stdint.h>

/* A row has the enum, the name, the kind, the C type of a real number or of each half of a complex
 * one, and the type that a kernel adds. Signed and unsigned sums have the same bits, so they share
 * a kernel. bfloat16 is only ever added on a GPU. Each X also gets `arg`. */
#define GA_EACH_DTYPE(X, arg)                                                                      \
    X(BOOL, "bool", BOOL, uint8_t, Bool, arg)                                                      \
    X(INT8, "int8", INT, int8_t, unsigned char, arg)                                               \
    X(UINT8, "uint8", UINT, uint8_t, unsigned char, arg)                                           \
    X(INT16, "int16", INT, int16_t, unsigned short, arg)                                           \
    X(UINT16, "uint16", UINT, uint16_t, unsigned short, arg)                                       \
    X(INT32, "int32", INT, int32_t, unsigned int, arg)                                             \
    X(UINT32, "uint32", UINT, uint32_t, unsigned int, arg)                                         \
    X(INT64, "int64", INT, int64_t, unsigned long, arg)                                            \
    X(UINT64, "uint64", UINT, uint64_t, unsigned long, arg)                                        \
    X(FLOAT16, "float16", FLOAT, uint16_t, __half, arg)                                            \
    X(FLOAT32, "float32", FLOAT, float, float, arg)                                                \
    X(FLOAT64, "float64", FLOAT, double, double, arg)                                              \
    X(COMPLEX64, "complex64", COMPLEX, float, Complex<float>, arg)                                 \
    X(COMPLEX128, "complex128", COMPLEX, double, Complex<double>, arg)                             \
    X(BFLOAT16, "bfloat16", BFLOAT, uint16_t, __nv_bfloat16, arg)

#define GA_DTYPE_ENUM(ENUM, ...) GA_##ENUM,
typedef enum { GA_EACH_DTYPE(GA_DTYPE_ENUM, ) GA_DTYPES } ga_dtype;

/* With the numbers of DLPack's DLDataTypeCode. */
typedef enum {
    GA_KIND_INT = 0,
    GA_KIND_UINT = 1,
    GA_KIND_FLOAT = 2,
    GA_KIND_BFLOAT = 4,
    GA_KIND_COMPLEX = 5,
    GA_KIND_BOOL = 6,
} ga_kind;

#define GA_PARTS(KIND) (GA_KIND_##KIND == GA_KIND_COMPLEX ? 2 : 1)
#define GA_DTYPE_INFO(ENUM, name, KIND, Part, Added, arg)                                          \
    {name, #Added, GA_KIND_##KIND, GA_PARTS(KIND), sizeof(Part), GA_PARTS(KIND) * sizeof(Part)},
static const struct {
    const char *name, *kernel_type;
    ga_kind kind;
    int parts, part_bytes, bytes;
} ga_dtypes[GA_DTYPES] = {GA_EACH_DTYPE(GA_DTYPE_INFO, )};

enum { GA_MAX_ITEM_BYTES = 16 };

static inline int64_t ga_item_bytes(ga_dtype dtype)
{
    return ga_dtypes[dtype].bytes;
}
