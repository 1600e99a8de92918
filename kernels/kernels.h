/* What the kernels and the C code that launches them share. */
#pragma once

#include "core/problem.h"
#include "core/walk.h"
#include "core/widths.h"

/* A kernel sets these to 1. Plain stores, since not every link carries atomics to the host. */
typedef struct {
    int overflow;
    int underflow;
    int invalid;
} ga_kernel_events;

/* Sixteen bytes of elements: what one thread of a tuned kernel loads, adds and stores. */
typedef struct __attribute__((aligned(GA_VECTOR_BYTES))) {
    uint32_t word[GA_VECTOR_BYTES / sizeof(uint32_t)];
} ga_vector;

/* What a traced thread writes down. gpuadd/_seeing/traces.py reads the same fields. */
typedef struct __attribute__((aligned(GA_VECTOR_BYTES))) {
    int64_t index, start_ns;
    uint32_t lifetime_ns, block;
    uint16_t thread, sm, lane, active;
} ga_thread_record;

/* The one parameter of every kernel but the general and tiled ones. */
typedef struct {
    ga_vector scalar[GA_OUT]; /* stands for an input whose data is NULL */
    char *data[GA_OPERANDS];
    ga_axis x, y, z;
    int64_t per_thread;
    bool lined_up;             /* in every row, the inputs' vectors start where out's do */
    ga_kernel_events *events;  /* NULL if no one will read them */
    ga_thread_record *records; /* traced: one for each thread */
} ga_kernel_args;

typedef struct {
    ga_vector scalar; /* stands for an input whose data is NULL */
    char *data;
    int32_t first_window; /* the first offset at which a packet's window lies inside the operand */
    uint32_t windows;     /* and how many there are from there on */
    ga_dtype dtype;
    int item_bytes;
    bool aligned;   /* every element lies at a multiple of its size */
    bool lined_up;  /* and so does every whole packet, in one run */
    bool crosswise; /* tiled: it lies along y */
    ga_walk x, y;
} ga_strided_operand;

/* The one parameter of the general and tiled kernels, which take any strides and stored types. */
typedef struct {
    uint32_t columns, rows;
    ga_dtype dtype;
    bool copies;  /* there is no a, and out receives b */
    bool b_stays; /* general: a thread meets the same elements of b on each of its turns */
    bool ragged;  /* tiled: some rows of out start off a vector's boundary */
    ga_kernel_events *events;
    ga_strided_operand operand[GA_OPERANDS];
} ga_strided_args;

typedef void (*ga_kernel_function)(ga_kernel_args);
typedef void (*ga_strided_function)(ga_strided_args);

#ifdef __cplusplus
extern "C" {
#endif

extern const ga_kernel_function ga_add_1d[GA_DTYPES];
extern const ga_kernel_function ga_add_2d[GA_DTYPES];
extern const ga_kernel_function ga_add_outer[GA_DTYPES];
extern const ga_kernel_function ga_textbook_1d[GA_DTYPES];
extern const ga_kernel_function ga_textbook_2d[GA_DTYPES];
extern const ga_kernel_function ga_textbook_3d[GA_DTYPES];
extern const ga_kernel_function ga_add_traced;

/* For one type and for mixed types; and for 1, 2, 4, 8 and 16 elements a thread. */
enum { GA_PACKET_SIZES = 5 };
extern const ga_strided_function ga_add_general[2][GA_PACKET_SIZES];
extern const ga_strided_function ga_add_tiled[2][GA_PACKET_SIZES];

#ifdef __cplusplus
}
#endif
