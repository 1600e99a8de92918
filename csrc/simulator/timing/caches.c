/* A small model of the L1 and L2 caches.
 *
 * On a GPU, thousands of warps compete for the caches. Here only one block runs at a time, so a
 * cache of the real size would keep a warp's lines for far too long. Instead, each warp has an
 * equal share of each cache, and counts the lines that it uses. A line is evicted once that count
 * has risen by more than the share since the line's last use.
 *
 * Blocks on one SM are far apart in the grid, so they share no lines of the L1 cache. A small
 * array, such as a table, is the exception: it stays there for all warps. */
#include <math.h>

#include "simulator/timing/internal.h"

enum {
    LINE_SECTORS = GA_LINE_BYTES / GA_SECTOR_BYTES,
    HALF_BYTES = GA_LINE_BYTES / 2, /* the least that DRAM reads or writes */
    LINES_IN_A_WAVEFRONT = 4,       /* the lines that the L1 cache can look up at once */
    SMALL_ARRAY_BYTES = 1 << 17,    /* half of an L1 cache. No array this small is evicted. */
    MOST_JOINED_LINES = 16,         /* a store to more lines than this is not joined to another */
    JOINING_CLOCKS = 32,            /* two stores are joined only if they are closer than this */
    LINE_FUEL = 100,                /* the simulator's own work for each line of a request */
};

typedef struct sim_line {
    /* The block that used the line last, and its warp's counts of lines at that time. */
    uint32_t block;
    int32_t lines_used[SIM_CACHES];

    /* In the L1 cache: a bit for each sector that is there, and when each half arrives. */
    uint8_t sectors;
    double arrivals[2];
    const sim_warp *storer; /* the warp whose store another could still join, and its time */
    double stored_at;

    /* In the L2 cache, for each half: whether it was read from DRAM, and the bytes written. */
    bool is_read[2];
    uint8_t written[2];
    /* The wave of blocks that last read the line from DRAM, and the clocks from that wave's start
     * until it arrived. A wave's blocks run together, so all of them wait for that one read. */
    uint32_t wave;
    double delay;
} line;

/* The part of a request that is in one line. */
typedef struct {
    uint64_t number;
    unsigned sectors;
    int bytes[2]; /* in each half */
} part;

static bool is_in_half(unsigned sectors, int half)
{
    return sectors >> 2 * half & 3;
}

/* Returns a number between 0 and 1 that looks random, but is always the same for one line. It
 * comes from the line's place in its array, so that it does not depend on the array's address. */
static float random_fraction(const sim_request *request, uint64_t number)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    const uint32_t array =
        request->site.allocation - request->warp->block->machine->ptx->variable_count;
    uint64_t mixed =
        (number - request->place.start / GA_LINE_BYTES + ((uint64_t)array << 32)) * golden_ratio;
    mixed = (mixed ^ mixed >> 32) * golden_ratio;
    return ((float)(mixed >> 56) + 0.5F) / 256;
}

static int split_into_lines(const sim_request *request, part *parts)
{
    int count = 0;
    SIM_EACH_LANE (lane, request->valid) {
        const uint64_t address = sim_address_of(request, lane), number = address / GA_LINE_BYTES;
        int i = count - 1;
        while (i >= 0 && parts[i].number != number)
            i--;
        if (i < 0)
            parts[i = count++] = (part){.number = number};
        parts[i].sectors |= 1U << address / GA_SECTOR_BYTES % LINE_SECTORS;
        parts[i].bytes[address / HALF_BYTES % 2] += request->bytes;
    }
    return count;
}

