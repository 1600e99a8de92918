/* Remembers which addresses each thread has polled, and which flag each block set last.
 *
 * Without a fence, a flag orders no access to other data. The records have two other uses. A thread
 * that has polled an address has seen the writes to that address itself. And if a flag lies between
 * the two accesses of a race, the message can name the missing fence. */
#pragma once

#include "simulator/checks/clocks.h"
#include "simulator/checks/events.h"

/* The kinds of poll. SIM_WAIT is a poll that a loop repeats. SIM_TICKET is an atomic whose result
 * may tell a thread that its turn has come, as in atomicInc(&count, n) == n - 1; a result that
 * serves only as an index or as data does not count. Every SIM_WAIT is also a SIM_TICKET. */
typedef enum { SIM_TICKET, SIM_WAIT } sim_poll_kind;

void sim_start_flags(sim_block *block);
void sim_free_flags(sim_machine *machine);

/* Records an atomic or volatile request. */
void sim_note_flags(const sim_request *request);

/* Returns true if the thread has made this kind of poll of the address, or if any thread of its
 * block made one before the last block barrier. */
bool sim_has_polled(const sim_block *block, sim_thread thread, uint64_t address,
                    sim_poll_kind kind);

/* Returns true if the earlier access was followed by a write to a flag that this thread has polled,
 * so that fences would have ordered the two. */
bool sim_lacks_a_fence(const sim_block *block, sim_thread thread, sim_epoch earlier);
