/* Chooses a step's kernel: vectorized if the layout allows, else tiled, else strided. */
#include "plan/plan.h"

#include "core/matrix.h"

void ga_plan_rows(ga_step *step, int64_t short_row_bytes)
{
    ga_problem *problem = &step->problem;
    const bool is_matrix = problem->ndim == 2;
    if (!is_matrix || !ga_problem_has_rows_of(problem, short_row_bytes))
        ga_problem_merge(problem);
    step->by_rows = ga_problem_has_rows_of(problem, short_row_bytes);
    step->reason = step->by_rows ? "rows run on a 2D grid, with x along the last axis"
                   : is_matrix
                       ? "the matrix is flattened, as its rows are too short for the 2D kernel"
                       : "the elements run as one row on a 1D grid";
}

ga_launch ga_vectorized_launch(int kernel, ga_dtype dtype, int64_t rows)
{
    /* Prefer blocks one warp wide, so that at most 31 threads idle at a row's end. */
    const int64_t height = ga_min(ga_floor_pow2(rows / ga_kernels[kernel].rows_per_thread),
                                  GA_TUNED_THREADS / GA_WARP_THREADS);
    return (ga_launch){
        .kernel = &ga_kernels[kernel],
        .block = {GA_TUNED_THREADS / height, height, 1},
        .per_thread = GA_VECTOR_BYTES / ga_item_bytes(dtype),
    };
}

static bool is_large_outer_sum(const ga_problem *matrix, const ga_tuning *tuning)
{
    const ga_axis *axis = matrix->axis;
    return axis[GA_ROWS].stride[GA_A] == 0 && axis[GA_COLUMNS].stride[GA_B] == 0 &&
           axis[GA_ROWS].extent >= GA_OUTER_ROWS &&
           ga_problem_bytes(matrix) / GA_VECTOR_BYTES / GA_TUNED_THREADS >= tuning->busy_blocks;
}

/* Where a row ends inside a cache line, threads idle; and inside a vector, one thread goes element
 * by element. That shows if rows are short, or if there is too little to read to hide it. */
static bool has_costly_rows(const ga_problem *matrix, const ga_tuning *tuning)
{
    const ga_axis rows = matrix->axis[GA_ROWS], columns = matrix->axis[GA_COLUMNS];
    const int64_t row_bytes = columns.extent * ga_item_bytes(matrix->dtype);
    int64_t starts = row_bytes;
    int broadcast = 0;
    for (int which = 0; which < GA_OPERANDS; which++) {
        starts |=
            columns.stride[which] ? (intptr_t)matrix->operand[which].data | rows.stride[which] : 0;
        broadcast += rows.stride[which] == 0 || columns.stride[which] == 0;
    }
    return ga_problem_size(matrix) >= tuning->costly_rows_size &&
           (broadcast == 2 || row_bytes < tuning->long_row_bytes) &&
           starts % (broadcast ? GA_LINE_BYTES : GA_VECTOR_BYTES) != 0;
}

static bool try_vectorized(ga_step *step, const ga_tuning *tuning)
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
    int kernel = step->by_rows ? GA_ADD_VECTORIZED_2D : GA_ADD_VECTORIZED_1D;
    if (is_large_outer_sum(problem, tuning)) {
        kernel = GA_ADD_OUTER;
        step->reason = "a row plus a column reads so little that each thread takes several rows";
    }
    /* Rows far apart share no DRAM page, so a block takes several only to share an input. */
    const ga_axis rows = problem->axis[GA_ROWS];
    const bool takes_one_row = rows.stride[GA_OUT] >= 16 * tuning->long_row_bytes &&
                               rows.stride[GA_A] != 0 && rows.stride[GA_B] != 0;
    step->launch = ga_vectorized_launch(kernel, problem->dtype, takes_one_row ? 1 : rows.extent);
    return true;
}

static bool is_broadcast(const ga_problem *problem, int which)
{
    for (int i = 0; i < problem->ndim; i++)
        if (problem->axis[i].stride[which] == 0)
            return true;
    return false;
}

/* Whether an input that is not transposed is read once, in whole vectors and cache lines. */
static bool is_streamed(const ga_problem *problem, int which)
{
    const int64_t item = ga_item_bytes(problem->operand[which].dtype);
    return ga_vectors_are_aligned(problem, which) && !is_broadcast(problem, which) &&
           (ga_problem_is_contiguous(problem, which) ||
            ga_axis_along(problem, GA_X).extent * item >= GA_LINE_BYTES);
}

