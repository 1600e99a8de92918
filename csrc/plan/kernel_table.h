/* The kernels as the host sees them: one descriptor each, and the configuration of a launch. */
#pragma once

#include "core/split.h"
#include "plan/instantiations.h"
#include "plan/layout.h"
#include "plan/tile.h"

enum { GA_X, GA_Y, GA_Z, GA_DIMS };

/* It divides every GPU's threads per SM, so it can fill each of them. */
enum { GA_TUNED_THREADS = 256 };

/* The grid-stride loop of add_strided. Its axes count from x, as in a grid. */
typedef struct {
    bool is_vectorized;
    int axis;
    int strip_axis; /* 0 if threads follow out's order; else the axis that strips run down */
    int64_t iterations;
    int64_t multiple; /* the grid stride is a multiple of this, which is also a strip's width */
} ga_loop_shape;

/* One digit of a thread's flat index: that many threads lie `step` indexes apart along an axis. */
typedef struct {
    int dim;
    int64_t threads, step;
} ga_thread_axis;

typedef struct {
    const struct ga_kernel *kernel;
    int64_t block[GA_DIMS];
    int64_t max_grid[GA_DIMS];
    int64_t per_thread; /* adjacent elements along x */

    int dims;      /* textbook: whether the grid is 1D, 2D or 3D */
    void *records; /* add_traced: where its threads write */

    ga_loop_shape loop;     /* add_strided */
    ga_tile tile;           /* add_tiled */
    int64_t shared_bytes;   /* add_tiled */
    int instantiation;      /* both: an index of ga_instantiations */
    int64_t max_span_bytes; /* both: the most of an operand's memory that one launch may cover */
} ga_launch;

static inline int64_t ga_block_threads(const ga_launch *launch)
{
    return launch->block[GA_X] * launch->block[GA_Y] * launch->block[GA_Z];
}

/* Each textbook kernel takes the first five or more of these. add_1d's n is the shape's width. */
typedef struct {
    void *a, *b, *out;
    ga_shape shape;
    ga_fp_flags *flags;
    int64_t per_thread;
    void *records;
} ga_textbook_args;

typedef struct {
    void *pointers[7]; /* to each argument, as cudaLaunchKernelExC wants them */
    union {
        ga_textbook_args textbook;
        ga_vectorized_args vectorized;
        ga_strided_args strided;
        ga_tiled_args tiled;
    };
} ga_kernel_args;

/* A problem that is too large for one launch is split, and each piece gets a grid and arguments. */
typedef void ga_split_rule(const ga_launch *launch, const ga_problem *problem, ga_split *split);
typedef void ga_grid_rule(const ga_launch *launch, const ga_problem *piece, int64_t grid[GA_DIMS]);
typedef void ga_args_rule(const ga_launch *launch, const ga_problem *piece,
                          const int64_t grid[GA_DIMS], ga_fp_flags *flags, ga_kernel_args *args);

typedef struct ga_kernel {
    const char *name;
    const char *short_name; /* Plan.kernel; NULL where that is "1d", "2d" or "3d" by the grid */
    const ga_kernel_address *addresses; /* a function pointer for each instantiation */
    ga_split_rule *split;
    ga_grid_rule *grid;
    ga_args_rule *arguments;
    int row_alignment; /* a row's threads count from its start, rounded down to this many bytes */
    bool waits;        /* for the previous kernel, so it can have a dependent launch */
    bool by_instantiation; /* its addresses follow ga_instantiations, and not only the dtypes */
} ga_kernel;

enum {
    GA_ADD_1D,
    GA_ADD_2D,
    GA_ADD_3D,
    GA_ADD_PER_THREAD,
    GA_ADD_TRACED,
    GA_ADD_VECTORIZED_1D,
    GA_ADD_VECTORIZED_2D,
    GA_ADD_PERIODIC,
    GA_ADD_STRIDED,
    GA_ADD_TILED,
    GA_KERNELS
};

extern const ga_kernel ga_kernels[GA_KERNELS];

ga_kernel_address ga_kernel_address_of(const ga_launch *launch, ga_dtype dtype);

/* grids.c */
ga_split_rule ga_split_never, ga_split_at_grid_limit, ga_split_at_32_bits;
ga_grid_rule ga_grid_of_rows, ga_grid_of_periods, ga_grid_of_tiles;
/* Gives the first piece of a launch that is split at 32 bits. No other piece is larger. */
void ga_first_piece(const ga_launch *launch, const ga_problem *problem, ga_problem *piece);

/* kernel_arguments.c */
ga_args_rule ga_textbook_arguments, ga_vectorized_arguments;
/* Gives the operand's address; or NULL, with a scalar's value repeated across the vector. */
char *ga_address_or_value(const ga_operand *operand, ga_vector *scalar);

/* tile_arguments.c */
ga_args_rule ga_tiled_arguments;

/* strided_arguments.c */
ga_grid_rule ga_strided_grid;
ga_args_rule ga_strided_arguments;
int64_t ga_grid_stride(const ga_loop_shape *loop, const ga_problem *piece);
/* Lists the digits of a thread's flat index, the lowest first, and gives their number. */
int ga_thread_axes(const ga_launch *launch, const ga_problem *piece,
                   ga_thread_axis axes[GA_OFFSET_AXES]);