/* Returns a line's record, after evicting it from each cache that would no longer hold it. */
static line *find_line(sim_visit visit, uint64_t number)
{
    sim_block *block = visit.request->warp->block;
    sim_timer *timer = sim_timer_of(block);
    const uint64_t known = sim_map_get(&timer->line_at, number);
    if (!known) {
        line *added = SIM_APPEND(timer->lines, timer->line_count);
        const bool is_added = added && sim_map_put(&timer->line_at, number, timer->line_count);
        return sim_checked(block, is_added ? added : NULL);
    }
    line *found = &timer->lines[known - 1];
    if (visit.request->place.size <= SMALL_ARRAY_BYTES)
        return found;
    if (found->block != block->number) {
        found->sectors = 0;
    } else if (sim_later(found->arrivals[0], found->arrivals[1]) <= visit.time) {
        /* Lines compete only within a set of the cache, so some last longer than others. */
        const double life = 0.75 + random_fraction(visit.request, number) / 2;
        const double *shares = timer->gpu.cache_lines;
        if (visit.lines_used[SIM_L1] - found->lines_used[SIM_L1] > life * shares[SIM_L1])
            found->sectors = 0;
        if (visit.lines_used[SIM_L2] - found->lines_used[SIM_L2] > life * shares[SIM_L2])
            *found = (line){.sectors = found->sectors};
    }
    return found;
}

/* Returns the bytes that a line costs DRAM to read, and later to write back. A half that is only
 * partly written has to be read too. One half alone costs more than its bytes, since DRAM reaches
 * its full bandwidth only on contiguous data. */
static int count_dram_bytes(const line *line)
{
    static const int cost_of_halves[] = {0, HALF_BYTES * 3 / 2, GA_LINE_BYTES};
    int read = 0, written = 0;
    for (int half = 0; half < 2; half++) {
        read += line->is_read[half] || line->written[half] % HALF_BYTES;
        written += line->written[half] > 0;
    }
    return cost_of_halves[read] + cost_of_halves[written];
}

/* Returns the time at which a line would reach the SM, if this request fetched it from DRAM. The
 * latency varies from line to line around its mean, so a wait for many is longer than for one. */
static double time_from_dram(sim_visit visit, uint64_t number)
{
    const double mean = sim_timer_of(visit.request->warp->block)->gpu.dram_clocks;
    return visit.time + mean * (0.72 - 0.28 * logf(random_fraction(visit.request, number)));
}

/* Reads a part from the L2 cache, or writes it there. Returns the time of the reply at the SM. */
static double visit_l2(sim_visit visit, line *line, part part)
{
    const sim_block *block = visit.request->warp->block;
    const sim_gpu *gpu = &sim_timer_of(block)->gpu;
    const uint32_t wave = block->number / gpu->resident_blocks;
    const ptx_opcode opcode = visit.request->instruction->opcode;
    const double from_dram = time_from_dram(visit, part.number);
    visit.work->dram_bytes -= count_dram_bytes(line);
    for (int half = 0; half < 2; half++) {
        if (!is_in_half(part.sectors, half))
            continue;
        if (opcode != PTX_ST && !line->is_read[half] && line->written[half] < HALF_BYTES) {
            line->is_read[half] = true;
            line->wave = wave;
            line->delay = from_dram - visit.block_start;
        }
        if (opcode != PTX_LD)
            line->written[half] = ga_min(line->written[half] + part.bytes[half], HALF_BYTES);
    }
    visit.work->dram_bytes += count_dram_bytes(line);
    visit.lines_used[SIM_L2]++;
    const double in_l2 = line->wave == wave ? visit.block_start + line->delay : 0;
    return sim_later(visit.time + SIM_L2_CLOCKS, sim_earlier(in_l2, from_dram));
}

/* Returns true if a store can go to the L2 cache together with the last one to its line. The L1
 * cache joins two warps' stores if they come at the same moment, and have few enough lines. */
static bool joins_last_store(sim_visit visit, line *line, int lines)
{
    const sim_warp *warp = visit.request->warp;
    const bool joins = line->storer && line->storer != warp && lines <= MOST_JOINED_LINES &&
                       fabs(visit.time - line->stored_at) < JOINING_CLOCKS;
    line->storer = joins ? NULL : warp;
    line->stored_at = visit.time;
    return joins;
}

