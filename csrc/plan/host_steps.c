/* Plans a step that has an operand on the host: its pieces, and how many threads take them. */
#include "plan/plan.h"

#include "core/matrix.h"
#include "core/overlap.h"

/* Gives the elements in a piece of about that many bytes. */
static int64_t set_piece_bytes(ga_step *step, int64_t bytes)
{
    step->piece_bytes = ga_max(ga_min(bytes, ga_problem_bytes(&step->problem)), GA_MAX_ITEM_BYTES);
    return step->piece_bytes / ga_item_bytes(step->problem.dtype);
}

/* Where elements of out share memory, one thread must write them all, in order. */
static bool must_keep_order(const ga_problem *problem)
{
    return ga_problem_is_copy(problem) && ga_out_overlaps_itself(problem);
}

void ga_plan_cpu(ga_step *step, const ga_machine *machine)
{
    const ga_tuning *tuning = machine->tuning;
    ga_problem *problem = &step->problem;
    ga_problem_merge(problem);
    /* A transposed operand is read a cache line at a time, and the others need long rows. */
    const int64_t bytes = tuning->cpu_piece_bytes * (ga_transposed_axis(problem) < 0 ? 1 : 3);
    ga_split_tiles(&step->split, problem, set_piece_bytes(step, bytes), 64);
    step->reason = "the CPU adds with its SIMD loops";
    step->by_rows = ga_problem_has_rows_of(problem, tuning->short_row_bytes);
    if (!must_keep_order(problem))
        step->host_threads = (int)ga_clamp(ga_problem_bytes(problem) / tuning->cpu_thread_bytes, 1,
                                           machine->host_threads);
    step->keeps_ranges = ga_problem_bytes(problem) <= step->host_threads * tuning->cpu_cached_bytes;
}

/* Cuts the step into the pipeline's chunks: tiles of that depth, or with 1, runs. */
static void plan_chunks(ga_step *step, const ga_machine *machine, int64_t depth_bytes)
{
    const ga_tuning *tuning = machine->tuning;
    const int64_t bytes = ga_problem_bytes(&step->problem);
    const int64_t threads = ga_min(machine->host_threads, tuning->staging_threads);
    const int64_t even_bytes = bytes / (threads * tuning->chunks_per_thread);
    const int64_t chunk_bytes =
        ga_clamp(ga_round_up(even_bytes, tuning->min_chunk_bytes), tuning->min_chunk_bytes,
                 ga_min(tuning->max_chunk_bytes, GA_STAGING_BYTES));
    ga_split_tiles(&step->split, &step->problem, set_piece_bytes(step, chunk_bytes), depth_bytes);
    step->host_threads =
        must_keep_order(&step->problem) ? 1 : (int)ga_min(threads, step->split.pieces);
    step->non_temporal_staging = bytes < tuning->cached_staging_bytes;
}

void ga_plan_staged(ga_step *step, const ga_machine *machine)
{
    ga_problem *problem = &step->problem;
    ga_plan_rows(step, machine->tuning->short_row_bytes);
    ga_matrix whole;
    ga_matrix_lay_out(&whole, problem, step->by_rows, true);
    if (ga_matrix_packs_any(&whole))
        plan_chunks(step, machine, 64 * ga_item_bytes(problem->dtype));
    else /* all is pinned already, so the host only launches, which one thread keeps up with */
        ga_split_runs(&step->split, problem,
                      machine->tuning->copy_bytes / ga_item_bytes(problem->dtype));

    int64_t rows = 1;
    for (int i = 0; step->by_rows && i < problem->ndim - 1; i++)
        rows *= step->split.shape[i];
    step->launch = ga_vectorized_launch(step->by_rows ? GA_ADD_VECTORIZED_2D : GA_ADD_VECTORIZED_1D,
                                        problem->dtype, rows);
}

void ga_plan_copied(ga_step *step, const ga_machine *machine)
{
    ga_split_runs(&step->split, &step->problem, set_piece_bytes(step, machine->tuning->copy_bytes));
    step->reason = "block= asks for the five textbook steps";
}

/* The device's side is contiguous, so the host does all the gathering and casting. */
void ga_plan_transfer(ga_step *step, const ga_machine *machine)
{
    ga_problem_merge(&step->problem);
    plan_chunks(step, machine, 1);
}
