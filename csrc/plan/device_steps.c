/* Chooses a step's kernel: vectorized if the layout allows, else transposed, else strided. */
#include "plan/plan.h"

#include "core/matrix.h"

enum { WARP_THREADS = 32 };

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
                                  GA_TUNED_THREADS / WARP_THREADS);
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

static bool try_vectorized(ga_step *step, const ga_tuning *tuning)
{
    ga_problem *problem = &step->problem;
    ga_plan_rows(step, tuning->short_device_row_bytes);
    ga_matrix matrix;
    ga_matrix_lay_out(&matrix, problem, step->by_rows, true);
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
    step->launch = ga_vectorized_launch(kernel, problem->dtype, problem->axis[GA_ROWS].extent);
    return true;
}

static bool try_transposed(ga_step *step, const ga_tuning *tuning)
{
    ga_problem *problem = &step->problem;
    const int axis = ga_transposed_axis(problem);
    if (axis < 0 || ga_problem_extent(problem, 0, axis + 1) < tuning->tiled_rows ||
        ga_problem_extent(problem, axis + 1, problem->ndim) < tuning->tiled_columns)
        return false;
    if (ga_is_transposed(problem, GA_A, axis))
        ga_problem_swap_inputs(problem);
    if (!ga_is_transposed(problem, GA_B, axis))
        return false;
    step->launch = (ga_launch){
        .kernel = &ga_kernels[GA_ADD_TRANSPOSED],
        .block = {GA_TILE_WIDTH, GA_TILE_HEIGHT, 1},
        .per_thread = ga_vector_size(problem),
        .row_axes = axis + 1,
    };
    step->reason = "an input is transposed, so it goes through shared memory in tiles";
    return true;
}

static void use_strided(ga_step *step, int64_t elements, const ga_tuning *tuning)
{
    /* Make b the source of a copy; or the input that repeats sooner, as b stays in registers. */
    ga_problem *problem = &step->problem;
    if (ga_problem_is_copy(problem) || ga_period(problem, GA_A) < ga_period(problem, GA_B))
        ga_problem_swap_inputs(problem);
    const int64_t blocks = ga_problem_size(problem) / (GA_TUNED_THREADS * elements);
    const bool b_is_cheap = problem->operand[GA_B].space == GA_SCALAR ||
                            ga_vectors_are_aligned(problem, GA_B, 0, problem->ndim);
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
    if (wants_fp_flags && has_integer_cast(&step->problem))
        use_strided(step, 1, machine->tuning); /* only this size checks such a cast */
    else if (!try_transposed(step, machine->tuning))
        use_strided(step, ga_vector_size(&step->problem), machine->tuning);
    for (int which = 0; which < GA_OPERANDS; which++)
        step->launch.mixed |= step->problem.operand[which].dtype != step->problem.dtype;
    step->launch.max_span_bytes = machine->tuning->max_span_bytes;
}
