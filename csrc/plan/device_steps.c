/* Chooses a step's kernel: one of 2_vectorized.cu if the layout allows, add_tiled if that pays, and
 * else add_strided. */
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

/* Whether a 2D grid would waste too much on a matrix. Each row takes whole warps, and an end that
 * is not aligned costs about one more. A matrix that can be flattened need waste next to nothing.
 * If both inputs are broadcast, there is too little to read to hide even aligned rows' arithmetic.
 */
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
    const int kernel = step->by_rows ? GA_ADD_VECTORIZED_2D : GA_ADD_VECTORIZED_1D;
    /* Rows far apart share no DRAM page, so a block takes several only to share an input. */
    const ga_axis rows = problem->axis[GA_ROWS];
    const bool takes_one_row = rows.stride[GA_OUT] >= tuning->distant_row_bytes &&
                               rows.stride[GA_A] != 0 && rows.stride[GA_B] != 0;
    step->launch = ga_vectorized_launch(kernel, problem->dtype, takes_one_row ? 1 : rows.extent);
    return true;
}

/* Whether add_strided's warps would store only 32 or 64 bytes at a time, which is too little to
 * fill the memory's bandwidth. They do for elements of 1 or 2 bytes that cannot be stored in
 * vectors. */
static bool has_small_stores(const ga_problem *problem)
{
    return ga_item_bytes(problem->dtype) <= 2 &&
           !ga_vectors_are_aligned(problem, GA_OUT, ga_vector_size(problem));
}

/* Whether it would load an input's unaligned rows a byte at a time. */
static bool has_small_loads(const ga_problem *problem, int which)
{
    return ga_item_bytes(problem->dtype) == 1 && ga_axis_along(problem, GA_X).stride[which] == 1 &&
           !ga_vectors_are_aligned(problem, which, GA_VECTOR_BYTES);
}

static bool is_contiguous_and_aligned(const ga_problem *problem, int which)
{
    return ga_problem_is_contiguous(problem, which) &&
           ga_to_boundary(problem->operand[which].data, GA_VECTOR_BYTES) == 0;
}

/* add_periodic serves a large matrix of bytes plus a row that is shorter than a warp's vectors. */
static bool try_periodic(ga_step *step, const ga_tuning *tuning)
{
    ga_problem *problem = &step->problem;
    if (problem->ndim != 2 || ga_item_bytes(problem->dtype) != 1 || !has_small_stores(problem) ||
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

/* Tiles take more instructions than add_strided. In return they move whole vectors in any layout,
 * and fetch a broadcast input once for many threads. That pays in three cases:
 *
 * - a transposed input that is too large for the L2 cache
 * - a large sum for which add_strided has small loads or stores
 * - two broadcast inputs, where add_strided's loads would wait behind the stores of a large result.
 *   The rows must fill a warp, since tiles split their stores at each row's ends. */
static bool gains_from_tiles(const ga_problem *problem, const ga_tuning *tuning)
{
    const int64_t size = ga_problem_size(problem), bytes = ga_problem_bytes(problem);
    if (ga_transposed_axis(problem) >= 0)
        return has_small_stores(problem) ? size >= tuning->tiled_transpose_size
                                         : bytes >= tuning->tiled_transpose_bytes;
    const bool is_narrow_and_large = size >= tuning->tiled_size &&
                                     (has_small_stores(problem) || has_small_loads(problem, GA_A) ||
                                      has_small_loads(problem, GA_B));
    if (!ga_both_are_broadcast(problem))
        return is_narrow_and_large;
    return ga_axis_along(problem, GA_X).extent * ga_item_bytes(problem->dtype) >= GA_WARP_BYTES &&
           (is_narrow_and_large || bytes >= tuning->tiled_broadcast_bytes);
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

/* Swaps the inputs if only b has the sum's dtype, as the instantiations for mixes expect a to. They
 * are also swapped if only b has aligned vectors: a thread can then ask for both before it waits.
 */
static void order_inputs(ga_problem *problem)
{
    const ga_dtype a = problem->operand[GA_A].dtype, b = problem->operand[GA_B].dtype;
    if (ga_problem_is_copy(problem) || b != problem->dtype)
        return;
    const int64_t elements = ga_vector_size(problem);
    if (a != b || ga_vectors_are_aligned(problem, GA_B, elements) >
                      ga_vectors_are_aligned(problem, GA_A, elements))
        ga_problem_swap_inputs(problem);
}

void ga_plan_device(ga_step *step, const ga_machine *machine, bool wants_fp_flags)
{
    ga_problem *problem = &step->problem;
    if (try_vectorized(step, machine->tuning))
        return;
    ga_problem_merge(problem);
    order_inputs(problem);
    bool one_by_one = wants_fp_flags && has_integer_cast(problem);
    for (int which = 0; which < GA_OPERANDS; which++)
        one_by_one |=
            problem->operand[which].space == GA_DEVICE && !ga_problem_is_aligned(problem, which);
    if (try_periodic(step, machine->tuning))
        return;
    /* add_tiled also adds bytes that are not elements, which could set a flag. */
    if (one_by_one || wants_fp_flags || !gains_from_tiles(problem, machine->tuning) ||
        !ga_try_tiles(step, machine->tuning))
        ga_plan_strided(step, one_by_one, machine->tuning);
}
