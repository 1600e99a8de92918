/* Chooses a step's kernel: vectorized if the layout allows, tiled if that pays, else strided. */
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
    const int64_t height = ga_min(ga_floor_pow2(rows), GA_TUNED_THREADS / GA_WARP_THREADS);
    return (ga_launch){
        .kernel = &ga_kernels[kernel],
        .block = {GA_TUNED_THREADS / height, height, 1},
        .per_thread = GA_VECTOR_BYTES / ga_item_bytes(dtype),
    };
}

/* Whether a matrix is better left to the later kernels. If both inputs are broadcast, there is too
 * little to read to hide this kernel's arithmetic. And unaligned row ends waste threads, which
 * matters in a large matrix with short rows. */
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
    return ga_problem_bytes(matrix) >= tuning->costly_rows_bytes &&
           (broadcast == 2 || (row_bytes < tuning->long_row_bytes &&
                               starts % (broadcast ? GA_LINE_BYTES : GA_VECTOR_BYTES) != 0));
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
    const bool takes_one_row = rows.stride[GA_OUT] >= 16 * tuning->long_row_bytes &&
                               rows.stride[GA_A] != 0 && rows.stride[GA_B] != 0;
    step->launch = ga_vectorized_launch(kernel, problem->dtype, takes_one_row ? 1 : rows.extent);
    return true;
}

/* Tiles take more instructions than add_strided. In return they move whole vectors in any layout,
 * and fetch a broadcast input once for many threads. That pays in three cases:
 *
 * - a transposed input that is too large for the L2 cache
 * - elements of 1 or 2 bytes that add_strided cannot vectorize, since its warps then ask for only
 *   32 or 64 bytes at a time
 * - two broadcast inputs, where add_strided's loads would wait behind the stores of a large result.
 *   The rows must fill a warp, since tiles split their stores at each row's ends. */
static bool gains_from_tiles(const ga_problem *problem, const ga_tuning *tuning)
{
    const int64_t size = ga_problem_size(problem), bytes = ga_problem_bytes(problem);
    const int64_t elements = ga_vector_size(problem);
    const bool has_small_requests =
        ga_item_bytes(problem->dtype) <= 2 && !ga_vectors_are_aligned(problem, GA_OUT, elements);
    if (ga_transposed_axis(problem) >= 0)
        return has_small_requests ? size >= tuning->tiled_transpose_size
                                  : bytes >= tuning->tiled_transpose_bytes;
    const bool is_narrow_and_large = has_small_requests && size >= tuning->tiled_size;
    if (!ga_both_are_broadcast(problem))
        return is_narrow_and_large;
    return ga_axis_along(problem, GA_X).extent >= GA_WARP_THREADS * elements &&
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
    /* add_tiled also adds bytes that are not elements, which could set a flag. */
    if (one_by_one || wants_fp_flags || !gains_from_tiles(problem, machine->tuning) ||
        !ga_try_tiles(step, machine->tuning))
        ga_plan_strided(step, one_by_one, machine->tuning);
}
