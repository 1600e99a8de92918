/* Remembers which addresses each thread has polled, and which flag each block set last.
 *
 * Without fences these order no other data. But a thread that has polled an address has seen the
 * writes to that address itself. And a race with a flag between its two accesses is worth a message
 * that names the missing fence. */
#pragma once

#include "simulator/checks/clocks.h"
#include "simulator/checks/events.h"

/* A ticket is any value that an atomic returns, unless it only serves as an index or a result. A
 * wait is a poll that a loop repeats, and counts as both. */
typedef enum { SIM_TICKET, SIM_WAIT } sim_poll_kind;

void sim_start_flags(sim_block *block);
void sim_free_flags(sim_machine *machine);

/* Records an atomic or volatile request. */
void sim_note_flags(const sim_request *request);

/* Returns true if the thread has polled this address in that way, or if a thread of its block has
 * before a barrier. */
bool sim_has_polled(const sim_block *block, sim_thread thread, uint64_t address,
                    sim_poll_kind kind);

/* Returns true if the earlier access was followed by a write to a flag that this thread has polled,
 * so that fences would have ordered the two. */
bool sim_lacks_a_fence(const sim_block *block, sim_thread thread, sim_stamp earlier);