/* Counts the transfers of some sectors of one line. A write takes the L2 cache twice as long as a
 * read. A transfer also passes through the L1 cache, where it takes half a wavefront. */
static void count_transfers(sim_visit visit, int sectors)
{
    const int transfers = (visit.request->site.is_write ? 2 : 1) * ((sectors + 1) / 2);
    visit.work->transfers += transfers;
    visit.work->wavefronts += transfers / 2.0;
}

/* Takes one part of a request through the caches. `lines` is the number of lines in the whole
 * request. Returns the time at which the part's last sector is in the L1 cache. */
static double visit_line(sim_visit visit, line *line, part part, int lines)
{
    const sim_request *request = visit.request;
    const bool is_store = request->instruction->opcode == PTX_ST;
    const unsigned wanted = part.sectors, missing = wanted & ~(unsigned)line->sectors;
    /* The L1 cache passes on every write, and every volatile or atomic read. */
    if (!request->site.is_write && ptx_is_plain(request->instruction))
        part.sectors = missing;
    if (part.sectors) {
        const double answer = visit_l2(visit, line, part);
        for (int half = 0; half < 2; half++)
            if (!is_store && is_in_half(part.sectors, half))
                line->arrivals[half] = answer;
        if (!is_store || !joins_last_store(visit, line, lines) || missing)
            count_transfers(visit, __builtin_popcount(part.sectors));
        visit.lines_used[SIM_L1] += !line->sectors;
        line->sectors |= part.sectors;
        request->warp->gives_way |= !request->site.is_write;
    }
    line->block = request->warp->block->number;
    memcpy(line->lines_used, visit.lines_used, sizeof line->lines_used);

    const double arrival = sim_later(is_in_half(wanted, 0) ? line->arrivals[0] : 0,
                                     is_in_half(wanted, 1) ? line->arrivals[1] : 0);
    /* If another warp is still fetching the line, this one waits no longer than its own fetch would
     * take, since on a GPU it might have asked first. */
    return arrival > visit.time ? sim_earlier(arrival, time_from_dram(visit, part.number))
                                : arrival;
}

sim_cost sim_visit_caches(sim_visit visit)
{
    part parts[PTX_WARP_SIZE];
    const int count = split_into_lines(visit.request, parts);
    sim_use_fuel(visit.request->warp->block, (uint64_t)LINE_FUEL * count);
    double end = visit.time + SIM_L1_CLOCKS, late_lines = 0;
    for (int i = 0; i < count; i++) {
        line *line = find_line(visit, parts[i].number);
        const double arrival = line ? visit_line(visit, line, parts[i], count) : 0;
        end = sim_later(end, arrival);
        late_lines += arrival > visit.time;
    }
    /* Lines that are still on their way come at different times, so fewer share a wavefront. */
    const double lookups = (double)ga_ceil_div(count, LINES_IN_A_WAVEFRONT);
    return (sim_cost){.clocks = end - visit.time, .wavefronts = sim_later(lookups, late_lines / 2)};
}

sim_cost sim_visit_local(sim_visit visit, int addresses)
{
    const sim_block *block = visit.request->warp->block;
    const sim_gpu *gpu = &sim_timer_of(block)->gpu;
    /* The lanes' copies of one word lie side by side, and fill one line. */
    const double lines = (double)block->machine->launch->kernel->local_bytes / sizeof(uint32_t);
    const int halves = (int)ga_max(addresses, 2);
    sim_cost cost = {.clocks = SIM_L1_CLOCKS, .wavefronts = addresses};
    if (lines >= gpu->cache_lines[SIM_L1]) {
        count_transfers(visit, 2 * halves);
        cost.clocks = SIM_L2_CLOCKS;
    }
    if (lines >= gpu->cache_lines[SIM_L2])
        visit.work->dram_bytes += halves * HALF_BYTES;
    return cost;
}
