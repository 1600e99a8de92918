/* A problem is one sum, out = a + b, as pointers and strides. Broadcasting is a stride of 0. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/dtype.h"

enum { GA_A, GA_B, GA_OUT, GA_OPERANDS };
enum { GA_MAX_AXES = 64 };

typedef enum {
    GA_PAGEABLE, /* only the CPU reaches it */
    GA_PINNED,   /* page-locked: the CPU reaches it, and so does a kernel, over PCIe */
    GA_DEVICE,   /* only a kernel reaches it */
    GA_SCALAR,   /* one value of the sum's type, which travels as a kernel's argument */
    GA_ABSENT,   /* the input that a copy does not have */
} ga_memory_space;

typedef struct {
    char *data;
    ga_dtype dtype;
    ga_memory_space space;
    bool swapped; /* stored in the other byte order */
} ga_operand;

typedef struct {
    int64_t extent;
    int64_t stride[GA_OPERANDS]; /* in bytes */
} ga_axis;

typedef struct {
    ga_dtype dtype; /* the type that the sum is computed in */
    ga_operand operand[GA_OPERANDS];
    int ndim;
    ga_axis axis[GA_MAX_AXES];
} ga_problem;

/* Copies only the axes in use, which matters to a call that takes half a microsecond. */
void ga_problem_assign(ga_problem *to, const ga_problem *from);

/* A problem's axis along x, y, z and so on: x is its last. */
static inline ga_axis ga_axis_along(const ga_problem *problem, int dim)
{
    return dim < problem->ndim ? problem->axis[problem->ndim - 1 - dim] : (ga_axis){1, {0}};
}

/* The number of elements in axes first to end - 1. */
int64_t ga_problem_extent(const ga_problem *problem, int first, int end);

static inline int64_t ga_problem_size(const ga_problem *problem)
{
    return ga_problem_extent(problem, 0, problem->ndim);
}

/* The bytes of the sum, were it contiguous. */
static inline int64_t ga_problem_bytes(const ga_problem *problem)
{
    return ga_problem_size(problem) * ga_item_bytes(problem->dtype);
}

/* Whether an operand is stored as the type of the sum, and so needs no conversion. */
static inline bool ga_problem_is_native(const ga_problem *problem, int which)
{
    return problem->operand[which].dtype == problem->dtype && !problem->operand[which].swapped;
}

static inline bool ga_problem_is_copy(const ga_problem *problem)
{
    return problem->operand[GA_B].space == GA_ABSENT;
}

static inline bool ga_problem_is_on_host(const ga_problem *problem, int which)
{
    return problem->operand[which].space == GA_PAGEABLE ||
           problem->operand[which].space == GA_PINNED;
}

/* Whether there are rows, along the last axis, of at least that many bytes. */
bool ga_problem_has_rows_of(const ga_problem *problem, int64_t bytes);

/* Whether each of an operand's elements lies at a multiple of its size. */
bool ga_problem_is_aligned(const ga_problem *problem, int which);

/* Whether an operand is a C-ordered array of the sum's type. */
bool ga_problem_is_contiguous(const ga_problem *problem, int which);

/* Points an operand at such an array. */
void ga_problem_set_contiguous(ga_problem *problem, int which, char *data, ga_memory_space space);

/* Turns a problem into the copy of an input to a contiguous buffer, or of such a buffer to out.
 * A copy goes from operand GA_A to operand GA_OUT. */
void ga_problem_as_copy(ga_problem *problem, int which, char *buffer, ga_memory_space space);

/* This changes no sum, except in which payload NaN + NaN carries. */
void ga_problem_swap_inputs(ga_problem *problem);

/* Sorts and flips the axes, so that a loop over them runs forward through out's memory. */
void ga_problem_reorder(ga_problem *problem);

/* Joins neighbouring axes where one stride serves for both in every operand, as when all three are
 * contiguous. Leaves at least one axis. */
void ga_problem_merge(ga_problem *problem);
