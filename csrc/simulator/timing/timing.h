/* Runs a sample of a launch's blocks, and counts the work that a GPU would do for them.
 *
 * No check is on, and no result is kept. gpuadd/_estimates turns the work into a time. The clocks
 * and rates in this folder are an H100's. */
#pragma once

#include "simulator/machine/observer.h"

/* The properties of the GPU, and of the launch's occupancy, that the counts depend on. */
typedef struct {
    /* Each warp's share of the lines of the L1 and of the L2 cache, among the resident warps. */
    double cache_lines[2];
    uint32_t resident_blocks; /* the blocks that the whole GPU runs at once */
    double dram_clocks;       /* the latency of a load that misses both caches */
    double double_slots;      /* the issue slots that an instruction on doubles takes */
} sim_gpu;

#define SIM_WORK(X)                                                                                \
    X(slots)         /* issue slots: one for each simple instruction of a warp */                  \
    X(wavefronts)    /* passes through an SM's L1 cache and shared memory */                       \
    X(transfers)     /* moves of up to two sectors between an SM and the L2 cache */               \
    X(dram_bytes)    /* bytes that move between the L2 cache and DRAM */                           \
    X(clocks)        /* how long a block would take with an SM to itself */                        \
    X(barriers)      /* the times that a block's warps all meet */                                 \
    X(written_bytes) /* bytes that threads store to global memory */

#define SIM_WORK_MEMBER(name) double name;
typedef struct {
    SIM_WORK(SIM_WORK_MEMBER)
} sim_work;

typedef struct {
    uint32_t blocks;      /* the blocks that ran */
    sim_work total, most; /* the sum of those blocks' work, and the most of each kind in one */
    /* The turns that atomics take in the busiest slice of the L2 cache; see atomics.c.
     * `first_turns` are those of the first block to use a slice, and `later_turns` those of all
     * other blocks. Only the latter grow with the number of blocks. */
    double first_turns, later_turns;
    int64_t array_bytes;   /* the size of the arrays that the blocks reached, and of local memory */
    bool has_stray_access; /* an access was out of bounds or misaligned */
} sim_timing;

/* observer.c: runs the launch's sample, which changes the memory and cannot be undone. The caller
 * must free the machine, whatever its status. */
sim_timing sim_time(sim_machine *machine, const sim_launch *launch, sim_gpu gpu);
