#include "core/plan.h"

#include <stddef.h>

#include "core/integers.h"
#include "core/matrix.h"
#include "core/resident.h"

const ga_tuning ga_default_tuning = {
    .short_row_bytes = 256,          /* under this, half of a row's warp would idle */
    .cpu_piece_bytes = 32 * GA_KIB,  /* three packed operands stay in the level 2 cache */
    .cpu_thread_bytes = 64 * GA_KIB, /* less is done before another thread has started */
    .streaming_bytes = 16 * GA_MIB,  /* a smaller result may still be in the cache when read */
    .min_chunk_bytes = 128 * GA_KIB, /* crosses the link in about the time that a launch takes */
    .max_chunk_bytes = GA_SLOT_BYTES,
    .chunks_per_thread = 4, /* the link idles while the first are packed and the last unpacked */
    .staging_threads = 16,
    /* The GPU reads memory sooner than lines in a core's cache, so short sums stream their chunks
     * there. Long ones are limited by the memory's bandwidth, and do better to spare it. */
    .cached_staging_bytes = 16 * GA_MIB,
    .copy_bytes = 16 * GA_MIB, /* a few milliseconds on the link between looks for Ctrl-C */
    .max_grid_blocks = INT32_MAX,
    /* With no link to wait for, the idle threads and partial vectors at each row's end show. */
    .short_resident_row_bytes = 1024,
    .tiled_rows = 8,     /* with fewer, most of a tile is empty */
    .tiled_columns = 64, /* with fewer, a block of the general kernel uses whole lines anyway */
    .turns = 8,          /* makes the gathering of a repeated pattern a small part of the work */
    .busy_blocks = 4096, /* a few waves on the largest GPU */
    .reach_bytes = (int64_t)1 << 31,
};

static int64_t set_piece_bytes(ga_plan *plan, int64_t bytes)
{
    plan->piece_bytes = ga_max(ga_min(bytes, ga_problem_bytes(&plan->problem)), GA_MAX_ITEM_BYTES);
    return plan->piece_bytes / ga_item_bytes(plan->problem.dtype);
}

static void plan_cpu(ga_plan *plan, const ga_machine *machine)
{
    const ga_tuning *tuning = &machine->tuning;
    ga_problem *problem = &plan->problem;
    const int64_t bytes = ga_problem_bytes(problem);
    ga_problem_reorder(problem);
    ga_problem_merge(problem);
    ga_split_tiles(&plan->split, problem, set_piece_bytes(plan, tuning->cpu_piece_bytes));
    plan->reason = "the CPU adds with its SIMD loops";
    plan->by_rows = ga_problem_has_rows_of(problem, tuning->short_row_bytes);
    plan->threads = (int)ga_clamp(bytes / tuning->cpu_thread_bytes, 1, machine->threads);
}

static const char *rows_reason(bool was_matrix, bool by_rows)
{
    if (by_rows)
        return "rows run on a 2D grid, with x along the last axis";
    return was_matrix ? "the matrix is flattened, as its rows are too short for the 2D kernel"
                      : "the elements run as one row on a 1D grid";
}

void ga_plan_rows(ga_plan *plan, int64_t short_row_bytes)
{
    ga_problem *problem = &plan->problem;
    const bool is_matrix = problem->ndim == 2;
    if (!is_matrix || !ga_problem_has_rows_of(problem, short_row_bytes))
        ga_problem_merge(problem);
    plan->by_rows = ga_problem_has_rows_of(problem, short_row_bytes);
    plan->reason = rows_reason(is_matrix, plan->by_rows);
}

static bool needs_packing(const ga_plan *plan)
{
    ga_matrix whole;
    ga_matrix_lay_out(&whole, &plan->problem, plan->by_rows, true);
    return ga_matrix_packs_any(&whole);
}

void ga_plan_chunks(ga_plan *plan, const ga_machine *machine,
                    void (*split)(ga_split *, const ga_problem *, int64_t))
{
    const ga_tuning *tuning = &machine->tuning;
    const int64_t bytes = ga_problem_bytes(&plan->problem);
    const int64_t threads = ga_min(machine->threads, tuning->staging_threads);
    const int64_t share = bytes / (threads * tuning->chunks_per_thread);
    const int64_t chunk_bytes =
        ga_clamp(ga_round_up(share, tuning->min_chunk_bytes), tuning->min_chunk_bytes,
                 ga_min(tuning->max_chunk_bytes, GA_SLOT_BYTES));
    split(&plan->split, &plan->problem, set_piece_bytes(plan, chunk_bytes));
    plan->threads = (int)ga_min(threads, plan->split.pieces);
    plan->stream_slots = bytes < tuning->cached_staging_bytes;
}