/* Whether an input is small, and add_strided's grid can cover whole periods of it. */
static bool stays_in_registers(const ga_problem *problem, int which, const ga_tuning *tuning)
{
    const int64_t period = ga_period(problem, which), size = ga_problem_size(problem);
    const int64_t covered = GA_TUNED_THREADS * ga_vector_size(problem);
    const int64_t least_grid = period / ga_alignment(period, covered);
    return period == 1 ||
           (period <= size / 64 && least_grid * tuning->max_iterations <= size / covered);
}

/* A small sum is in the L2 cache, and takes no longer than the latency that tiles add. */
static bool gains_from_tiles(const ga_problem *problem, const ga_tuning *tuning)
{
    const bool transposes = ga_is_transposed(problem, GA_A) || ga_is_transposed(problem, GA_B);
    if (ga_problem_size(problem) < (transposes ? tuning->tiled_transpose_size : tuning->tiled_size))
        return false;
    if (transposes)
        return true;
    /* With wide elements, the time to read two whole inputs hides add_strided's arithmetic. */
    if (ga_vector_size(problem) <= 2 && !is_broadcast(problem, GA_A) &&
        !is_broadcast(problem, GA_B))
        return false;
    const bool has_tiny_rows = ga_axis_along(problem, GA_X).extent < ga_vector_size(problem);
    for (int which = GA_A; which <= GA_B; which++)
        if (is_streamed(problem, which) &&
            (is_streamed(problem, !which) || stays_in_registers(problem, !which, tuning) ||
             (has_tiny_rows && is_broadcast(problem, !which))))
            return false;
    return true;
}

static void use_strided(ga_step *step, int64_t elements, const ga_tuning *tuning)
{
    /* Make b the input that repeats sooner, as b stays in registers. */
    ga_problem *problem = &step->problem;
    if (problem->operand[GA_A].space != GA_ABSENT &&
        ga_period(problem, GA_A) < ga_period(problem, GA_B))
        ga_problem_swap_inputs(problem);
    const int64_t blocks = ga_problem_size(problem) / (GA_TUNED_THREADS * elements);
    const bool b_is_cheap =
        problem->operand[GA_B].space == GA_SCALAR || ga_vectors_are_aligned(problem, GA_B);
    step->launch = (ga_launch){
        .kernel = &ga_kernels[GA_ADD_STRIDED],
        .block = {GA_TUNED_THREADS, 1, 1},
        .per_thread = elements,
        .iterations =
            b_is_cheap ? 1 : ga_clamp(blocks / tuning->busy_blocks, 1, tuning->max_iterations),
    };
    step->reason = "short rows, gaps or mixed dtypes need the general, strided kernel";
}

static bool is_integer(ga_dtype dtype)
{
    return dtype >= GA_INT8 && dtype <= GA_UINT64;
}

/* Whether an input's cast to or from an integer type could set a floating-point flag. */
static bool has_integer_cast(const ga_problem *problem)
{
    for (int which = GA_A; which <= GA_B; which++) {
        const ga_dtype from = problem->operand[which].dtype, to = problem->dtype;
        if (is_integer(from) ? to == GA_FLOAT16 && ga_item_bytes(from) > 1
                             : from != GA_BOOL && is_integer(to))
            return true;
    }
    return false;
}

void ga_plan_device(ga_step *step, const ga_machine *machine, bool wants_fp_flags)
{
    if (try_vectorized(step, machine->tuning))
        return;
    ga_problem_merge(&step->problem);
    if (ga_problem_is_copy(&step->problem))
        ga_problem_swap_inputs(&step->problem); /* these kernels copy b */
    /* add_tiled also adds bytes that are not elements, which could set a flag. */
    const bool tries_tiles = !wants_fp_flags && gains_from_tiles(&step->problem, machine->tuning);
    if (wants_fp_flags && has_integer_cast(&step->problem))
        use_strided(step, 1, machine->tuning); /* only this size checks such a cast */
    else if (!tries_tiles || !ga_try_tiles(step, machine->tuning))
        use_strided(step, ga_vector_size(&step->problem), machine->tuning);
    for (int which = 0; which < GA_OPERANDS; which++)
        step->launch.mixed |= step->problem.operand[which].dtype != step->problem.dtype;
    step->launch.max_span_bytes = machine->tuning->max_span_bytes;
}
