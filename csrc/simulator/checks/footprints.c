/* Maps the bytes of global and constant memory that a launch reads, writes and uses atomically. A
 * program's checks compare those with what the host and other streams use. */
#include "simulator/checks/internal.h"

const sim_footprint *sim_footprint_of(const sim_allocation *allocation)
{
    const sim_footprint *footprint = allocation->notes[SIM_FOOTPRINT_NOTES];
    return footprint && footprint->first_from_end ? footprint : NULL;
}

static void raise_to(_Atomic int64_t *value, int64_t least)
{
    for (int64_t old = *value; old < least && !atomic_compare_exchange_weak(value, &old, least);)
        continue;
}

static void map_bytes(const sim_request *request, _Atomic uint64_t *bitmap, sim_range bytes)
{
    const sim_allocation *allocation = request->place.allocation;
    sim_footprint *footprint = allocation->notes[SIM_FOOTPRINT_NOTES];
    for (int64_t start = bytes.start, end; start < bytes.end; start = end) {
        const int64_t word = start / 64;
        end = ga_min(64 * (word + 1), bytes.end);
        const uint64_t bits = UINT64_MAX >> (64 - (end - start)) << start % 64;
        if (!(bits & ~atomic_load_explicit(&bitmap[word], memory_order_relaxed)))
            continue;
        bitmap[word] |= bits;
        raise_to(&footprint->first_from_end, sim_footprint_words(allocation) - word);
        raise_to(&footprint->last, word);
    }
}

/* The contiguous ranges of bytes that a pattern's lanes use, as offsets from the first lane's
 * address. They are cached, since they are the same for every request that is in bounds. */
typedef struct {
    uint64_t version; /* the version of the pattern that they were found for */
    int count;
    sim_range runs[PTX_WARP_SIZE];
} known_runs;

static void find_runs(const sim_request *request, sim_range part, known_runs *found)
{
    found->count = 0;
    sim_range *run = NULL;
    SIM_EACH_LANE (lane, request->lanes) {
        const sim_range bytes = sim_bytes_of(request, lane, part);
        if (bytes.start >= bytes.end)
            continue;
        const sim_range own = {bytes.start - request->first, bytes.end - request->first};
        if (run && own.start >= run->start && own.start <= run->end)
            run->end = ga_max(run->end, own.end);
        else
            *(run = &found->runs[found->count++]) = own;
    }
}

static void map_part(sim_request *request, sim_range part)
{
    sim_block *block = request->warp->block;
    sim_allocation *allocation = request->place.allocation;
    sim_footprint *footprint =
        sim_allocate_once(block, &allocation->notes[SIM_FOOTPRINT_NOTES], sizeof *footprint);
    const int which = ptx_is_atomic(request->instruction) ? SIM_ATOMIC_BYTES
                      : request->site.is_write            ? SIM_WRITTEN_BYTES
                                                          : SIM_READ_BYTES;
    const size_t bytes = sim_footprint_words(allocation) * sizeof(uint64_t);
    void *bitmap = footprint ? sim_allocate_once(block, &footprint->bitmaps[which], bytes) : NULL;
    known_runs *known =
        sim_allocate_once(block, &request->notes[SIM_FOOTPRINT_NOTES], sizeof *known);
    if (!bitmap || !known)
        return;
    /* A request with a lane out of bounds gets a new version, so it never uses the cached runs. */
    if (known->version != request->pattern.version || request->instruction->unused_values) {
        find_runs(request, part, known);
        known->version = request->pattern.version;
    }
    for (const sim_range *run = known->runs; run < known->runs + known->count; run++)
        map_bytes(request, bitmap,
                  (sim_range){request->first + run->start, request->first + run->end});
}

static void map_request(sim_request *request)
{
    if (request->space == PTX_GLOBAL || request->space == PTX_CONST)
        sim_check_used_parts(request, map_part);
}

const sim_observer sim_footprints = {.access = map_request};
