/* Chooses the extents of add_tiled's tile, and deals its vectors to a block's threads.
 *
 * A tile starts as one vector, and doubles along whichever axis saves the most traffic. A longer
 * row saves the waste at a row's ends, and an axis along which an input is broadcast saves reading
 * it again. So a + b.T gets a tile that is nearly square, such as 64 x 32. */
#include "plan/kernel_table.h"

#include <math.h>

/* These were fitted to 600 random layouts on an H200. */
enum {
    ENOUGH_THREADS = 160, /* in a block, to hide the latency of its copies */
    BAND_TILES = 8,
    MOST_ITERATIONS = 32,
};

int ga_axes_by_stride(const ga_problem *problem, int which, int dims[GA_TILE_AXES])
{
    int count = 0;
    for (int dim = 0; dim < problem->ndim; dim++) {
        const int64_t stride = ga_abs(ga_axis_along(problem, dim).stride[which]);
        if (stride == 0)
            continue;
        int place = count++;
        for (; place > 0 && stride < ga_abs(ga_axis_along(problem, dims[place - 1]).stride[which]);
             place--)
            dims[place] = dims[place - 1];
        dims[place] = dim;
    }
    return count;
}

typedef struct {
    const ga_problem *problem;
    const ga_tile *tile;
    bool transposes;
    int axes[GA_OPERANDS], dims[GA_OPERANDS][GA_TILE_AXES];
    int64_t all[GA_TILE_AXES];     /* the vectors along each whole axis */
    int64_t vectors[GA_TILE_AXES]; /* and along the tile, so far */
} search;

typedef struct {
    int64_t vectors, shared_bytes;
    float traffic; /* in bytes a vector, with the waste */
} footprint;

static footprint measure(const search *found)
{
    /* What a row's ends cost, as bytes. A write that is not of whole sectors costs the most. */
    const int64_t waste[GA_OPERANDS] = {64, 64, found->transposes ? 96 : 128};
    footprint total = {.vectors = 1};
    for (int dim = 0; dim < found->problem->ndim; dim++)
        total.vectors *= found->vectors[dim];
    for (int which = 0; which < GA_OPERANDS; which++) {
        int64_t rows = 1, row_bytes = ga_item_bytes(found->problem->operand[which].dtype);
        for (int i = 0; i < found->axes[which]; i++) {
            const int dim = found->dims[which][i];
            const ga_axis axis = ga_axis_along(found->problem, dim);
            const int64_t extent =
                ga_min(found->vectors[dim] * found->tile->axis[dim].vector, axis.extent);
            if (rows == 1 && ga_abs(axis.stride[which]) <= row_bytes + GA_VECTOR_BYTES)
                row_bytes += (extent - 1) * ga_abs(axis.stride[which]);
            else
                rows *= extent;
        }
        total.traffic += (float)(rows * (row_bytes + waste[which]));
        total.shared_bytes += which == GA_OUT ? 0 : rows * (row_bytes + GA_VECTOR_BYTES);
    }
    total.traffic /= (float)total.vectors;
    return total;
}

/* Where rows are misaligned, a thread stays in its column. */
static int first_loop_axis(const ga_tile *tile)
{
    return tile->misalignment > 0;
}

static int64_t fewest_threads(const search *found, int64_t vectors)
{
    int64_t longest = 1;
    for (int dim = first_loop_axis(found->tile); dim < found->problem->ndim; dim++)
        longest = ga_max(longest, found->vectors[dim]);
    return vectors / longest;
}

/* Multiplies the tile along its best axis by halves / 2. Gives false if no axis has room. */
static bool grow(search *found, int halves, int64_t most_vectors, int64_t shared_bytes)
{
    const footprint now = measure(found);
    int best = -1;
    int64_t best_vectors = 0;
    float best_saving = -1;
    for (int dim = 0; dim < found->problem->ndim; dim++) {
        const int64_t before = found->vectors[dim], all = found->all[dim],
                      more = before * halves / 2;
        if (before == all || more == before)
            continue;
        /* An axis that is nearly covered is taken whole. */
        const int64_t after = found->vectors[dim] = 5 * more >= 4 * all ? all : more;
        const footprint then = measure(found);
        const float saving = (now.traffic - then.traffic) * (float)after / (float)(after - before);
        if (then.vectors <= most_vectors && then.shared_bytes <= shared_bytes &&
            fewest_threads(found, then.vectors) <= GA_TUNED_THREADS && saving > best_saving + 1e-4F)
            best = dim, best_vectors = after, best_saving = saving;
        found->vectors[dim] = before;
    }
    if (best >= 0)
        found->vectors[best] = best_vectors;
    return best >= 0;
}

/* Makes the tiles along an axis about equal, in steps that keep their starts well aligned. */
static int64_t even_out(int64_t vectors, int64_t all)
{
    const int64_t each = ga_ceil_div(all, ga_ceil_div(all, vectors));
    return ga_min(vectors, ga_round_up(each, ga_max(ga_floor_pow2(vectors) / 4, 1)));
}

