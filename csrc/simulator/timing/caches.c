/* A small model of the L1 and L2 caches.
 *
 * On a GPU, thousands of warps take turns at the caches. Here they run one after another, so a
 * cache of the real size would keep a warp's lines for far too long. Instead, each warp has an
 * equal share of each cache. A line is gone once the warp that last used it has fetched more lines
 * than its share since. A line that another warp used last is a hit, since a GPU runs the two at
 * about the same time. Only warps of one block share lines of the L1 cache. */
#include "simulator/timing/internal.h"

enum {
    LINE_SECTORS = GA_LINE_BYTES / GA_SECTOR_BYTES,
    BURST_BYTES = 64, /* the least that DRAM reads or writes: half of a line */
    LINE_BURSTS = GA_LINE_BYTES / BURST_BYTES,
    LINES_IN_A_WAVEFRONT = 4, /* the lines that the L1 cache can look up at once */
    LINE_FUEL = 100,          /* the simulator's own work for each line of a request */
};

typedef struct sim_line {
    const sim_warp *user; /* the warp that used it last, with that warp's block */
    uint32_t block;
    uint32_t fetched[SIM_CACHES]; /* that warp's counts of lines at the time */
    uint32_t wave;                /* the wave of blocks that last read it from DRAM */
    double arrival;               /* when its latest sectors reach the L1 cache */
    uint8_t sectors;              /* a bit for each of its sectors that is in the L1 cache */
    /* For each half in the L2 cache: whether it was read from DRAM, and the bytes written to it. */
    bool is_read[LINE_BURSTS];
    uint8_t written[LINE_BURSTS];
} line;

/* The part of a request that is in one line. */
typedef struct {
    uint64_t number;
    unsigned sectors;
    int bytes[LINE_BURSTS];
} part;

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
        parts[i].bytes[address / BURST_BYTES % LINE_BURSTS] += request->bytes;
    }
    return count;
}

/* Returns a line's record, without what the caches have lost since its last use. */
static line *find_line(sim_visit visit, uint64_t number)
{
    const sim_warp *warp = visit.request->warp;
    sim_timer *timer = sim_timer_of(warp->block);
    const uint64_t known = sim_map_get(&timer->line_at, number);
    if (!known) {
        line *added = SIM_APPEND(timer->lines, timer->line_count);
        const bool is_added = added && sim_map_put(&timer->line_at, number, timer->line_count);
        return sim_checked(warp->block, is_added ? added : NULL);
    }
    line *found = &timer->lines[known - 1];
    if (found->block != warp->block->number) {
        found->sectors = 0;
    } else if (found->user == warp && found->arrival <= visit.time) {
        /* Lines compete only within a set, so some last longer than others. */
        const double luck = 0.5 + (double)(number * UINT64_C(0x9e3779b97f4a7c15) >> 56) / 256;
        const double *shares = timer->gpu.cache_lines;
        if (visit.fetched[SIM_L1] - found->fetched[SIM_L1] > luck * shares[SIM_L1])
            found->sectors = 0;
        if (visit.fetched[SIM_L2] - found->fetched[SIM_L2] > luck * shares[SIM_L2])
            *found = (line){.sectors = found->sectors};
    }
    return found;
}

/* Returns the bursts of DRAM that one half of a line costs. A half that is only partly written has
 * to be read too, so that the whole of it can be written back. */
static int count_bursts(const line *line, int half)
{
    const int written = line->written[half];
    return (line->is_read[half] || (written && written < BURST_BYTES)) + (written > 0);
}

/* Brings these sectors of a line into the L2 cache, or writes them there. Returns the latency. */
static double visit_l2(sim_visit visit, line *line, part part, sim_work *work)
{
    const sim_block *block = visit.request->warp->block;
    const sim_gpu *gpu = &sim_timer_of(block)->gpu;
    const uint32_t wave = 1 + block->number / gpu->resident_blocks;
    const ptx_opcode opcode = visit.request->instruction->opcode;
    visit.fetched[SIM_L2] += !count_bursts(line, 0) && !count_bursts(line, 1);
    for (int half = 0; half < LINE_BURSTS; half++) {
        if (!(part.sectors >> 2 * half & 3))
            continue;
        const int before = count_bursts(line, half);
        if (opcode != PTX_ST && !line->is_read[half] && line->written[half] < BURST_BYTES) {
            line->is_read[half] = true;
            line->wave = wave;
        }
        if (opcode != PTX_LD)
            line->written[half] = ga_min(line->written[half] + part.bytes[half], BURST_BYTES);
        work->dram_bytes += BURST_BYTES * (count_bursts(line, half) - before);
    }
    /* A write takes the L2 cache twice as long as a read. */
    work->transfers +=
        (opcode == PTX_LD ? 1 : 2) * ga_ceil_div(__builtin_popcount(part.sectors), 2);
    /* The blocks of one wave run together, so all of them wait for the same read of DRAM. */
    return line->wave == wave ? gpu->dram_clocks : SIM_L2_CLOCKS;
}

sim_cost sim_visit_caches(sim_visit visit, sim_work *work)
{
    const sim_request *request = visit.request;
    const bool is_write = request->site.is_write;
    const bool skips_l1 = !ptx_is_plain(request->instruction);
    part parts[PTX_WARP_SIZE];
    const int count = split_into_lines(request, parts);
    sim_use_fuel(request->warp->block, (uint64_t)LINE_FUEL * count);
    double arrival = visit.time + SIM_L1_CLOCKS, sent = 0;
    for (part *each = parts; each < parts + count; each++) {
        line *line = find_line(visit, each->number);
        if (!line)
            break;
        if (is_write) /* The L1 cache passes every write on: its address, and then each sector. */
            sent += 1 + __builtin_popcount(each->sectors);
        else if (!skips_l1)
            each->sectors &= ~line->sectors;
        if (each->sectors) {
            const double latency = visit_l2(visit, line, *each, work);
            if (request->instruction->opcode != PTX_ST)
                line->arrival = visit.time + latency;
            visit.fetched[SIM_L1] += !line->sectors;
            line->sectors |= each->sectors;
        }
        arrival = sim_later(arrival, line->arrival);
        line->user = request->warp;
        line->block = request->warp->block->number;
        memcpy(line->fetched, visit.fetched, sizeof line->fetched);
    }
    const double lookups = (double)ga_ceil_div(count, LINES_IN_A_WAVEFRONT);
    return (sim_cost){.clocks = arrival - visit.time, .wavefronts = sim_later(lookups, sent)};
}
