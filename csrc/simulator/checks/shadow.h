/* Shadow memory, which tells the race check who has used each piece of an allocation. */
#pragma once

#include "simulator/checks/clocks.h"

/* A shadow cell: one access to one piece of memory. All zeros stands for none. */
typedef struct {
    uint64_t thread_after : 27; /* 1 + the thread */
    uint64_t clock : SIM_CLOCK_BITS;
    uint64_t location : 15;
    uint64_t is_speculative : 1;
} sim_cell;

enum { SIM_MAX_CELL_LOCATION = (1 << 15) - 1 };

/* Each piece has cells for its last write, for two reads and for two atomics. Two are enough, since
 * a thread that writes the piece cannot be both of those threads. */
enum { SIM_LAST_WRITE, SIM_READS, SIM_ATOMICS = SIM_READS + 2, SIM_CELLS = SIM_ATOMICS + 2 };

/* An allocation's notes. */
typedef struct {
    _Atomic(void *) cells[SIM_CELLS]; /* each array is made when it is first needed */
    int shift;                        /* a piece has 2 to this power of bytes */
    bool tracks_all_reads;
    atomic_int use;    /* see shadow.c */
    uint64_t interval; /* between two barriers, that `use` is for, if the allocation is shared */
} sim_shadow;

/* Returns the shadow of the request's allocation, with pieces small enough for this request.
 * Returns NULL if the request needs no check, or if the launch has been stopped. */
sim_shadow *sim_shadow_for(const sim_request *request);

/* Returns one of the arrays of cells, and makes it if need be. */
static inline sim_cell *sim_cells_for(const sim_request *request, sim_shadow *shadow, int which)
{
    const size_t count = (request->place.allocation->size >> shadow->shift) + 1;
    return sim_allocate_once(request->warp->block, &shadow->cells[which], count * sizeof(sim_cell));
}

/* When several cores run, each stripe of global memory's cells is guarded by a lock. This releases
 * the lock that is `held`, if there is one, and takes and returns that of the piece's stripe. */
enum { SIM_STRIPE_SHIFT = 10 };
atomic_bool *sim_lock_stripe(const sim_request *request, atomic_bool *held, int64_t piece);

static inline void sim_unlock_stripe(atomic_bool *held)
{
    if (held)
        atomic_store_explicit(held, false, memory_order_release);
}