static void plan_staged(ga_plan *plan, const ga_machine *machine)
{
    const ga_tuning *tuning = &machine->tuning;
    ga_problem *problem = &plan->problem;
    ga_problem_reorder(problem);
    ga_plan_rows(plan, tuning->short_row_bytes);
    if (needs_packing(plan))
        ga_plan_chunks(plan, machine, ga_split_tiles);
    else /* the host only launches, which one thread keeps up with */
        ga_split_runs(&plan->split, problem, tuning->copy_bytes / ga_item_bytes(problem->dtype));

    int64_t rows = 1;
    for (int i = 0; plan->by_rows && i < problem->ndim - 1; i++)
        rows *= plan->split.tile[i];
    plan->launch =
        ga_launch_tuned(plan->by_rows ? GA_KERNEL_2D : GA_KERNEL_1D, problem->dtype, rows);
}

/* The axes keep the user's order, so that a thread's index is the one that they would work out. */
static void plan_copied(ga_plan *plan, const ga_machine *machine)
{
    ga_split_runs(&plan->split, &plan->problem, set_piece_bytes(plan, machine->tuning.copy_bytes));
    plan->reason = "block= asks for the five textbook steps";
}

static ga_status choose_textbook_launch(ga_plan *plan, const ga_options *options, ga_error *error)
{
    const int64_t *block = options->block;
    const int ndim = plan->problem.ndim;
    const int needed = block[GA_Z] > 1 ? 3 : block[GA_Y] > 1 ? 2 : 0;
    if (ndim < needed)
        return ga_fail(error, GA_BAD_LAUNCH,
                       "a block with %s above 1 needs an array of %d axes or more, and this sum "
                       "has %d. block=256 works on any array",
                       needed == 3 ? "z" : "y", needed, ndim);

    const bool is_2d = options->form == GA_BLOCK_TUPLE && ndim >= 2;
    plan->launch = (ga_launch){
        .kernel = needed == 3 ? GA_KERNEL_TEXTBOOK_3D
                  : is_2d     ? GA_KERNEL_TEXTBOOK_2D
                              : GA_KERNEL_TEXTBOOK_1D,
        .block = {block[GA_X], block[GA_Y], block[GA_Z]},
        .per_thread = options->per_thread,
        .records = options->probes.records,
    };
    plan->step_ns = options->probes.step_ns;
    ga_problem dense;
    ga_plan_device_problem(plan, (char *[GA_OPERANDS]){NULL}, &dense);
    return ga_launch_check(&plan->launch, &plan->limits, &dense, error);
}

static ga_route choose_route(const ga_problem *problem, const ga_machine *machine, bool has_block)
{
    if (!machine->gpu)
        return GA_ROUTE_CPU;
    for (int which = 0; which < GA_OPERANDS; which++)
        if (problem->operand[which].space == GA_DEVICE)
            return GA_ROUTE_DEVICE;
    return has_block ? GA_ROUTE_COPIED : GA_ROUTE_STAGED;
}

ga_status ga_plan_make(ga_plan *plan, const ga_problem *problem, const ga_machine *machine,
                       const ga_options *options, ga_error *error)
{
    const bool has_block = options->form != GA_NO_BLOCK;
    ga_problem_assign(&plan->problem, problem);
    plan->route = choose_route(problem, machine, has_block);
    plan->threads = 1;
    plan->piece_bytes = 0;
    plan->by_rows = plan->stream_slots = plan->detour.needed = false;
    plan->stream_out = ga_problem_bytes(problem) >= machine->tuning.streaming_bytes;
    plan->limits = machine->gpu ? *machine->gpu : ga_common_limits;
    for (int dim = 0; dim < GA_DIMS; dim++)
        plan->limits.grid[dim] = ga_min(plan->limits.grid[dim], machine->tuning.max_grid_blocks);

    if (has_block) {
        const ga_status status = choose_textbook_launch(plan, options, error);
        if (status != GA_OK)
            return status;
    }
    if (ga_problem_size(problem) == 0) {
        plan->reason = "there is nothing to add";
        plan->split.pieces = 0;
    } else if (plan->route == GA_ROUTE_CPU) {
        plan_cpu(plan, machine);
    } else if (plan->route == GA_ROUTE_STAGED) {
        plan_staged(plan, machine);
    } else if (plan->route == GA_ROUTE_DEVICE) {
        ga_plan_resident(plan, machine, options);
    } else {
        plan_copied(plan, machine);
    }
    return GA_OK;
}

void ga_plan_device_problem(const ga_plan *plan, char *const arrays[GA_OPERANDS], ga_problem *dense)
{
    const ga_problem *problem = &plan->problem;
    const ga_kernel kernel = plan->launch.kernel;
    dense->dtype = problem->dtype;
    dense->ndim = kernel == GA_KERNEL_TEXTBOOK_3D ? 3 : kernel == GA_KERNEL_TEXTBOOK_2D ? 2 : 1;
    const int folded = problem->ndim - dense->ndim + 1; /* the leading axes become one */
    dense->axis[0].extent = ga_problem_extent(problem, 0, folded);
    for (int i = 1; i < dense->ndim; i++)
        dense->axis[i].extent = problem->axis[folded + i - 1].extent;
    for (int which = 0; which < GA_OPERANDS; which++)
        ga_problem_set_dense(dense, which, arrays[which], GA_DEVICE);
}
