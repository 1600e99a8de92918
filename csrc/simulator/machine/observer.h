/* The interface between the machine and the checks.
 *
 * The machine runs instructions and knows no check. It tells a list of observers what a warp is
 * about to do, a whole warp at a time. A warp's access to memory reaches them as a request. An
 * observer may stop the launch. It may also keep data of its own, called notes, on a block, an
 * allocation or a request. Its hooks run on whichever core runs the block. */
#pragma once

#include "simulator/machine/state.h"

/* A site: a source location, an allocation, and whether it is read or written. Accesses with the
 * same site are counted together. */
typedef struct {
    uint32_t location; /* an index into the module's `locations` */
    int allocation;    /* the allocation's index, or SIM_NONE */
    bool is_write;
} sim_site;

/* The allocation that an address was meant for, and where its bytes are on the host. */
typedef struct {
    sim_allocation *allocation;       /* NULL if there is none, and then `start` and `size` are 0 */
    uint64_t start;                   /* the address of the allocation's first byte */
    uint64_t range_start, range_size; /* the addresses that count as meant for it */
    unsigned char *data;
    int64_t size;
    int64_t lane_stride; /* for a local variable, the bytes from one lane's copy to the next */
} sim_place;

/* A range of bytes, either within each lane's vector or within an allocation. */
typedef struct {
    int64_t start, end;
} sim_range;

/* A request's pattern: each lane's address, as a distance from the first lane's. An instruction's
 * pattern seldom changes, so results that depend only on it are cached. */
typedef struct {
    _Alignas(64) int64_t distances[PTX_WARP_SIZE]; /* in bytes; 0 for a lane that takes no part */
    sim_lanes lanes;
    int64_t lowest, highest;
    int64_t bits; /* the bitwise or of the distances, which shows their alignment */
    /* The distance between neighbouring lanes, if all 32 take part and are evenly spaced; or 0. */
    int64_t stride;
    uint64_t version; /* a counter that rises whenever the pattern changes */
} sim_pattern;

/* One instruction's access to one allocation, by some of a warp's lanes. */
typedef struct sim_request {
    sim_pattern pattern;
    sim_warp *warp;
    const sim_op *op;
    const ptx_instruction *instruction;
    sim_place place;
    uint64_t origin; /* the allocation's address, in the instruction's own address space */
    sim_site site;
    ptx_space space; /* PTX_GENERIC if there is no allocation */
    sim_lanes lanes;
    sim_lanes valid; /* the lanes whose access is aligned and wholly in bounds */
    /* The first lane's offset in the allocation, or its address if there is no allocation. */
    int64_t first;
    int value_bytes, bytes; /* the sizes of one value, and of a lane's whole vector */
    int element_shift;      /* log2 of an element's size in bytes */
    sim_notes notes;        /* the observers' data, kept as long as the block's state */
} sim_request;

SIM_INLINE int64_t sim_offset_of(const sim_request *request, unsigned lane)
{
    return (int64_t)((uint64_t)request->first + request->pattern.distances[lane]);
}

SIM_INLINE uint64_t sim_address_of(const sim_request *request, unsigned lane)
{
    return request->place.start + sim_offset_of(request, lane);
}

/* A value that the watched thread has loaded or stored. */
typedef struct {
    int64_t offset;
    uint64_t bits;
    bool is_write, is_inside;
} sim_value;

/* The faults: the errors that the machine itself finds while it runs a kernel. */
#define SIM_FAULTS(X)                                                                              \
    X(BARRIER)         /* threads wait at different block barriers */                              \
    X(WARP_BARRIER)    /* lanes wait for others that never come */                                 \
    X(NOT_IN_MASK)     /* a lane's mask leaves the lane itself out */                              \
    X(MIXED_MASKS)     /* lanes make one call together, with masks that overlap and differ */      \
    X(SKIPPED_BARRIER) /* threads have ended, and others of their block pass a barrier */          \
    X(ASSERT)                                                                                      \
    X(TRAP)                                                                                        \
    X(WILD_CALL)       /* a call or a jump leads to no code */                                     \
    X(ENDLESS)         /* a block has run out of fuel */                                           \
    X(RECURSION)       /* a thread has run out of stack */                                         \
    X(PRINTF_ARGUMENT) /* an argument is missing, or a string's pointer is invalid */              \
    X(PRINTF_LENGTH)   /* a length that a GPU does not know, such as the z of %zu */               \
    X(PRINTF_COUNT)    /* more arguments than a GPU takes */                                       \
    X(PRINTF_BUFFER)   /* more output than a GPU keeps */                                          \
    X(PRINTF_FLOOD)                                                                                \
    X(OUTPUT_CUT)                                                                                  \
    X(CLOCK) /* a thread reads a clock, whose values are not a GPU's */

#define SIM_FAULT_ENUMERATOR(name) SIM_FAULT_##name,

