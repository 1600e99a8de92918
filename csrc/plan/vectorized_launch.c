/* Makes a launch of a kernel of 2_vectorized.cu, where one can serve. */
#include "plan/plan.h"

#include "core/matrix.h"

void ga_plan_rows(ga_step *step, int64_t short_row_bytes)
{
    ga_problem *problem = &step->problem;
    const bool is_matrix = problem->ndim == 2;
    if (!is_matrix || !ga_problem_has_rows_of(problem, short_row_bytes))
        ga_problem_merge(problem);
    step->by_rows = ga_problem_has_rows_of(problem, short_row_bytes);
    step->reason =
        step->by_rows ? "rows run on a 2D grid, with x along the last axis"
        : is_matrix
            ? "the matrix is flattened, as its rows are too short or unaligned for a 2D grid"
            : "the elements run as one row on a 1D grid";
}

ga_launch ga_vectorized_launch(int kernel, ga_dtype dtype, int64_t rows)
{
    /* Prefer blocks one warp wide, so that at most 31 threads idle at a row's end. */
    const int64_t height = ga_min(ga_floor_pow2(rows), GA_TUNED_THREADS / GA_WARP_THREADS);
    return (ga_launch){
        .kernel = &ga_kernels[kernel],
        .block = {GA_TUNED_THREADS / height, height, 1},
        .per_thread = GA_VECTOR_BYTES / ga_item_bytes(dtype),
    };
}

/* Whether a 2D grid would waste too much on a matrix. Each row takes whole warps, and each end that
 * is not aligned costs about one more. The waste may reach a seventh, at which add_strided is as
 * fast; or a thirty-second, if the matrix can be flattened, since a 1D grid wastes nothing. With
 * two broadcast inputs, there is too little to read to hide this kernel's arithmetic. */
static bool has_costly_rows(const ga_problem *matrix, const ga_tuning *tuning)
{
    const ga_axis rows = matrix->axis[GA_ROWS], columns = matrix->axis[GA_COLUMNS];
    const int64_t row_bytes = columns.extent * ga_item_bytes(matrix->dtype);
    int64_t starts = row_bytes;
    bool can_be_flattened = true;
    for (int which = 0; which < GA_OPERANDS; which++) {
        starts |=
            columns.stride[which] ? (intptr_t)matrix->operand[which].data | rows.stride[which] : 0;
        can_be_flattened &= rows.stride[which] == columns.stride[which] * columns.extent;
    }
    const int64_t misalignment = GA_LINE_BYTES - ga_alignment(starts, GA_LINE_BYTES);
    const int64_t warps =
        ga_ceil_div(misalignment + row_bytes, GA_WARP_BYTES) + (starts % GA_VECTOR_BYTES ? 2 : 0);
    const int64_t wasted = warps * GA_WARP_BYTES - row_bytes;
    return ga_problem_bytes(matrix) >= tuning->costly_rows_bytes &&
           (wasted > row_bytes / (can_be_flattened ? 32 : 7) || ga_both_are_broadcast(matrix));
}

bool ga_try_vectorized(ga_step *step, const ga_tuning *tuning)
{
    ga_problem *problem = &step->problem;
    ga_plan_rows(step, tuning->short_device_row_bytes);
    ga_matrix matrix;
    ga_matrix_lay_out(&matrix, problem, step->by_rows, true);
    if (step->by_rows && has_costly_rows(&matrix.problem, tuning)) {
        ga_plan_rows(step, INT32_MAX);
        ga_matrix_lay_out(&matrix, problem, step->by_rows, true);
    }
    if (ga_problem_is_copy(problem) || ga_matrix_packs_any(&matrix))
        return false;
    ga_problem_assign(problem, &matrix.problem);
    /* Make b the broadcast input. Repeating a value stalls on its load, so that goes last. */
    if (problem->axis[GA_COLUMNS].stride[GA_A] == 0)
        ga_problem_swap_inputs(problem);
    const int kernel = step->by_rows ? GA_ADD_VECTORIZED_2D : GA_ADD_VECTORIZED_1D;
    /* Rows far apart share no DRAM page, so a block takes several only to share an input. */
    const ga_axis rows = problem->axis[GA_ROWS];
    const bool takes_one_row = rows.stride[GA_OUT] >= tuning->distant_row_bytes &&
                               rows.stride[GA_A] != 0 && rows.stride[GA_B] != 0;
    step->launch = ga_vectorized_launch(kernel, problem->dtype, takes_one_row ? 1 : rows.extent);
    return true;
}

static bool is_contiguous_and_aligned(const ga_problem *problem, int which)
{
    return ga_problem_is_contiguous(problem, which) &&
           ga_to_boundary(problem->operand[which].data, GA_VECTOR_BYTES) == 0;
}

/* add_periodic serves a large matrix of bytes plus a short row that is not whole vectors. */
bool ga_try_periodic(ga_step *step, const ga_tuning *tuning)
{
    ga_problem *problem = &step->problem;
    if (problem->ndim != 2 || ga_item_bytes(problem->dtype) != 1 ||
        ga_vectors_are_aligned(problem, GA_OUT, GA_VECTOR_BYTES) ||
        ga_problem_size(problem) < tuning->tiled_size)
        return false;
    const ga_axis rows = problem->axis[GA_ROWS], columns = problem->axis[GA_COLUMNS];
    const int row = rows.stride[GA_A] == 0 ? GA_A : GA_B;
    if (rows.stride[row] != 0 || columns.stride[row] != 1 || columns.extent >= GA_WARP_BYTES ||
        !ga_problem_is_native(problem, row) || !is_contiguous_and_aligned(problem, !row) ||
        !is_contiguous_and_aligned(problem, GA_OUT))
        return false;
    if (row == GA_A)
        ga_problem_swap_inputs(problem);
    step->launch = ga_vectorized_launch(GA_ADD_PERIODIC, problem->dtype, 1);
    step->reason = "a short row repeats, so each thread keeps its part of the row in registers";
    return true;
}
