#include "core/resident.h"

#include <stddef.h>

#include "core/integers.h"
#include "core/matrix.h"
#include "core/overlap.h"
#include "core/strided.h"

static bool detour(ga_plan *plan, int which, ga_dtype dtype, bool keeps_repeats)
{
    plan->detour = (ga_detour){true, which, dtype, keeps_repeats};
    return true;
}

static bool find_detour(ga_plan *plan, const ga_options *options)
{
    const ga_problem *problem = &plan->problem;
    for (int which = GA_A; which <= GA_B; which++)
        if (ga_problem_is_on_host(problem, which))
            return detour(plan, which, problem->operand[which].dtype, true);

    const ga_dtype stored = problem->operand[GA_OUT].dtype;
    const ga_dtype result = options->rounds_to_bfloat16 ? GA_BFLOAT16 : problem->dtype;
    if (ga_problem_is_on_host(problem, GA_OUT) || (result != problem->dtype && result != stored))
        return detour(plan, GA_OUT, result, false);
    if (ga_out_overlaps_input(problem) || ga_out_overlaps_itself(problem))
        return detour(plan, GA_OUT, stored, false);

    for (int which = 0; which < GA_OPERANDS && options->form != GA_NO_BLOCK; which++)
        if (problem->operand[which].space != GA_DEVICE || !ga_problem_is_dense(problem, which) ||
            !ga_problem_is_aligned(problem, which))
            return detour(plan, which, problem->dtype, false);
    return false;
}

static void state_copy(const ga_plan *plan, char *buffer, ga_problem *copy)
{
    const ga_detour *detour = &plan->detour;
    ga_problem_assign(copy, &plan->problem);
    copy->dtype = detour->dtype;
    for (int i = 0; i < copy->ndim; i++)
        if (detour->keeps_repeats && copy->axis[i].stride[detour->which] == 0)
            copy->axis[i].extent = 1;
    ga_problem_make_copy(copy, detour->which, buffer, GA_DEVICE);
}

int64_t ga_detour_bytes(const ga_plan *plan)
{
    ga_problem copy;
    state_copy(plan, NULL, &copy);
    return ga_problem_bytes(&copy);
}

void ga_detour_take(const ga_plan *plan, char *buffer, ga_problem *copy, ga_problem *rest,
                    ga_options *options)
{
    const int which = plan->detour.which, side = which == GA_OUT ? GA_A : GA_OUT;
    state_copy(plan, buffer, copy);
    ga_problem_assign(rest, &plan->problem);
    rest->operand[which] = copy->operand[side];
    for (int i = 0; i < rest->ndim; i++)
        rest->axis[i].stride[which] = copy->axis[i].extent > 1 ? copy->axis[i].stride[side] : 0;
    options->rounds_to_bfloat16 &= which != GA_OUT; /* the copy or the buffer now sees to that */
}

/* The link carries plain runs of bytes, so the host does all the gathering and casting. */
static void plan_transfer(ga_plan *plan, const ga_machine *machine)
{
    ga_problem *problem = &plan->problem;
    const int on_gpu = ga_problem_is_on_host(problem, GA_OUT) ? GA_A : GA_OUT;
    plan->route = GA_ROUTE_TRANSFER;
    problem->dtype = problem->operand[on_gpu].dtype;
    ga_problem_reorder(problem);
    ga_problem_merge(problem);
    if (!ga_problem_is_dense(problem, on_gpu))
        detour(plan, on_gpu, problem->dtype, false);
    ga_plan_chunks(plan, machine, ga_split_runs);
    if (ga_out_overlaps_itself(problem))
        plan->threads = 1;
}

static bool is_large_outer_sum(const ga_problem *matrix, const ga_tuning *tuning)
{
    const ga_axis *axis = matrix->axis;
    return axis[GA_ROWS].stride[GA_A] == 0 && axis[GA_COLUMNS].stride[GA_B] == 0 &&
           axis[GA_ROWS].extent >= GA_OUTER_ROWS &&
           ga_problem_bytes(matrix) / GA_VECTOR_BYTES / GA_TUNED_THREADS >= tuning->busy_blocks;
}

