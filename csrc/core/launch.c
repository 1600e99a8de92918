#include "core/launch.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/integers.h"
#include "core/strided.h"

enum { WARP_THREADS = 32 };

const ga_limits ga_common_limits = {
    .threads_per_block = 1024,
    .block = {1024, 1024, 64},
    .grid = {INT32_MAX, 65535, 65535},
};

static int64_t rows_per_thread(ga_kernel kernel)
{
    return kernel == GA_KERNEL_OUTER ? GA_OUTER_ROWS : 1;
}

ga_launch ga_launch_tuned(ga_kernel kernel, ga_dtype dtype, int64_t rows)
{
    /* A warp to a row leaves the fewest threads idle at its end, whatever its length. */
    const int64_t height =
        ga_min(ga_floor_pow2(rows / rows_per_thread(kernel)), GA_TUNED_THREADS / WARP_THREADS);
    return (ga_launch){
        .kernel = kernel,
        .block = {GA_TUNED_THREADS / height, height, 1},
        .per_thread = GA_VECTOR_BYTES / ga_item_bytes(dtype),
    };
}

static int64_t covered_by_block(const ga_launch *launch, int dim)
{
    const int64_t covered_by_thread[] = {launch->per_thread, rows_per_thread(launch->kernel), 1};
    return launch->block[dim] * covered_by_thread[dim];
}

/* The most elements that lie between a row and the line before it. */
static int64_t longest_lead(const ga_launch *launch, const ga_problem *problem)
{
    if (!ga_kernel_leads(launch->kernel))
        return 0;
    const ga_axis rows = ga_launch_axis(problem, GA_Y);
    const int64_t strides = (rows.extent > 1 ? rows.stride[GA_OUT] : 0) | GA_LINE_BYTES;
    const int64_t unit = strides & -strides; /* rows start at multiples of this from the first */
    const int64_t first = (int64_t)((uintptr_t)problem->operand[GA_OUT].data % unit);
    return (GA_LINE_BYTES - unit + first) / ga_item_bytes(problem->dtype);
}

void ga_launch_grid(const ga_launch *launch, const ga_problem *problem, int64_t grid[GA_DIMS])
{
    if (ga_kernel_is_strided(launch->kernel)) {
        ga_strided_grid(launch, problem, grid);
        return;
    }
    for (int dim = 0; dim < GA_DIMS; dim++) {
        const int64_t lead = dim == GA_X ? longest_lead(launch, problem) : 0;
        grid[dim] =
            ga_ceil_div(lead + ga_launch_axis(problem, dim).extent, covered_by_block(launch, dim));
    }
}

void ga_launch_split(const ga_launch *launch, const ga_limits *limits, const ga_problem *problem,
                     ga_split *split)
{
    if (ga_kernel_is_strided(launch->kernel)) {
        ga_strided_split(launch, problem, split);
        return;
    }
    int64_t grid[GA_DIMS];
    ga_launch_grid(launch, problem, grid);
    for (int dim = 0; dim < problem->ndim; dim++) {
        const int i = problem->ndim - 1 - dim;
        /* Whole lines, so that every piece has the same lead, and room for it. */
        const bool leads = dim == GA_X && longest_lead(launch, problem) > 0;
        const int64_t spare = leads ? GA_LINE_BYTES / ga_item_bytes(problem->dtype) : 0;
        split->tile[i] = grid[dim] <= limits->grid[dim]
                             ? problem->axis[i].extent
                             : limits->grid[dim] * covered_by_block(launch, dim) - spare;
    }
    ga_split_count(split, problem);
}

static int64_t block_threads(const ga_launch *launch)
{
    return launch->block[GA_X] * launch->block[GA_Y] * launch->block[GA_Z];
}

/* The nearest block that runs: within each limit, then halved along its longest side. */
static ga_launch shrink(ga_launch launch, const ga_limits *limits)
{
    for (int dim = 0; dim < GA_DIMS; dim++)
        launch.block[dim] = ga_clamp(launch.block[dim], 1, limits->block[dim]);
    while (block_threads(&launch) > limits->threads_per_block) {
        int longest = GA_Z;
        for (int dim = GA_Y; dim >= GA_X; dim--)
            if (launch.block[dim] > launch.block[longest])
                longest = dim;
        launch.block[longest] = ga_floor_pow2(launch.block[longest] - 1);
    }
    return launch;
}

enum { DIMS_TEXT = 72 };

/* As the user would write it: 256, (16, 16) or (8, 8, 4). */
static const char *spell(const int64_t dims[GA_DIMS], ga_kernel kernel, char text[DIMS_TEXT])
{
    const int64_t x = dims[GA_X], y = dims[GA_Y], z = dims[GA_Z];
    if (z != 1 || kernel == GA_KERNEL_TEXTBOOK_3D)
        snprintf(text, DIMS_TEXT, "(%" PRId64 ", %" PRId64 ", %" PRId64 ")", x, y, z);
    else if (y != 1 || kernel == GA_KERNEL_TEXTBOOK_2D)
        snprintf(text, DIMS_TEXT, "(%" PRId64 ", %" PRId64 ")", x, y);
    else
        snprintf(text, DIMS_TEXT, "%" PRId64, x);
    return text;
}

static bool find_broken_limit(const ga_launch *launch, const ga_limits *limits, char *why,
                              size_t room)
{
    for (int dim = 0; dim < GA_DIMS; dim++) {
        if (launch->block[dim] < 1 || launch->block[dim] > limits->block[dim]) {
            snprintf(why, room, "a block has from 1 to %" PRId64 " threads along %c",
                     limits->block[dim], "xyz"[dim]);
            return true;
        }
    }
    snprintf(why, room, "it has %" PRId64 " threads, and the limit is %" PRId64 " threads a block",
             block_threads(launch), limits->threads_per_block);
    return block_threads(launch) > limits->threads_per_block;
}

ga_status ga_launch_check(const ga_launch *launch, const ga_limits *limits,
                          const ga_problem *problem, ga_error *error)
{
    if (launch->per_thread < 1 || launch->per_thread > INT32_MAX)
        return ga_fail(error, GA_BAD_LAUNCH, "per_thread must be from 1 to %d, not %" PRId64,
                       INT32_MAX, launch->per_thread);
    char why[128];
    if (!find_broken_limit(launch, limits, why, sizeof why))
        return GA_OK;

    const ga_launch works = shrink(*launch, limits);
    int64_t grid[GA_DIMS];
    ga_launch_grid(&works, problem, grid);
    char text[3][DIMS_TEXT];
    const bool has_grid = ga_problem_size(problem) > 0;
    return ga_fail(error, GA_BAD_LAUNCH, "block=%s cannot run: %s. block=%s works%s%s",
                   spell(launch->block, launch->kernel, text[0]), why,
                   spell(works.block, works.kernel, text[1]), has_grid ? ", on a grid of " : "",
                   has_grid ? spell(grid, works.kernel, text[2]) : "");
}
