/* Decides whether two threads' accesses to the same bytes, with no barrier between them, are a
 * race, and of which kind. races.c finds such pairs. They are rare, so this code may be slow. */
#pragma once

#include "simulator/checks/shadow.h"

typedef enum { SIM_READ, SIM_WRITE, SIM_ATOMIC } sim_access_kind;

/* One of the two accesses. An atomic load counts as a SIM_READ, since it changes nothing. */
typedef struct {
    sim_cell cell;
    sim_access_kind kind;
} sim_party;

/* Reports the pair, if it is a race. `ours` is a lane's access in this request. Returns true if a
 * fence, or a poll of this same address, orders the two. */
bool sim_judge(sim_request *request, int64_t piece, sim_party ours, sim_party earlier);

/* Checks a read against the writes that an earlier attempt at the launch saw follow it. */
void sim_foresee(const sim_request *request, int64_t piece, sim_cell read);

/* Reports a read-only load of a piece that the launch has written. No barrier helps, because the
 * cache that serves such loads does not see writes. */
void sim_report_cached_read(const sim_request *request, int64_t piece, sim_cell read,
                            sim_cell write);

/* foresight.c. sim_keep_write saves a write that races with an earlier read, for the next attempt
 * at the launch. In that attempt, sim_foreseen_write returns a saved write that races with a given
 * read, or 0. */
void sim_keep_write(const sim_request *request, int64_t piece, sim_cell write, sim_cell read);
sim_cell sim_foreseen_write(const sim_request *request, int64_t piece, sim_cell read);
