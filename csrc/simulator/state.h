/* The state of a running launch, and what the simulator's files offer each other. */
#pragma once

#include "simulator/addresses.h"
#include "simulator/simulator.h"

enum { SIM_WARP_SIZE = 32 };

/* A bit for each lane of a warp. */
typedef uint32_t sim_lanes;

#define SIM_EACH_LANE(lane, lanes)                                                                 \
    for (sim_lanes rest_ = (lanes), lane; rest_ && ((lane) = __builtin_ctz(rest_), true);          \
         rest_ &= rest_ - 1)

static inline unsigned sim_first_lane(sim_lanes lanes)
{
    return __builtin_ctz(lanes);
}

/* A warp's registers and local memory at one depth of calls. A lane uses only its own part, so
 * lanes that are in different functions can share a frame. */
typedef struct {
    uint64_t (*registers)[SIM_WARP_SIZE];
    unsigned char *local;
    uint64_t local_bytes;         /* of one lane */
    uint32_t call[SIM_WARP_SIZE]; /* the instruction to return to */
    uint32_t function[SIM_WARP_SIZE];
} sim_frame;

typedef struct {
    sim_thread first_thread;
    sim_lanes live, at_barrier, at_warp_barrier, yielded;
    /* Each lane's next instruction, or the one where it waits. */
    uint32_t pc[SIM_WARP_SIZE], depth[SIM_WARP_SIZE];

    /* The lanes that are running together. Their entries in `pc` are stale until they stop. */
    sim_lanes active;
    uint32_t active_pc, active_depth;

    sim_frame *frames;
    uint32_t frame_count;
    uint64_t special[PTX_NTID][SIM_WARP_SIZE];
    uint32_t polls;

    /* The clock at the last __syncwarp of the whole warp, and of each pair of lanes. */
    uint32_t synced, pair_synced[SIM_WARP_SIZE][SIM_WARP_SIZE];
    bool has_pairs;
} sim_warp;

typedef enum { SIM_READ, SIM_WRITE, SIM_ATOMIC } sim_access;

/* Who touched a piece of memory, when and where. All zeros stands for nobody. */
typedef struct {
    uint64_t thread_after : 27; /* 1 + the thread */
    uint64_t clock : 21;
    uint64_t line : 15;
    uint64_t is_speculative : 1;
} sim_stamp;

/* The last write, two reads and two atomics. */
enum { SIM_STAMPS = 5 };

typedef struct {
    ptx_space space;
    unsigned char *data; /* NULL for a local variable, which is in a frame */
    uint64_t size;
    sim_array *array; /* NULL for a variable */

    /* Shadow memory: stamps for every 2^stamp_shift bytes. Each array is made when first needed. */
    sim_stamp *stamps[SIM_STAMPS];
    int stamp_shift;
    bool has_untracked_reads;
    sim_set block_writers; /* pairs of an element and a thread of this block that wrote it */
} sim_allocation;

typedef struct {
    const sim_launch *launch;
    const ptx_module *module;
    sim_results *results;
    sim_status status;
    sim_allocation *allocations;
    uint32_t allocation_count;
    sim_map finding_at, traffic_at; /* from a site, to 1 + the index in the results */
    size_t spare_words;             /* for all of the sets */
    int64_t printfs;

    /* A device function's frame fits any of them. */
    uint32_t frame_registers;
    uint64_t frame_local_bytes, stack_bytes;

    /* Steps measure work, and stand in for time. */
    uint64_t steps, next_check, block_deadline;

    /* The block that is running. */
    uint32_t block, block_count, block_threads, warp_count;
    sim_thread first_thread;
    sim_warp *warps;
    uint64_t special[PTX_SPECIAL_REGISTERS];
    uint32_t clock, barrier_clock; /* see races.c */
    bool has_fenced, has_acquired;
    uint32_t *release_clocks; /* of each block */
} sim_state;

/* The first reason to stop is the one that counts. */
static inline void sim_stop(sim_state *sim, sim_status status)
{
    if (sim->status == SIM_FINISHED)
        sim->status = status;
}

static inline void sim_refuse(sim_state *sim, ptx_text unsupported, int line)
{
    sim->results->unsupported = unsupported;
    sim->results->unsupported_line = line;
    sim_stop(sim, SIM_UNSUPPORTED);
}

static inline void *sim_checked(sim_state *sim, void *allocated)
{
    if (!allocated)
        sim_stop(sim, SIM_NO_MEMORY);
    return allocated;
}

/* An operand, ready to be read for any lane. */
typedef struct {
    const uint64_t *values;
    uint64_t offset;
} sim_source;

