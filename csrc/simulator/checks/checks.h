/* Runs a launch with every check on, and records what its threads do wrong.
 *
 * The records are only numbers. gpuadd/_diagnostics puts them into words. Nothing in them depends
 * on the time, the machine or its cores, so a launch can be replayed. */
#pragma once

#include "simulator/machine/observer.h"

enum { SIM_MAX_TRACE = 100000 };

/* The machine's faults come first, so that each has the same number as a cause. */
#define SIM_CAUSES(X)                                                                              \
    SIM_FAULTS(X)                                                                                  \
    X(OUT_OF_BOUNDS)                                                                               \
    X(HOST_ADDRESS)                                                                                \
    X(MISALIGNED)                                                                                  \
    X(RACE)                                                                                        \
    X(SPECULATIVE_RACE)                                                                            \
    X(READ_BESIDE_ATOMICS)                                                                         \
    X(FENCED)                                                                                      \
    X(UNINITIALIZED)                                                                               \
    X(SPECULATIVE_UNINITIALIZED)                                                                   \
    X(UNCOALESCED)                                                                                 \
    X(BANK_CONFLICT)

#define SIM_CAUSE_ENUMERATOR(name) SIM_##name,
typedef enum { SIM_CAUSES(SIM_CAUSE_ENUMERATOR) } sim_cause;

/* When something first happened, in the fixed order of blocks. Records are sorted by it. */
typedef struct {
    uint32_t position; /* the block's */
    uint64_t sequence; /* it rises within the block */
} sim_moment;

/* What one thread did wrong. */
typedef struct {
    int64_t index; /* of the element; or the address, or a mask, if there is no element */
    sim_thread thread;
    int bytes;                     /* of the element, or of a misaligned access */
    uint32_t other_location;       /* of the other access in a race, or of the other barrier */
    sim_thread other_thread;       /* likewise */
    const ptx_instruction *access; /* for the bounds check; see ptx_find_bounds */
} sim_violation;

/* All the violations that have one cause and one site. */
typedef struct {
    sim_moment moment;
    sim_cause cause;
    sim_site site;
    sim_violation first; /* that of the lowest thread */
    sim_set threads, elements;
    int64_t lowest_index, highest_index;
    int ways;       /* of the worst bank conflict */
    char text[256]; /* an assert's condition */
} sim_finding;

/* What one site's requests to global memory add up to. */
typedef struct {
    sim_moment moment;
    sim_site site;
    int64_t requests, sectors, bytes;
    int64_t unavoidable_bytes; /* unused, but no other order of threads would save them */
} sim_traffic;

/* One value of the watched thread's access trace. */
typedef struct {
    sim_site site;
    ptx_type type;
    sim_value value;
} sim_trace_entry;

/* For each element of a buffer. An array is NULL where all of it would be 0. */
typedef struct {
    int64_t elements;
    uint32_t *last_writer;   /* 1 + the thread */
    uint32_t *other_writers; /* how many more threads wrote it */
} sim_writers;

/* Allocations whose reads must be tracked from the start, as earlier attempts at a launch have
 * shown; see shadow.c. After a few, all are tracked. */
enum { SIM_MAX_LESSONS = 4 };
typedef struct {
    int allocations[SIM_MAX_LESSONS], count;
    bool tracks_all;
} sim_lessons;

typedef struct {
    sim_machine machine;
    sim_finding *findings;
    sim_traffic *traffic;
    sim_trace_entry *trace;
    uint32_t finding_count, traffic_count, trace_count;

    /* The checks' own. The machine's lock guards these and the records, when several cores run. */
    sim_map finding_at, traffic_at;    /* from a site, to 1 + the index of its record */
    size_t spare_words;                /* for all of the sets */
    sim_lessons lessons, next_lessons; /* for this attempt, and for the next */
    _Atomic(void *) releases;          /* see clocks.c */
    _Atomic(void *) stripe_locks;      /* see shadow.c */
} sim_results;

typedef struct {
    int cores;
    bool counts_writers;
} sim_options;

/* checks.c. The launch must be within the limits of launch.h. Whatever the status, free the
 * results. It is never SIM_NEEDS_ORDER or SIM_RESTART, which are dealt with here. */
sim_status sim_check(const sim_launch *launch, sim_options options, sim_results *results);
void sim_free_results(sim_results *results);

/* undo.c: gives back their earlier values to the bytes that the launch has written. */
void sim_undo(const sim_results *results);

/* writers.c: returns NULL unless writers were counted, and the launch wrote the allocation. */
const sim_writers *sim_writers_of(const sim_allocation *allocation);
