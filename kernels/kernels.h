/* What the kernels and the C code that launches them share. */
#pragma once

#include "core/problem.h"

/* A kernel sets these to 1. Plain stores, since not every link carries atomics to the host. */
typedef struct {
    int overflow;
    int invalid;
} ga_kernel_events;

/* Every kernel's one parameter. */
typedef struct {
    char *data[GA_OPERANDS];
    ga_axis x, y, z;
    int64_t per_thread;
    ga_kernel_events *events;
} ga_kernel_args;

typedef void (*ga_kernel_function)(ga_kernel_args);

#ifdef __cplusplus
extern "C" {
#endif

extern const ga_kernel_function ga_add_1d[GA_DTYPES];
extern const ga_kernel_function ga_add_2d[GA_DTYPES];
extern const ga_kernel_function ga_textbook_1d[GA_DTYPES];
extern const ga_kernel_function ga_textbook_2d[GA_DTYPES];
extern const ga_kernel_function ga_textbook_3d[GA_DTYPES];

#ifdef __cplusplus
}
#endif
