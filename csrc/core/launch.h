/* The shape of a kernel launch: which kernel, its block and its grid. */
#pragma once

#include "core/problem.h"
#include "core/split.h"
#include "core/status.h"
#include "core/widths.h"

enum { GA_X, GA_Y, GA_Z, GA_DIMS };

/* It divides every GPU's threads per SM, so it can fill each of them. */
enum { GA_TUNED_THREADS = 256 };

typedef enum {
    GA_KERNEL_1D,
    GA_KERNEL_2D,
    GA_KERNEL_OUTER,
    GA_KERNEL_GENERAL,
    GA_KERNEL_TILED,
    GA_KERNEL_TEXTBOOK_1D,
    GA_KERNEL_TEXTBOOK_2D,
    GA_KERNEL_TEXTBOOK_3D,
} ga_kernel;

/* These count each row's threads from the line before it. */
static inline bool ga_kernel_leads(ga_kernel kernel)
{
    return kernel == GA_KERNEL_1D || kernel == GA_KERNEL_2D || kernel == GA_KERNEL_OUTER;
}

static inline bool ga_kernel_is_strided(ga_kernel kernel)
{
    return kernel == GA_KERNEL_GENERAL || kernel == GA_KERNEL_TILED;
}

typedef struct {
    int64_t threads_per_block;
    int64_t block[GA_DIMS];
    int64_t grid[GA_DIMS];
} ga_limits;

/* What every GPU that CUDA 12 supports allows. The CPU checks a block against these. */
extern const ga_limits ga_common_limits;

typedef struct {
    ga_kernel kernel;
    int64_t block[GA_DIMS];
    int64_t per_thread;  /* adjacent elements along x */
    int row_axes;        /* tiled: the leading axes that make up y */
    int64_t turns;       /* general: the most packets that a thread adds */
    bool mixed;          /* both: some operand is not stored as the sum's type */
    int64_t reach_bytes; /* both: the most of an operand that one launch may span */
    void *records;       /* textbook, of float32: if set, the threads trace themselves into it */
} ga_launch;

/* A problem's axis along x, y or z: x is its last. */
static inline ga_axis ga_launch_axis(const ga_problem *problem, int dim)
{
    return dim < problem->ndim ? problem->axis[problem->ndim - 1 - dim] : (ga_axis){.extent = 1};
}

/* The fastest launch of the 1D, 2D or outer kernel. There must be rows enough for one thread. */
ga_launch ga_launch_tuned(ga_kernel kernel, ga_dtype dtype, int64_t rows);

/* Refuses a block that the GPU cannot run, naming the limit and a launch that works. */
ga_status ga_launch_check(const ga_launch *launch, const ga_limits *limits,
                          const ga_problem *problem, ga_error *error);

void ga_launch_grid(const ga_launch *launch, const ga_problem *problem, int64_t grid[GA_DIMS]);

/* Cuts a problem into as few launches as keep each grid within the limits. */
void ga_launch_split(const ga_launch *launch, const ga_limits *limits, const ga_problem *problem,
                     ga_split *split);
