/* What the files of this folder offer each other. */
#pragma once

#include "core/integers.h"
#include "simulator/timing/timing.h"

/* The clocks from a load's issue to its result. An SM's shared memory and L1 cache are one unit. */
enum { SIM_L1_CLOCKS = 30, SIM_L2_CLOCKS = 290 };

enum {
    SIM_ISSUE_CLOCKS = 2,     /* the least time between two instructions of one warp */
    SIM_WORDS_IN_FLIGHT = 20, /* about the registers that a thread can spare for loads */
};

enum { SIM_L1, SIM_L2, SIM_CACHES };

typedef struct {
    double ready; /* when its value can be used */
    /* Where the last load from shared memory through this register went: 1 + the address divided by
     * GA_VECTOR_BYTES, or 0 for none. The assembler merges loads for which this is the same. */
    uint64_t vector;
} sim_timed_register;

/* A warp's times, in clocks. They keep rising from one block to the next, so none is reset. */
typedef struct {
    double earliest;              /* no later instruction can start before this */
    double latest;                /* the latest start of any instruction so far */
    double current;               /* the start of the instruction that is running */
    double next_load;             /* no later load from global memory can start before this */
    double last_store[PTX_PARAM]; /* when the latest store to each space was sent */
    /* A ring of the times at which the latest words loaded from global memory arrive. */
    double words[SIM_WORDS_IN_FLIGHT];
    uint32_t word_count, iterations; /* the words loaded, and the iterations of unrolled loops */
    /* The number of lines that the warp has brought into the L1 cache, and has used in the L2. */
    int32_t lines_used[SIM_CACHES];
    uint64_t vector_of_a_variable; /* like a register's `vector`, for an address with no register */
    sim_timed_register *registers;
} sim_timed_warp;

typedef struct {
    sim_work work;
    double start;
    sim_timed_warp warps[];
} sim_timed_block;

/* Returns a block's times and work. They are its first notes, since no other observer is on. */
static inline sim_timed_block *sim_timed(const sim_block *block)
{
    return block->notes[0];
}

static inline void sim_set_results(sim_timed_warp *warp, const ptx_instruction *instruction,
                                   double ready)
{
    for (int i = 0; i < instruction->destination_count; i++)
        if (instruction->destinations[i].kind == PTX_REGISTER)
            warp->registers[instruction->destinations[i].index] =
                (sim_timed_register){.ready = ready};
}

/* The state of a whole sample. It is the machine's `context`. */
typedef struct {
    sim_gpu gpu;
    sim_timing timing;
    struct sim_line *lines; /* every cache line that has been used; see caches.c */
    uint32_t line_count;
    sim_map line_at;          /* maps a line's number to 1 + its index */
    struct sim_queue *queues; /* each slice of the L2 that has served atomics; see atomics.c */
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
/* Returns true if an instruction becomes a routine with a branch, as an exact division does. */
bool sim_hides_a_branch(const ptx_instruction *instruction);
/* What the assembler would do with a branch. Loads can be moved past one that it removes. */
typedef enum { SIM_KEPT, SIM_PREDICATED, SIM_UNROLLED } sim_branch_form;
sim_branch_form sim_form_of_branch(const ptx_module *ptx, const ptx_instruction *branch);

/* requests.c: the observer's hook for a request. */
void sim_time_request(sim_request *request);

/* caches.c */

/* A request on its way through the caches. */
typedef struct {
    const sim_request *request;
    double time, block_start; /* when the request is issued, and when its block started */
    int32_t *lines_used;      /* the counts of its warp */
    sim_work *work;           /* the work of its block, to which the traffic is added */
} sim_visit;

/* Takes a request to global memory through the caches. The `wavefronts` of the result are those
 * that its lines take, without any bank conflicts. */
sim_cost sim_visit_caches(sim_visit visit);
/* The same for a request to local memory, whose lanes use `addresses` distinct addresses. */
sim_cost sim_visit_local(sim_visit visit, int addresses);

/* atomics.c */

sim_cost sim_shared_atomic(const sim_request *request);
/* Adds the turns of an atomic on global memory to the queues of the L2 cache. */
void sim_queue_atomic(const sim_request *request);
