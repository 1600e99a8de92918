/* Chooses a step's kernel: one of 2_vectorized.cu if the layout allows, add_tiled if that pays, and
 * else add_strided. */
#include "plan/plan.h"

/* Whether add_strided would store elements of 1 or 2 bytes singly. A warp then stores only 32 or 64
 * bytes at a time, which is too little to fill the memory's bandwidth. */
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

/* Swaps the inputs if only b has the sum's dtype, as the instantiations for mixes expect a to. It
 * also does if only b has aligned vectors, so that a thread asks for both before it waits. */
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
    if (ga_try_vectorized(step, machine->tuning))
        return;
    ga_problem_merge(problem);
    if (ga_try_periodic(step, machine->tuning))
        return;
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
