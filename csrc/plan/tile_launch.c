/* Makes a launch of add_tiled, where that kernel can serve. */
#include "plan/plan.h"

/* A launch's shared memory must serve each of its pieces, which may differ in their alignment. */
static int64_t shared_bytes_of(const ga_launch *launch, const ga_problem *problem)
{
    ga_split split;
    ga_split_at_32_bits(launch, problem, &split);
    int64_t most = 0;
    for (int64_t i = 0; i < split.pieces; i++) {
        ga_problem piece;
        ga_tiled_args args = {0};
        ga_split_piece(&split, problem, i, &piece);
        most = ga_max(most, ga_lay_out_inputs(&piece, &launch->tile, &args));
    }
    return most;
}

static bool can_be_tiled(const ga_problem *problem)
{
    return ga_instantiation_of(problem) < GA_FIRST_ANY && problem->ndim >= 2 &&
           problem->ndim <= GA_TILE_AXES &&
           ga_axis_along(problem, GA_X).stride[GA_OUT] ==
               ga_item_bytes(problem->operand[GA_OUT].dtype);
}

bool ga_try_tiles(ga_step *step, const ga_tuning *tuning)
{
    ga_problem *problem = &step->problem;
    if (!can_be_tiled(problem))
        return false;
    ga_launch *launch = &step->launch;
    *launch = (ga_launch){.kernel = &ga_kernels[GA_ADD_TILED],
                          .per_thread = ga_vector_size(problem),
                          .instantiation = ga_instantiation_of(problem),
                          .max_span_bytes = tuning->max_span_bytes};
    ga_problem first;
    ga_first_piece(launch, problem, &first);
    const int64_t columns = ga_axis_along(&first, GA_X).extent;
    if (columns < ga_min(ga_axis_along(problem, GA_X).extent, GA_LINE_BYTES))
        return false; /* a row's pieces would not all be aligned alike */

    ga_choose_vector(&launch->tile, problem);
    /* In short rows every warp has a row's end. If it must store that element by element, it does
     * no better than add_strided. */
    if (launch->tile.misalignment && launch->tile.word_elements == 1 &&
        columns * ga_item_bytes(problem->dtype) < GA_WARP_BYTES && ga_transposed_axis(problem) < 0)
        return false;
    const int64_t vectors = ga_problem_size(problem) / launch->per_thread;
    /* Two transposed inputs may need a tile that is long along three axes. */
    const bool needs_more = ga_is_transposed(problem, GA_A) && ga_is_transposed(problem, GA_B);
    ga_choose_tile(&launch->tile, &first,
                   ga_clamp(vectors / tuning->tiled_blocks, tuning->min_tile_vectors,
                            tuning->max_tile_vectors),
                   tuning->tile_bytes * (needs_more ? 4 : 3) / 3);
    int64_t threads = 1;
    for (int dim = 0; dim < problem->ndim; dim++)
        threads *= launch->tile.axis[dim].threads;
    launch->block[GA_X] = ga_round_up(threads, GA_WARP_THREADS);
    launch->block[GA_Y] = launch->block[GA_Z] = 1;
    launch->shared_bytes = shared_bytes_of(launch, problem);
    step->reason = "transposed, broadcast or unaligned inputs go through shared memory in tiles";
    return launch->shared_bytes <= GA_MAX_SHARED_BYTES && threads <= GA_MAX_TILE_THREADS;
}