static inline sim_source sim_source_of(const sim_state *sim, const sim_warp *warp, uint32_t depth,
                                       const ptx_operand *operand)
{
    static const uint64_t zeros[SIM_WARP_SIZE];
    const uint32_t index = operand->index;
    const uint64_t offset = operand->offset;
    if (operand->kind == PTX_REGISTER)
        return (sim_source){warp->frames[depth].registers[index], offset};
    if (operand->kind == PTX_SPECIAL)
        return index < PTX_NTID ? (sim_source){warp->special[index], offset}
                                : (sim_source){zeros, sim->special[index] + offset};
    if (operand->kind == PTX_VARIABLE && sim->allocations[index].space == PTX_LOCAL)
        return (sim_source){zeros, offset + ((uint64_t)depth << SIM_DEPTH_SHIFT)};
    return (sim_source){zeros, offset};
}

static inline uint64_t sim_read(sim_source source, unsigned lane)
{
    return source.values[lane] + source.offset;
}

/* These two are for the active lanes. */
static inline sim_source sim_nth_source(const sim_state *sim, const sim_warp *warp,
                                        const ptx_instruction *instruction, int n)
{
    return sim_source_of(sim, warp, warp->active_depth, &instruction->sources[n]);
}

static inline uint64_t *sim_nth_destination(const sim_warp *warp,
                                            const ptx_instruction *instruction, int n)
{
    return warp->frames[warp->active_depth].registers[instruction->destinations[n]];
}

/* Takes lanes out of those that are running. They will go on from `pc`. */
static inline void sim_send(sim_warp *warp, sim_lanes lanes, uint32_t pc)
{
    SIM_EACH_LANE (lane, lanes)
        warp->pc[lane] = pc;
    warp->active &= ~lanes;
}

static inline sim_lanes sim_runnable(const sim_warp *warp)
{
    return warp->live & ~(warp->at_barrier | warp->at_warp_barrier);
}

/* warp.c: runs a warp until each of its lanes has ended, waits or has yielded. */
void sim_run_warp(sim_state *sim, sim_warp *warp);

/* registers.c: the instructions that touch nothing else. */
void sim_compute(sim_state *sim, sim_warp *warp, const ptx_instruction *instruction,
                 sim_lanes lanes);

/* calls.c */
bool sim_add_frame(sim_state *sim, sim_warp *warp, uint32_t registers, uint64_t local_bytes);
void sim_call(sim_state *sim, sim_warp *warp, const ptx_instruction *call, sim_lanes lanes);
void sim_return(sim_state *sim, sim_warp *warp, sim_lanes lanes);

/* barriers.c */
void sim_exit(sim_state *sim, sim_warp *warp, sim_lanes lanes);
void sim_arrive(sim_state *sim, sim_warp *warp, const ptx_instruction *instruction,
                sim_lanes lanes);
void sim_release_block(sim_state *sim); /* when every live thread waits */

/* loads.c */
typedef struct {
    int allocation; /* or SIM_NONE, and then the offset is the address */
    int64_t offset;
    unsigned char *data; /* of the whole allocation */
    int64_t size;
    int64_t lane_stride; /* to the next lane's own copy of a local variable */
} sim_place;

/* One instruction's access to one allocation, by some of a warp's lanes. */
typedef struct {
    const ptx_instruction *instruction;
    sim_site site;
    sim_access access;
    int value_bytes, bytes; /* of one value, and of a lane's whole vector */
    sim_lanes lanes;
    sim_place place; /* the first lane's */
    ptx_space space;
    int element_shift; /* 2 to this power is an element's size */
    int64_t *offsets;  /* each lane's */
} sim_request;

sim_place sim_locate(const sim_state *sim, const sim_warp *warp, unsigned lane, uint64_t address);
void sim_access_memory(sim_state *sim, sim_warp *warp, const ptx_instruction *instruction,
                       sim_lanes lanes);

/* races.c */
void sim_check_races(sim_state *sim, const sim_warp *warp, const sim_request *request);
uint32_t sim_tick(sim_state *sim);
void sim_synchronize(sim_state *sim, bool is_write); /* after an access that may be to a flag */

/* coalescing.c: counts one request's sectors or bank conflicts. */
void sim_count_request(sim_state *sim, const sim_warp *warp, const sim_request *request,
                       sim_lanes lanes);

/* printf.c. Each takes the addresses that the kernel passed. */
int sim_printf(sim_state *sim, const sim_warp *warp, unsigned lane, int line, uint64_t format,
               uint64_t arguments);
void sim_fail_assert(sim_state *sim, const sim_warp *warp, unsigned lane, int line,
                     uint64_t condition);

/* findings.c. Each gives NULL if there is no memory. */
int sim_line(const sim_state *sim, const sim_warp *warp, unsigned lane,
             const ptx_instruction *instruction);
sim_finding *sim_report(sim_state *sim, sim_cause cause, sim_site site, sim_offence offence);
sim_finding *sim_report_lanes(sim_state *sim, sim_cause cause, sim_site site, const sim_warp *warp,
                              sim_lanes lanes, sim_offence first);
void sim_report_elements(sim_state *sim, sim_finding *finding, int64_t first, int64_t last);
sim_traffic *sim_traffic_at(sim_state *sim, sim_site site);

static inline sim_site sim_on_line(int line)
{
    return (sim_site){.line = line, .allocation = SIM_NONE};
}
