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

enum { GA_OUTER_ROWS = 4 }; /* the rows that a thread of add_outer adds */

/* 3_strided.cu and 4_tiled.cu */
typedef struct {
    ga_dtype sum, stored[GA_OPERANDS];
    bool is_copy; /* there is no a, and out receives b */
} ga_sum_dtypes;

/* 3_strided.cu */
typedef struct {
    ga_vector scalar; /* stands for an input whose data is NULL */
    char *data;
    int32_t first_safe;    /* the first offset at which an unaligned load stays in the operand */
    uint32_t safe_offsets; /* and how many there are from there on */
    int item_bytes;
    bool items_aligned;   /* every element lies at a multiple of its size */
    bool vectors_aligned; /* every thread's elements are contiguous, and one load fetches them */
    ga_offset_calculator offsets;
} ga_strided_operand;

typedef struct {
    uint32_t size;
    ga_sum_dtypes dtypes;
    bool b_stays; /* a thread meets the same elements of b in each iteration */
    ga_fp_flags *flags;
    ga_strided_operand operand[GA_OPERANDS];
} ga_strided_args;

#ifdef __cplusplus
extern "C" {
#endif

typedef void (*ga_kernel_address)(void);

/* A kernel is a template, so it has a function pointer for each dtype. */
GA_IF_CUDA extern const ga_kernel_address ga_add_1d[], ga_add_2d[], ga_add_3d[],
    ga_add_per_thread[], ga_add_traced[], ga_add_vectorized_1d[], ga_add_vectorized_2d[],
    ga_add_outer[];

/* These have one for 1, 2, 4, 8 and 16 elements a thread; and then the same for mixed dtypes. */
enum { GA_VECTOR_SIZES = 5 };
GA_IF_CUDA extern const ga_kernel_address ga_add_strided[], ga_add_tiled[];

#ifdef __cplusplus
}
#endif
