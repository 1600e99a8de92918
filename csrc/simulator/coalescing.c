/* What a warp's request costs: sectors in global memory, and bank conflicts in shared memory. */
#include "core/integers.h"
#include "simulator/state.h"

enum { BANKS = 32, BANK_BYTES = 4 };

/* Sorts the lanes' offsets, leaves out the repeats, and gives their count. Insertion suits this,
 * since neighbouring lanes are usually in order already. */
static int distinct_offsets(sim_lanes lanes, const sim_request *request, int64_t *offsets)
{
    int count = 0;
    SIM_EACH_LANE (lane, lanes) {
        const int64_t offset = request->offsets[lane];
        int at = count;
        while (at && offsets[at - 1] > offset)
            at--;
        if (at && offsets[at - 1] == offset)
            continue;
        for (int i = count++; i > at; i--)
            offsets[i] = offsets[i - 1];
        offsets[at] = offset;
    }
    return count;
}

/* Atomics on one address take turns, so a sector is visited again for each further lane on its
 * busiest address. */
static int64_t repeated_sectors(const sim_request *request, sim_lanes lanes, const int64_t *offsets,
                                int count)
{
    int64_t repeats = 0, busiest = 0;
    for (int i = 0; i < count; i++) {
        int64_t here = 0;
        SIM_EACH_LANE (lane, lanes)
            here += request->offsets[lane] == offsets[i];
        busiest = ga_max(busiest, here);
        if (i + 1 == count || offsets[i + 1] / GA_SECTOR_BYTES != offsets[i] / GA_SECTOR_BYTES) {
            repeats += busiest - 1;
            busiest = 0;
        }
    }
    return repeats;
}

/* Says whether the request wasted more than half of what it fetched. */
static bool count_sectors(sim_state *sim, const sim_request *request, sim_lanes lanes)
{
    int64_t offsets[SIM_WARP_SIZE], sectors = 0;
    const int count = distinct_offsets(lanes, request, offsets), used = count * request->bytes;
    for (int i = 0; i < count; i++)
        sectors += i == 0 || offsets[i] / GA_SECTOR_BYTES != offsets[i - 1] / GA_SECTOR_BYTES;
    sim_traffic *traffic = sim_traffic_at(sim, request->site);
    if (!traffic)
        return false;
    const bool has_turns =
        request->instruction->opcode == PTX_ATOM && count < __builtin_popcount(lanes);
    const int64_t repeats = has_turns ? repeated_sectors(request, lanes, offsets, count) : 0;
    traffic->requests++;
    traffic->sectors += sectors + repeats;
    traffic->bytes += used;
    /* Lanes that share a few addresses fetch no more than neighbours in a row would. */
    const bool is_least =
        sectors <=
        ga_ceil_div((int64_t)__builtin_popcount(lanes) * request->bytes, GA_SECTOR_BYTES);
    traffic->unavoidable_bytes +=
        repeats * GA_SECTOR_BYTES + (is_least ? sectors * GA_SECTOR_BYTES - used : 0);
    return !is_least && used < sectors * GA_SECTOR_BYTES / 2;
}

/* The most words that one bank must serve in turn. The banks serve 128 bytes at once, so accesses
 * of 8 bytes go half a warp at a time, and those of 16 bytes a quarter. */
static int conflict_ways(const sim_request *request, sim_lanes lanes)
{
    const int lanes_at_once = BANKS * BANK_BYTES / (int)ga_max(request->bytes, BANK_BYTES);
    const uint64_t first_lanes = ((uint64_t)1 << lanes_at_once) - 1;
    int worst = 1;
    for (int start = 0; start < SIM_WARP_SIZE; start += lanes_at_once) {
        int64_t offsets[SIM_WARP_SIZE];
        int words[BANKS] = {0};
        const int count = distinct_offsets(lanes & first_lanes << start, request, offsets);
        for (int i = 0; i < count; i++) {
            const int64_t word = offsets[i] / BANK_BYTES;
            if (i == 0 || word != offsets[i - 1] / BANK_BYTES)
                worst = (int)ga_max(worst, ++words[word % BANKS]);
        }
    }
    return worst;
}

void sim_count_request(sim_state *sim, const sim_warp *warp, const sim_request *request,
                       sim_lanes lanes)
{
    if (!lanes)
        return;
    const sim_offence first = {.index = request->offsets[sim_first_lane(lanes)] >>
                                        request->element_shift};
    if (request->space == PTX_GLOBAL) {
        if (count_sectors(sim, request, lanes))
            sim_report_lanes(sim, SIM_UNCOALESCED, request->site, warp, lanes, first);
        return;
    }
    const int ways = conflict_ways(request, lanes);
    sim_finding *conflict =
        ways > 1 ? sim_report_lanes(sim, SIM_BANK_CONFLICT, request->site, warp, lanes, first)
                 : NULL;
    if (conflict && ways > conflict->ways)
        conflict->ways = ways;
}
