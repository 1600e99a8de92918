/* Makes a launch of add_strided: whether it is vectorized, and which axis it loops along. */
#include "plan/plan.h"

/* Cuts the rows into strips of up to one cache line, and has the threads run down each strip along
 * the axis on which a transposed input is contiguous. Threads that followed out's rows would each
 * use a little of a different cache line of that input. In a strip, a block uses whole sectors of
 * every operand, and the L1 cache does the work of add_tiled's shared memory.
 *
 * Rows too short for two strips stay whole, and the next axis is cut instead. Gives false if no
 * input is transposed, or if the threads soon reach its contiguous axis as they are. */
static bool choose_strips(ga_loop_shape *loop, const ga_problem *piece, int64_t width)
{
    const int transposed = ga_transposed_axis(piece), down = piece->ndim - 1 - transposed;
    /* A strip is at most half a warp wide. Each thread across it reads another line of the input,
     * and the L1 cache serves only a few lines at a time. */
    int64_t wanted =
        ga_min(GA_LINE_BYTES / ga_item_bytes(piece->dtype), GA_WARP_THREADS / 2 * width);
    for (int dim = 0; transposed >= 0 && dim < down; dim++) {
        const int64_t extent = ga_axis_along(piece, dim).extent;
        if (extent >= 2 * wanted) {
            loop->axis = dim, loop->strip_axis = down, loop->multiple = wanted;
            return true;
        }
        wanted = ga_ceil_div(wanted, extent);
    }
    return false;
}

/* Scores a loop by the share of its work that is useful. A short axis leaves iterations empty, and
 * an inner one cuts out into runs, whose two ends may each waste a sector. An input that is
 * broadcast along the axis is read from one address, which saves about a quarter of the work. */
static float score(const ga_loop_shape *loop, const ga_problem *piece, int64_t inner_elements)
{
    const int64_t grid_stride = ga_grid_stride(loop, piece);
    const float filled =
        (float)ga_axis_along(piece, loop->axis).extent / (float)(grid_stride * loop->iterations);
    const float run = (float)(grid_stride * inner_elements * ga_item_bytes(piece->dtype));
    const bool reuses = ga_is_broadcast_along(piece, GA_A, loop->axis) ||
                        ga_is_broadcast_along(piece, GA_B, loop->axis);
    return filled * run / (run + 2 * GA_SECTOR_BYTES) * (reuses ? 1.25F : 1);
}

static void choose_axis(ga_loop_shape *loop, const ga_problem *piece)
{
    /* Each iteration moves on by whole sectors of out, so that all are as aligned as the first. */
    const int64_t sector = GA_SECTOR_BYTES / ga_item_bytes(piece->dtype);
    ga_loop_shape other = *loop;
    int64_t inner_elements = 1;
    float best = 0;
    for (other.axis = 0; other.axis < piece->ndim; other.axis++) {
        other.multiple = sector / ga_alignment(inner_elements, sector);
        const float its = score(&other, piece, inner_elements);
        if (its >= best)
            *loop = other, best = its;
        inner_elements *= ga_axis_along(piece, other.axis).extent;
    }
}

void ga_plan_strided(ga_step *step, bool one_by_one, const ga_tuning *tuning)
{
    const ga_problem *problem = &step->problem;
    const int instantiation = one_by_one ? GA_INSTANTIATIONS - 1 : ga_instantiation_of(problem);
    const int64_t elements = ga_instantiations[instantiation].vector_size;
    ga_launch *launch = &step->launch;
    *launch = (ga_launch){.kernel = &ga_kernels[GA_ADD_STRIDED],
                          .block = {GA_TUNED_THREADS, 1, 1},
                          .per_thread = elements,
                          .instantiation = instantiation,
                          .max_span_bytes = tuning->max_span_bytes};
    ga_problem first;
    ga_first_piece(launch, problem, &first);

    ga_loop_shape *loop = &launch->loop;
    loop->is_vectorized = !one_by_one && ga_vectors_are_aligned(problem, GA_OUT, elements) &&
                          ga_vectors_are_aligned(&first, GA_OUT, elements);
    const int64_t width = loop->is_vectorized ? elements : 1;
    loop->iterations = elements / width;
    if (!choose_strips(loop, &first, width))
        choose_axis(loop, &first);
    step->reason = loop->strip_axis
                       ? "an input is transposed, so the general kernel runs down strips of out"
                       : "short rows, gaps, broadcasting or mixed dtypes need the general kernel";
}