static bool plan_1d_or_2d(ga_plan *plan, const ga_tuning *tuning)
{
    ga_problem *problem = &plan->problem;
    ga_plan_rows(plan, tuning->short_resident_row_bytes);
    ga_matrix matrix;
    ga_matrix_lay_out(&matrix, problem, plan->by_rows, true);
    if (ga_problem_is_copy(problem) || ga_matrix_packs_any(&matrix))
        return false;
    ga_problem_assign(problem, &matrix.problem);
    /* A thread waits for a value that it must repeat, so it should ask for that one last. */
    if (problem->axis[GA_COLUMNS].stride[GA_A] == 0)
        ga_problem_swap_inputs(problem);
    ga_kernel kernel = plan->by_rows ? GA_KERNEL_2D : GA_KERNEL_1D;
    if (is_large_outer_sum(problem, tuning)) {
        kernel = GA_KERNEL_OUTER;
        plan->reason = "a row plus a column reads so little that each thread takes several rows";
    }
    plan->launch = ga_launch_tuned(kernel, problem->dtype, problem->axis[GA_ROWS].extent);
    return true;
}

static bool plan_tiled(ga_plan *plan, const ga_tuning *tuning)
{
    ga_problem *problem = &plan->problem;
    const int axis = ga_transposed_axis(problem);
    if (axis < 0 || ga_problem_extent(problem, 0, axis + 1) < tuning->tiled_rows ||
        ga_problem_extent(problem, axis + 1, problem->ndim) < tuning->tiled_columns)
        return false;
    if (ga_lies_crosswise(problem, GA_A, axis))
        ga_problem_swap_inputs(problem);
    if (!ga_lies_crosswise(problem, GA_B, axis))
        return false;
    plan->launch = (ga_launch){
        .kernel = GA_KERNEL_TILED,
        .block = {GA_TILE_WIDTH, GA_TILE_HEIGHT, 1},
        .per_thread = ga_packet_elements(problem),
        .row_axes = axis + 1,
    };
    plan->reason = "an input lies across the result, so it is turned in shared memory";
    return true;
}

static void plan_general(ga_plan *plan, const ga_tuning *tuning)
{
    ga_problem *problem = &plan->problem;
    if (ga_problem_is_copy(problem) ||
        ga_pattern_elements(problem, GA_A) < ga_pattern_elements(problem, GA_B))
        ga_problem_swap_inputs(problem);
    const int64_t elements = ga_packet_elements(problem);
    const int64_t blocks = ga_problem_size(problem) / (GA_TUNED_THREADS * elements);
    const bool b_is_cheap = problem->operand[GA_B].space == GA_SCALAR ||
                            ga_packets_line_up(problem, GA_B, 0, problem->ndim);
    plan->launch = (ga_launch){
        .kernel = GA_KERNEL_GENERAL,
        .block = {GA_TUNED_THREADS, 1, 1},
        .per_thread = elements,
        .turns = b_is_cheap ? 1 : ga_clamp(blocks / tuning->busy_blocks, 1, tuning->turns),
    };
    plan->reason = "short rows, steps or mixed types need the general kernel";
}

static bool has_mixed_types(const ga_problem *problem)
{
    for (int which = 0; which < GA_OPERANDS; which++)
        if (problem->operand[which].dtype != problem->dtype)
            return true;
    return false;
}

static void plan_textbook(ga_plan *plan)
{
    const ga_operand *operand = plan->problem.operand;
    char *const arrays[] = {operand[GA_A].data, operand[GA_B].data, operand[GA_OUT].data};
    ga_problem dense;
    ga_plan_device_problem(plan, arrays, &dense);
    ga_problem_assign(&plan->problem, &dense);
    plan->reason = "block= asks for exactly this launch";
}

void ga_plan_resident(ga_plan *plan, const ga_machine *machine, const ga_options *options)
{
    ga_problem *problem = &plan->problem;
    if (ga_problem_is_copy(problem) &&
        (ga_problem_is_on_host(problem, GA_A) || ga_problem_is_on_host(problem, GA_OUT))) {
        plan_transfer(plan, machine);
        return;
    }
    plan->split.pieces = 1;
    if (options->form == GA_NO_BLOCK)
        ga_problem_reorder(problem);
    if (!ga_problem_is_copy(problem) && find_detour(plan, options))
        return;

    if (options->form != GA_NO_BLOCK) {
        plan_textbook(plan);
    } else if (!plan_1d_or_2d(plan, &machine->tuning)) {
        ga_problem_merge(problem);
        if (!plan_tiled(plan, &machine->tuning))
            plan_general(plan, &machine->tuning);
        plan->launch.mixed = has_mixed_types(problem);
        plan->launch.reach_bytes = machine->tuning.reach_bytes;
    }
}
