/* Counts what a warp's requests cost: sectors in global memory, wavefronts in shared memory, and
 * atomics. It also keeps each site's worst request.
 *
 * The cost follows from a request's pattern, and from how far into a sector its first lane is. So
 * it is computed once for each pattern and offset, and cached. */
#include <stdlib.h>

#include "simulator/checks/banks.h"
#include "simulator/checks/internal.h"

typedef struct {
    uint64_t version; /* the version of the pattern that this cost was computed for */
    short sectors, bytes, unavoidable_bytes, spread, repeated_addresses;
    sim_bank_cost banks;
    bool is_wasteful;
    short severity; /* as in sim_rank */
    int64_t stride; /* if it is wasteful, the least distance between neighbouring lanes */
} cost;

/* The counters' data for one instruction at one site: the cached cost for each offset into a
 * sector, and the traffic so far. */
typedef struct {
    cost costs[GA_SECTOR_BYTES];
    sim_traffic traffic;
} counter_notes;

SIM_SIMD static cost count_sectors(const sim_request *request)
{
    uint32_t sector_of[PTX_WARP_SIZE];
    SIM_WHOLE_ROW (lane)
        sector_of[lane] = (uint64_t)sim_offset_of(request, lane) / GA_SECTOR_BYTES;
    int sectors = 0, addresses = 0, repeats = 0;
    for (sim_lanes rest = request->valid, together; rest; rest &= ~together) {
        together = rest & sim_lanes_equal_to(sector_of, sector_of[sim_first_lane(rest)]);
        unsigned char lanes_at[GA_SECTOR_BYTES] = {0};
        int busiest = 0;
        SIM_EACH_LANE (lane, together) {
            const int count = ++lanes_at[sim_offset_of(request, lane) & (GA_SECTOR_BYTES - 1)];
            addresses += count == 1;
            busiest = (int)ga_max(busiest, count);
        }
        sectors++;
        /* Atomics on one address take turns, and each turn visits the sector again. */
        repeats += request->instruction->opcode == PTX_ATOM ? busiest - 1 : 0;
    }
    /* A request is not wasteful if it fetches no more than the same lanes would for consecutive
     * elements. That covers lanes that all read the same few addresses. */
    const int used = addresses * request->bytes, fetched = sectors * GA_SECTOR_BYTES;
    const bool is_least =
        fetched < __builtin_popcount(request->valid) * request->bytes + GA_SECTOR_BYTES;
    const bool is_wasteful = !is_least && used < fetched / 2;
    return (cost){
        .sectors = (short)(sectors + repeats),
        .bytes = (short)used,
        .unavoidable_bytes = (short)(repeats * GA_SECTOR_BYTES + (is_least ? fetched - used : 0)),
        .spread = (short)ga_min(request->pattern.highest - request->pattern.lowest,
                                (int64_t)sectors * GA_LINE_BYTES),
        .repeated_addresses = (short)(__builtin_popcount(request->valid) - addresses),
        .is_wasteful = is_wasteful,
        .severity = (short)(sectors + (is_wasteful ? PTX_WARP_SIZE : 0)),
    };
}

static cost count_wavefronts(const sim_request *request)
{
    const sim_bank_cost banks = sim_count_wavefronts(request, false);
    return (cost){.banks = banks, .is_wasteful = banks.ways > 1, .severity = banks.ways};
}

static void count_traffic(sim_traffic *traffic, const sim_request *request, const cost *cost)
{
    if (request->space == PTX_GLOBAL) {
        traffic->requests++;
        traffic->sectors += cost->sectors;
        traffic->bytes += cost->bytes;
        traffic->unavoidable_bytes += cost->unavoidable_bytes;
        traffic->spread += cost->spread;
    } else {
        traffic->wavefronts += cost->banks.wavefronts;
    }
    if (request->instruction->opcode == PTX_ATOM) {
        traffic->atomics += __builtin_popcount(request->valid);
        traffic->waiting_atomics += cost->repeated_addresses;
    }
}

static void keep_if_worse(sim_kept_request *worst, const sim_request *request, const cost *cost)
{
    const sim_rank rank = {cost->severity, request->valid, request->warp->first_thread,
                           request->first};
    if (!sim_is_worse(rank, worst->rank))
        return;
    *worst = (sim_kept_request){.rank = rank, .bytes = request->bytes};
    SIM_EACH_LANE (lane, request->valid)
        worst->offsets[lane] = sim_offset_of(request, lane);
}

static int64_t least_stride(const sim_request *request)
{
    int64_t least = 0;
    unsigned previous = sim_first_lane(request->valid);
    SIM_EACH_LANE (lane, request->valid & (request->valid - 1)) {
        const int64_t stride =
            llabs(sim_offset_of(request, lane) - sim_offset_of(request, previous)) /
            (lane - previous);
        least = stride && (!least || stride < least) ? stride : least;
        previous = lane;
    }
    return least;
}

static void advise(const sim_request *request, const cost *cost)
{
    const unsigned lane = sim_first_lane(request->valid);
    const sim_report report = {
        .cause = request->space == PTX_GLOBAL ? SIM_UNCOALESCED : SIM_BANK_CONFLICT,
        .site = request->site,
        .violation = {.thread = request->warp->first_thread + lane,
                      .index = sim_offset_of(request, lane) >> request->element_shift,
                      .bytes = 1 << request->element_shift,
                      .stride = cost->stride,
                      .access = sim_access_in_kernel(request, lane)},
        .threads = request->valid >> lane,
        .ways = cost->banks.ways,
    };
    sim_report_advice(request->warp->block, &report);
}

static void count_request(sim_request *request)
{
    const bool is_global = request->space == PTX_GLOBAL;
    if (!request->valid || !(is_global || request->space == PTX_SHARED))
        return;
    counter_notes *notes =
        sim_allocate_once(request->warp->block, &request->notes[SIM_COUNTER_NOTES], sizeof *notes);
    if (!notes)
        return;
    cost *known = &notes->costs[request->first & (GA_SECTOR_BYTES - 1)];
    if (known->version != request->pattern.version) {
        *known = is_global ? count_sectors(request) : count_wavefronts(request);
        known->stride = known->is_wasteful ? least_stride(request) : 0;
        known->version = request->pattern.version;
    }
    count_traffic(&notes->traffic, request, known);
    keep_if_worse(&notes->traffic.worst, request, known);
    if (known->is_wasteful)
        advise(request, known);
}

static void leave_site(sim_request *request)
{
    counter_notes *notes = request->notes[SIM_COUNTER_NOTES];
    if (!notes)
        return;
    notes->traffic.site = request->site;
    if (notes->traffic.requests || notes->traffic.wavefronts)
        sim_add_traffic(request->warp->block, notes->traffic);
    *notes = (counter_notes){0};
}

const sim_observer sim_counters = {.access = count_request, .leave_site = leave_site};
