/* The launch that block= asks for: its kernel, and the check against the GPU's limits. */
#include "plan/plan.h"

#include <inttypes.h>

void ga_textbook_problem(ga_problem *problem, int dims, char *a, char *b, char *out)
{
    const int folded = problem->ndim - dims + 1; /* the leading axes become one */
    problem->axis[0].extent = ga_problem_extent(problem, 0, folded);
    for (int i = 1; i < dims; i++)
        problem->axis[i].extent = problem->axis[folded + i - 1].extent;
    problem->ndim = dims;
    for (int which = 0; which < GA_OPERANDS; which++)
        ga_problem_set_contiguous(problem, which, (char *[]){a, b, out}[which], GA_DEVICE);
}

/* The nearest block that runs: within each limit, then halved along its longest side. */
static ga_launch shrink(ga_launch launch, const ga_limits *limits)
{
    for (int dim = 0; dim < GA_DIMS; dim++)
        launch.block[dim] = ga_clamp(launch.block[dim], 1, limits->block[dim]);
    while (ga_block_threads(&launch) > limits->threads_per_block) {
        int longest = GA_Z;
        for (int dim = GA_Y; dim >= GA_X; dim--)
            if (launch.block[dim] > launch.block[longest])
                longest = dim;
        launch.block[longest] = ga_floor_pow2(launch.block[longest] - 1);
    }
    return launch;
}

enum { TEXT_BYTES = 128 };

/* As the user would write it: 256, (16, 16) or (8, 8, 4). */
static const char *spell(const int64_t sizes[GA_DIMS], int dims, char text[TEXT_BYTES])
{
    const int64_t x = sizes[GA_X], y = sizes[GA_Y], z = sizes[GA_Z];
    if (z != 1 || dims == 3)
        snprintf(text, TEXT_BYTES, "(%" PRId64 ", %" PRId64 ", %" PRId64 ")", x, y, z);
    else if (y != 1 || dims == 2)
        snprintf(text, TEXT_BYTES, "(%" PRId64 ", %" PRId64 ")", x, y);
    else
        snprintf(text, TEXT_BYTES, "%" PRId64, x);
    return text;
}

static bool find_broken_limit(const ga_launch *launch, const ga_limits *limits,
                              char why[TEXT_BYTES])
{
    for (int dim = 0; dim < GA_DIMS; dim++) {
        if (launch->block[dim] < 1 || launch->block[dim] > limits->block[dim]) {
            snprintf(why, TEXT_BYTES, "a block has from 1 to %" PRId64 " threads along %c",
                     limits->block[dim], "xyz"[dim]);
            return true;
        }
    }
    if (ga_block_threads(launch) <= limits->threads_per_block)
        return false;
    snprintf(why, TEXT_BYTES,
             "it has %" PRId64 " threads, and the limit is %" PRId64 " threads a block",
             ga_block_threads(launch), limits->threads_per_block);
    return true;
}

static void check_block(const ga_launch *launch, const ga_limits *limits, const ga_problem *problem,
                        ga_error *error)
{
    char why[TEXT_BYTES], text[3][TEXT_BYTES];
    if (!find_broken_limit(launch, limits, why))
        return;
    const ga_launch works = shrink(*launch, limits);
    ga_problem arrays = *problem;
    ga_textbook_problem(&arrays, works.dims, NULL, NULL, NULL);
    int64_t grid[GA_DIMS];
    works.kernel->grid(&works, &arrays, grid);
    const bool has_grid = ga_problem_size(problem) > 0;
    ga_fail(error, GA_BAD_LAUNCH, "block=%s cannot run: %s. block=%s works%s%s",
            spell(launch->block, works.dims, text[0]), why, spell(works.block, works.dims, text[1]),
            has_grid ? ", on a grid of " : "", has_grid ? spell(grid, works.dims, text[2]) : "");
}

ga_launch ga_textbook_launch(const ga_problem *problem, const ga_limits *limits,
                             const ga_options *options, ga_error *error)
{
    const int64_t *block = options->block;
    const int needed = block[GA_Z] > 1 ? 3 : block[GA_Y] > 1 ? 2 : 0;
    const int dims = needed == 3                                             ? 3
                     : options->form == GA_BLOCK_TUPLE && problem->ndim >= 2 ? 2
                                                                             : 1;
    const int kernel = options->records          ? GA_ADD_TRACED
                       : options->per_thread > 1 ? GA_ADD_PER_THREAD
                                                 : GA_ADD_1D + dims - 1;
    const ga_launch launch = {
        .kernel = &ga_kernels[kernel],
        .block = {block[GA_X], block[GA_Y], block[GA_Z]},
        .per_thread = options->per_thread,
        .dims = dims,
        .records = options->records,
    };
    if (problem->ndim < needed)
        ga_fail(error, GA_BAD_LAUNCH,
                "a block with %s above 1 needs an array of %d axes or more, and this sum has %d. "
                "block=256 works on any array",
                needed == 3 ? "z" : "y", needed, problem->ndim);
    else
        check_block(&launch, limits, problem, error);
    return launch;
}
