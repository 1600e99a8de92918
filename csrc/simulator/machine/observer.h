/* The interface between the machine and the checks.
 *
 * The machine runs instructions and knows no check. It tells a list of observers what a warp is
 * about to do, a whole warp at a time. An observer may keep notes on a block, an allocation or a
 * request, and it may stop the launch. Its hooks run on whichever core runs the block. */
#pragma once

#include "simulator/machine/state.h"

/* The place in the code and in memory by which accesses are counted together. */
typedef struct {
    uint32_t location; /* an index into the module's table */
    int allocation;    /* its index, or SIM_NONE */
    bool is_write;
} sim_site;

/* What an address leads to. */
typedef struct {
    sim_allocation *allocation;       /* NULL if there is none, and then `start` and `size` are 0 */
    uint64_t start;                   /* the address of its first byte */
    uint64_t range_start, range_size; /* the addresses that were meant for it */
    unsigned char *data;
    int64_t size;
    int64_t lane_stride; /* from one lane's copy of a local variable to the next lane's */
} sim_place;

/* How a request's lanes lie in memory, measured from the first of them. An instruction's pattern
 * seldom changes, so what follows from it need not be worked out each time. */
typedef struct {
    _Alignas(64) int64_t distances[PTX_WARP_SIZE]; /* in bytes; 0 for a lane that takes no part */
    sim_lanes lanes;
    int64_t lowest, highest;
    int64_t bits;     /* the bitwise or of the distances, which shows their alignment */
    int64_t stride;   /* from each lane to the next, if all take part and it is the same; or 0 */
    uint64_t version; /* it rises whenever the pattern changes */
} sim_pattern;

/* One instruction's access to one allocation, by some of a warp's lanes. */
typedef struct sim_request {
    sim_pattern pattern;
    sim_warp *warp;
    const ptx_instruction *instruction;
    sim_site site;
    sim_place place;
    uint64_t origin; /* the allocation's address, in the instruction's own address space */
    ptx_space space; /* PTX_GENERIC if there is no allocation */
    sim_lanes lanes;
    sim_lanes valid;        /* those whose access is aligned, and wholly inside the allocation */
    int64_t first;          /* the first lane's offset in the allocation, or else its address */
    int value_bytes, bytes; /* of one value, and of a lane's whole vector */
    int element_shift;      /* an element has 2 to this power of bytes */
    sim_notes notes;        /* they last as long as the block's state */
} sim_request;

SIM_INLINE int64_t sim_offset_of(const sim_request *request, unsigned lane)
{
    return (int64_t)((uint64_t)request->first + request->pattern.distances[lane]);
}

/* A value that the watched thread has loaded or stored. */
typedef struct {
    int64_t offset;
    uint64_t bits;
    bool is_write, is_inside;
} sim_value;

/* The things that the machine cannot do as they are written. */
#define SIM_FAULTS(X)                                                                              \
    X(BARRIER)      /* threads wait at different block barriers */                                 \
    X(WARP_BARRIER) /* lanes wait for others that never come */                                    \
    X(NOT_IN_MASK)  /* a lane's mask leaves the lane itself out */                                 \
    X(ASSERT)                                                                                      \
    X(TRAP)                                                                                        \
    X(WILD_CALL)       /* a call or a jump leads to no code */                                     \
    X(ENDLESS)         /* a block has run out of fuel */                                           \
    X(RECURSION)       /* or out of stack */                                                       \
    X(PRINTF_ARGUMENT) /* one is missing, or is a pointer to no string */                          \
    X(PRINTF_FLOOD)                                                                                \
    X(OUTPUT_CUT)

#define SIM_FAULT_ENUMERATOR(name) SIM_FAULT_##name,

typedef struct {
    enum { SIM_FAULTS(SIM_FAULT_ENUMERATOR) } kind;
    sim_lanes lanes;
    uint32_t location;
    sim_lanes mask;          /* the one that leaves its lane out */
    sim_thread other_thread; /* one that waits somewhere else */
    uint32_t other_location; /* and where */
    ptx_text text;           /* an assert's condition */
} sim_fault;

/* Any hook may be NULL. */
typedef struct sim_observer {
    void (*start_block)(sim_block *block);
    /* The request has not yet moved any value. */
    void (*access)(sim_request *request);
    /* The request's site is about to change, or the launch has ended. */
    void (*leave_site)(sim_request *request);
    void (*value)(const sim_request *request, sim_value value);
    /* The threads that waited at a barrier go on. */
    void (*block_barrier)(sim_block *block);
    void (*warp_barrier)(const sim_warp *warp, sim_lanes lanes, sim_lanes mask);
    void (*fence)(sim_block *block);
    void (*fault)(const sim_warp *warp, const sim_fault *fault);
    /* The machine is about to be freed. */
    void (*finish)(sim_machine *machine);
} sim_observer;

/* What an observer, like the machine itself, may do to a block. */

/* block.c. Stops the launch. The first reason to stop is the one that counts. */
void sim_stop(sim_block *block, sim_status status);

/* Says that a result depends on the order of blocks, so that they must run on one core. Returns
 * false if they are on several already; the launch is then stopped, to be run again. */
bool sim_require_order(sim_block *block);

/* Returns what was allocated, and stops the launch if that is NULL. */
void *sim_checked(sim_block *block, void *allocated);

/* Returns zeroed memory that lasts as long as the machine; or stops the launch, and returns NULL.
 */
void *sim_allocate(sim_block *block, size_t bytes);

/* Returns the memory in a slot, such as a note, and allocates it first if the slot is empty. */
static inline void *sim_allocate_once(sim_block *block, _Atomic(void *) *slot, size_t bytes)
{
    void *found = atomic_load_explicit(slot, memory_order_acquire);
    if (found)
        return found;
    void *made = sim_allocate(block, bytes);
    return atomic_compare_exchange_strong(slot, &found, made) ? made : found;
}

/* These guard what blocks have in common. On one core they do nothing. */
static inline void sim_lock(sim_machine *machine)
{
    if (machine->is_parallel)
        pthread_mutex_lock(&machine->lock);
}

static inline void sim_unlock(sim_machine *machine)
{
    if (machine->is_parallel)
        pthread_mutex_unlock(&machine->lock);
}

/* Charges for work beyond an instruction's own, so that an endless loop of such work ends as soon
 * as any other. The amount must not depend on the fast paths or on the number of cores. */
static inline void sim_use_fuel(sim_block *block, uint64_t fuel)
{
    block->fuel += fuel;
}
