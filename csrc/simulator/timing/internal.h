/* What the files of this folder offer each other. */
#pragma once

#include "core/integers.h"
#include "simulator/timing/timing.h"

/* The clocks from a load's issue to its result. An SM's shared memory and L1 cache are one unit. */
enum { SIM_L1_CLOCKS = 30, SIM_L2_CLOCKS = 290 };

enum { SIM_L1, SIM_L2, SIM_CACHES };

/* What the whole run keeps. It is the machine's `context`. */
typedef struct {
    sim_gpu gpu;
    sim_timing timing;
    struct sim_line *lines; /* every cache line that has been used; see caches.c */
    uint32_t line_count;
    sim_map line_at;          /* maps a line's number to 1 + its index */
    struct sim_queue *queues; /* every part of the L2 that has served atomics; see atomics.c */
    uint32_t queue_count;
    sim_map queue_at;
} sim_timer;

static inline sim_timer *sim_timer_of(const sim_block *block)
{
    return block->machine->context;
}

static inline double sim_later(double x, double y)
{
    return x > y ? x : y;
}

static inline double sim_earlier(double x, double y)
{
    return x < y ? x : y;
}

/* What one instruction costs a warp. */
typedef struct {
    double slots;  /* the issue slots that it takes from its SM */
    double clocks; /* the time until its result can be used */
    double wavefronts;
} sim_cost;

/* machine_code.c */

/* Returns an instruction's cost, apart from any access to memory. */
sim_cost sim_cost_of(const ptx_module *ptx, const ptx_instruction *instruction, const sim_gpu *gpu);
/* What the assembler would do with a branch. Loads can be moved past one that it removes. */
typedef enum { SIM_KEPT, SIM_PREDICATED, SIM_UNROLLED } sim_branch_fate;
sim_branch_fate sim_fate_of(const ptx_module *ptx, const ptx_instruction *branch);

/* caches.c */

/* A request to global memory, and the warp that makes it. */
typedef struct {
    const sim_request *request;
    double time, block_start; /* when the request is issued, and when its block started */
    /* The warp's counts of the lines that it has brought into the L1 cache, and used in the L2. */
    int32_t *lines_used;
} sim_visit;

/* Takes a request through the caches, and adds its traffic to `work`. The `wavefronts` of the
 * result are those that its lines take, without any bank conflicts. */
sim_cost sim_visit_caches(sim_visit visit, sim_work *work);
/* The same for a request to local memory, whose lanes use that many different addresses. */
sim_cost sim_visit_local(const sim_request *request, int addresses, sim_work *work);

/* atomics.c: these return the cost of an atomic in shared or in global memory. */
sim_cost sim_shared_atomic(const sim_request *request);
sim_cost sim_global_atomic(sim_visit visit, sim_work *work);
