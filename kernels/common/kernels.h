/* What the kernels share with the C code that launches them: their parameters and addresses. */
#pragma once

#include "core/integers.h"
#include "core/offsets.h"

/* A build without CUDA never uses a symbol that is marked so, and leaves it undefined. */
#ifdef GA_WHY_NO_CUDA
#define GA_IF_CUDA __attribute__((weak))
#else
#define GA_IF_CUDA
#endif

/* A kernel sets these to 1 where a CPU would raise the flag. They are plain stores, since PCIe does
 * not always carry atomics to host memory. */
typedef struct {
    int overflow, underflow, invalid;
} ga_fp_flags;

/* 1_textbook.cu: the elements along x, y and z, and those from one row or slice to the next (0 if
 * there is no such axis). The row stride is the width, unless a launch gets a part of each row. */
typedef struct {
    int64_t width, height, depth;
    int64_t row_stride, slice_stride;
} ga_shape;

/* Sixteen bytes of elements: what one thread of the later kernels loads, adds and stores. */
typedef struct __attribute__((aligned(GA_VECTOR_BYTES))) {
    uint32_t word[GA_VECTOR_BYTES / sizeof(uint32_t)];
} ga_vector;

/* What a traced thread writes down. gpuadd/_inspect/traces.py reads the same fields. */
typedef struct __attribute__((aligned(GA_VECTOR_BYTES))) {
    int64_t index, start_ns;
    uint32_t lifetime_ns, block;
    uint16_t thread, sm, lane, active;
} ga_thread_record;

/* 2_vectorized.cu */
typedef struct {
    ga_vector scalar[2]; /* stands for an input whose data is NULL */
    char *data[GA_OPERANDS];
    ga_axis x, y;
    bool aligned;       /* in every row, the inputs reach a multiple of 16 bytes where out does */
    ga_fp_flags *flags; /* NULL if no one will read them */
} ga_vectorized_args;

/* 3_strided.cu and 4_tiled.cu: the mixes of dtypes that have their own instantiations. A row has
 * the dtype and the type of a, which the sum and out share; and then those of b. */
#define GA_EACH_MIX(X, arg)                                                                        \
    X(FLOAT32, float, FLOAT16, __half, arg)                                                        \
    X(FLOAT32, float, BFLOAT16, __nv_bfloat16, arg)                                                \
    X(FLOAT32, float, UINT8, unsigned char, arg)                                                   \
    X(FLOAT64, double, FLOAT16, __half, arg)                                                       \
    X(FLOAT64, double, FLOAT32, float, arg)

/* 3_strided.cu: all other mixes share an instantiation for the size of their widest dtype. */
#define GA_EACH_ANY(X, arg) X(2, arg) X(4, arg) X(8, arg) X(16, arg)

typedef struct {
    ga_dtype sum, stored[GA_OPERANDS];
    bool is_copy; /* there is no b, and out receives a */
} ga_sum_dtypes;

/* Strides and offsets count elements, or for the shared instantiations, bytes. */
typedef struct {
    ga_vector scalar; /* stands for an input whose data is NULL */
    char *data;       /* its lowest address */
    uint32_t stride;  /* from one element of a vector to the next */
    int item_bytes;
    bool is_aligned; /* its rows are whole, aligned vectors */
} ga_strided_operand;

typedef struct {
    uint32_t threads;
    /* A thread makes one iteration more if it starts below `remainder` on the loop's axis. */
    int whole_iterations;
    uint32_t remainder;
    ga_sum_dtypes dtypes;
    ga_fp_flags *flags;
    ga_strided_operand operand[GA_OPERANDS];
    ga_offset_calculator offsets;
} ga_strided_args;

#ifdef __cplusplus
extern "C" {
#endif

typedef void (*ga_kernel_address)(void);

/* A kernel is a template, so it has a function pointer for each dtype. */
GA_IF_CUDA extern const ga_kernel_address ga_add_1d[], ga_add_2d[], ga_add_3d[],
    ga_add_per_thread[], ga_add_traced[], ga_add_vectorized_1d[], ga_add_vectorized_2d[],
    ga_add_periodic[];

/* These go on with one for each row of GA_EACH_MIX, and add_strided then with GA_EACH_ANY. */
GA_IF_CUDA extern const ga_kernel_address ga_add_strided[], ga_add_strided_vectors[],
    ga_add_tiled[];

#ifdef __cplusplus
}
#endif
