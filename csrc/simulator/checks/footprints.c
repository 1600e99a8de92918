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
    if (!bitmap)
        return;
    /* Lanes whose bytes touch or overlap are mapped together. */
    sim_range run = {0};
    SIM_EACH_LANE (lane, request->lanes) {
        const sim_range own = sim_bytes_of(request, lane, part);
        if (own.start >= run.start && own.start <= run.end) {
            run.end = ga_max(run.end, own.end);
        } else {
            map_bytes(request, bitmap, run);
            run = own;
        }
    }
    map_bytes(request, bitmap, run);
}

static void map_request(sim_request *request)
{
    if (request->space == PTX_GLOBAL || request->space == PTX_CONST)
        sim_check_used_parts(request, map_part);
}

const sim_observer sim_footprints = {.access = map_request};