typedef struct {
    enum { SIM_FAULTS(SIM_FAULT_ENUMERATOR) } kind;
    sim_lanes lanes;
    uint32_t location;
    uint32_t number; /* a wrong mask, the depth of a call, or the calls that a buffer holds */
    sim_thread other_thread; /* for a barrier's fault, a thread that waits somewhere else */
    uint32_t other_location; /* the location at which `other_thread` waits */
    ptx_text text;           /* an assert's condition, or a length in a format */
} sim_fault;

/* An observer is a set of hooks that the machine calls. Any of them may be NULL. */
typedef struct sim_observer {
    void (*start_block)(sim_block *block);
    /* Called before the active lanes run an instruction, if the op or the warp `is_watched`. */
    void (*instruction)(sim_warp *warp, const sim_op *op);
    /* Called before a request loads or stores anything. */
    void (*access)(sim_request *request);
    /* Called before a request's site changes, and for every request when the launch ends. */
    void (*leave_site)(sim_request *request);
    void (*value)(const sim_request *request, sim_value value);
    /* Called when the threads that waited at a barrier go on. */
    void (*block_barrier)(sim_block *block);
    /* The same for __syncwarp, a shuffle, a vote or a match. */
    void (*warp_barrier)(const sim_warp *warp, sim_lanes lanes, const ptx_instruction *barrier);
    /* Called when a group gets the results of a shuffle, a vote or a match, if the warp is watched
     * or a shuffle reads from a lane outside `met`. `met` has the lanes that take part, and for a
     * shuffle, sources[i] is the lane that lane i reads from. */
    void (*exchange)(sim_warp *warp, const sim_group *group, sim_lanes met, const int *sources);
    void (*fence)(const sim_warp *warp, sim_lanes lanes, bool is_block_scoped);
    /* Called when lanes enter a function, and for each argument or result that is then copied. */
    void (*enter)(sim_warp *warp, uint32_t depth, const ptx_function *function, sim_lanes lanes);
    void (*copy)(const sim_warp *warp, sim_lanes lanes, const sim_place *to, const sim_place *from);
    /* Called for each argument or string that a lane's printf reads. */
    void (*print)(const sim_warp *warp, const sim_op *call, unsigned lane, const sim_place *place,
                  sim_range bytes);
    void (*fault)(const sim_warp *warp, const sim_fault *fault);
    /* Called just before the machine is freed. */
    void (*finish)(sim_machine *machine);
} sim_observer;

/* Functions that both the observers and the machine call */

/* Returns those of these lanes that an instruction's guard lets through. */
SIM_INLINE sim_lanes sim_pass_guard(const sim_warp *warp, const sim_op *op, sim_lanes lanes)
{
    if (!op->guard_start)
        return lanes;
    return lanes & (*(const sim_u32 *)(warp->active.registers + op->guard_start) ^ op->guard_flip);
}

/* registers.c. Reads the nth source of an instruction, into a value for each lane. Only those of
 * the active lanes have a meaning. */
void sim_read_source(const sim_warp *warp, const sim_op *op, int n, uint64_t *values);

/* warp.c. Returns an instruction's source location. In a function that is not in the user's files,
 * that is the location of the user's call that brought this lane there. */
uint32_t sim_location(const sim_warp *warp, unsigned lane, const ptx_instruction *instruction);

/* warp.c. Returns the location of the return or the condition that ended a lane, or 0. */
uint32_t sim_where_it_ended(const sim_warp *warp, unsigned lane);

/* integer.c. Returns the result of an INTEGER row of instructions.def, for four sources. */
uint64_t sim_compute_integer(const ptx_instruction *instruction, const uint64_t *sources);

/* block.c. Stops the launch. The first reason to stop is the one that counts. */
void sim_stop(sim_block *block, sim_status status);

/* Says that a result depends on the order of blocks, so that they must run on one core. Returns
 * false if they are on several already; the launch is then stopped, to be run again. */
bool sim_require_order(sim_block *block);

/* Returns what was allocated, and stops the launch if that is NULL. */
void *sim_checked(sim_block *block, void *allocated);

/* Returns zeroed memory that lasts as long as the machine; or stops the launch, and returns
 * NULL. */
void *sim_allocate(sim_block *block, size_t bytes);

/* Returns the memory that `slot` points to, and allocates it first if the slot is NULL. If several
 * cores do so at once, all get the same memory. */
static inline void *sim_allocate_once(sim_block *block, _Atomic(void *) *slot, size_t bytes)
{
    void *found = atomic_load_explicit(slot, memory_order_acquire);
    if (found)
        return found;
    void *made = sim_allocate(block, bytes);
    return atomic_compare_exchange_strong(slot, &found, made) ? made : found;
}

/* Lock and unlock the state that blocks have in common. On one core they do nothing. */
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
