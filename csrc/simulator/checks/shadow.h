/* Shadow memory, which tells the race check which threads have accessed an allocation.
 *
 * An allocation is divided into pieces of equal size, and accesses are recorded for each piece. A
 * piece is usually one element. If an access uses only part of one, all pieces are made smaller. */
#pragma once

#include "simulator/checks/clocks.h"

/* A shadow cell: one access to one piece of memory, or 0 for none. Its bits are:
 *
 *     63     61 60      47 46     27 26             0
 *     | variety | location | clock   | 1 + the thread | */
typedef uint64_t sim_cell;

enum {
    SIM_THREAD_BITS = 27,
    SIM_LOCATION_SHIFT = SIM_THREAD_BITS + SIM_CLOCK_BITS,
    SIM_CELL_LOCATIONS = 1 << 14,
    SIM_VARIETY_SHIFT = 61,
};

/* The variety of an access, which decides what it may race with. The atomic ones come last. */
typedef enum {
    SIM_PLAIN,
    SIM_SPECULATIVE, /* a load that the compiler may have moved ahead of its condition */
    SIM_VOLATILE,
    SIM_CONSTANT, /* a store of a constant */
    SIM_VOLATILE_CONSTANT,
    SIM_DEVICE_ATOMIC,
    SIM_BLOCK_ATOMIC,
    SIM_POLL, /* an atomic, or a volatile load, that waits for a flag or tries a lock */
} sim_variety;

/* Packs a cell. Adding n to the result gives the cell for the same access by `thread` + n. */
SIM_INLINE sim_cell sim_make_cell(sim_thread thread, uint64_t clock, uint64_t location,
                                  sim_variety variety)
{
    location = location < SIM_CELL_LOCATIONS ? location : 0;
    return (uint64_t)variety << SIM_VARIETY_SHIFT | location << SIM_LOCATION_SHIFT |
           clock << SIM_THREAD_BITS | (thread + 1);
}

SIM_INLINE sim_thread sim_thread_of(sim_cell cell)
{
    return cell % (1 << SIM_THREAD_BITS) - 1;
}

SIM_INLINE uint32_t sim_clock_of(sim_cell cell)
{
    return (cell >> SIM_THREAD_BITS) % (1 << SIM_CLOCK_BITS);
}

SIM_INLINE uint32_t sim_location_of(sim_cell cell)
{
    return (cell >> SIM_LOCATION_SHIFT) % SIM_CELL_LOCATIONS;
}

SIM_INLINE sim_variety sim_variety_of(sim_cell cell)
{
    return cell >> SIM_VARIETY_SHIFT;
}

/* Each piece has cells for its last write, for two reads and for two atomics. Two are enough: they
 * are from different threads, so at least one differs from any thread that then writes. */
enum { SIM_LAST_WRITE, SIM_READS, SIM_ATOMICS = SIM_READS + 2, SIM_CELLS = SIM_ATOMICS + 2 };

/* An allocation's shadow, which the race check keeps in the allocation's notes. */
typedef struct {
    _Atomic(void *) cells[SIM_CELLS]; /* each array is made when it is first needed */
    int shift;                        /* log2 of a piece's size in bytes */
    bool tracks_all_reads;
    atomic_bool has_block_atomics; /* without those, two atomics cannot race */
    atomic_int use;                /* UNUSED, ONLY_READ or WRITTEN; see shadow.c */
    /* For shared memory, the `interval` of the block's clocks in which `use` was last set. */
    uint64_t interval;
} sim_shadow;

static inline sim_shadow *sim_shadow_of(const sim_request *request)
{
    return request->place.allocation->notes[SIM_RACE_NOTES];
}

/* Returns the shadow of the request's allocation, with pieces small enough for this request.
 * Returns NULL if the request needs no check, or if the launch has been stopped. */
sim_shadow *sim_shadow_for(const sim_request *request);

/* Returns one of the arrays of cells, and makes it if need be. */
static inline sim_cell *sim_cells_for(const sim_request *request, sim_shadow *shadow, int which)
{
    const size_t count = (request->place.allocation->size >> shadow->shift) + 1;
    return sim_allocate_once(request->warp->block, &shadow->cells[which], count * sizeof(sim_cell));
}

/* A stripe is 2^SIM_STRIPE_SHIFT consecutive pieces of a global allocation. When several cores run,
 * a lock guards each stripe's cells. sim_lock_stripe takes the lock for a piece, and returns it, or
 * returns NULL if there is no memory for the locks. */
enum { SIM_STRIPE_SHIFT = 10 };
atomic_bool *sim_lock_stripe(const sim_request *request, int64_t piece);

static inline void sim_unlock_stripe(atomic_bool *lock)
{
    atomic_store_explicit(lock, false, memory_order_release);
}