/* The bytes of out that neighbouring threads write side by side, if so many lie along the loop. */
static int64_t bytes_side_by_side(const search *found, int loop_axis, int64_t loop_threads)
{
    int64_t bytes =
        ga_item_bytes(found->problem->operand[GA_OUT].dtype) * found->tile->axis[0].vector;
    for (int dim = 0;
         dim < found->problem->ndim && (dim == 0 || ga_thread_stride(found->tile, dim) == 1);
         dim++) {
        const int64_t threads = dim == loop_axis ? loop_threads : found->vectors[dim];
        bytes *= threads;
        if (threads * found->tile->axis[dim].vector < ga_axis_along(found->problem, dim).extent ||
            (dim > 0 && found->tile->axis[dim].vector > 1))
            break;
    }
    return bytes;
}

/* About the instructions that a block issues. A thread takes many before its loop, so it pays to
 * have few threads, as long as they are enough to fill the SM. */
static float cost_of_loop(const search *found, int dim, int64_t threads, int64_t block,
                          int64_t iterations)
{
    float each = 4;
    for (int which = GA_A; which <= GA_B; which++)
        if (ga_axis_along(found->problem, dim).stride[which] == 0)
            each--; /* this input is read only once */
    each *= 1 + 64 / (float)bytes_side_by_side(found, dim, threads);
    return (float)ga_max(block, ENOUGH_THREADS) * (12 + each * (float)iterations);
}

static void deal_to_threads(ga_tile *tile, const search *found)
{
    const int64_t vectors = measure(found).vectors;
    int64_t loop_threads = 1;
    float least = INFINITY;
    for (int dim = first_loop_axis(tile); dim < found->problem->ndim; dim++) {
        const int64_t along = found->vectors[dim], others = vectors / along;
        for (int64_t iterations = 1; iterations <= ga_min(along, MOST_ITERATIONS); iterations++) {
            const int64_t threads = ga_ceil_div(along, iterations);
            const int64_t block = ga_round_up(threads * others, GA_WARP_THREADS);
            if (block > GA_MAX_TILE_THREADS ||
                (threads * iterations != along && along < found->all[dim]))
                continue;
            const float cost = cost_of_loop(found, dim, threads, block, iterations);
            if (cost <= least)
                tile->loop_axis = dim, loop_threads = threads, least = cost;
        }
    }
    for (int dim = 0; dim < found->problem->ndim; dim++) {
        const int64_t threads = dim == tile->loop_axis ? loop_threads : found->vectors[dim];
        tile->axis[dim].threads = (int)threads;
        tile->axis[dim].extent =
            (int)ga_round_up(found->vectors[dim], threads) * tile->axis[dim].vector;
    }
}

/* Blocks that ran along x alone would use a little of many DRAM pages of a transposed input. So
 * they first run down a band of tiles, along the axis on which that input's rows go on. */
static void choose_bands(ga_tile *tile, const search *found)
{
    const ga_problem *problem = found->problem;
    int goes_on[GA_OPERANDS] = {0};
    for (int which = 0; which < GA_OPERANDS; which++)
        for (int i = found->axes[which] - 1; i >= 0; i--)
            if (ga_tiles_along(problem, tile, found->dims[which][i]) > 1)
                goes_on[which] = found->dims[which][i];
    int bands = 0, band_axis[2];
    for (int which = GA_A; which <= GA_B; which++)
        if (found->axes[which] == problem->ndim && goes_on[which] != goes_on[GA_OUT] &&
            (bands == 0 || goes_on[which] != band_axis[0]))
            band_axis[bands++] = goes_on[which];
    for (int i = 0; i < bands; i++) {
        const int64_t tiles = ga_tiles_along(problem, tile, band_axis[i]);
        tile->axis[band_axis[i]].band = (int)ga_ceil_div(tiles, ga_ceil_div(tiles, BAND_TILES));
    }
}

void ga_choose_tile(ga_tile *tile, const ga_problem *problem, int64_t most_vectors,
                    int64_t shared_bytes)
{
    search found = {problem, tile,
                    .transposes =
                        ga_is_transposed(problem, GA_A) || ga_is_transposed(problem, GA_B)};
    for (int which = 0; which < GA_OPERANDS; which++)
        found.axes[which] = ga_axes_by_stride(problem, which, found.dims[which]);
    for (int dim = 0; dim < problem->ndim; dim++) {
        found.all[dim] = ga_ceil_div(ga_tiled_extent(problem, tile, dim), tile->axis[dim].vector);
        found.vectors[dim] = 1;
    }
    while (grow(&found, 4, most_vectors, shared_bytes))
        continue;
    grow(&found, 3, most_vectors, shared_bytes);
    for (int dim = 0; dim < problem->ndim; dim++)
        found.vectors[dim] = even_out(found.vectors[dim], found.all[dim]);
    deal_to_threads(tile, &found);
    choose_bands(tile, &found);
}
