/* Saves each page of an allocation before the launch first writes it, so that the launch can be
 * undone. A page whose bytes are all equal, as in a new or a zeroed array, needs no copy. */
#include <sched.h>

#include "core/integers.h"
#include "simulator/machine/internal.h"

/* A page's state. FILLED + x stands for a page whose bytes were all x. */
enum { UNSAVED, BEING_SAVED, COPIED, FILLED };

static int64_t bytes_in(const sim_backup *backup, int64_t page)
{
    return ga_min(backup->size - page * SIM_PAGE_BYTES, SIM_PAGE_BYTES);
}

/* Returns the page's new state. */
static unsigned short save_page(sim_block *block, sim_backup *backup, int64_t page)
{
    const unsigned char *bytes = backup->data + page * SIM_PAGE_BYTES;
    if (memcmp(bytes, bytes + 1, bytes_in(backup, page) - 1) == 0)
        return FILLED + *bytes;
    unsigned char *copies = sim_allocate_once(block, &backup->copies, backup->size);
    if (!copies)
        return UNSAVED;
    memcpy(copies + page * SIM_PAGE_BYTES, bytes, bytes_in(backup, page));
    return COPIED;
}

void sim_save(sim_block *block, sim_backup *backup, int64_t start, int64_t end)
{
    atomic_ushort *states = sim_allocate_once(block, &backup->states,
                                              (backup->size / SIM_PAGE_BYTES + 1) * sizeof *states);
    for (int64_t page = start / SIM_PAGE_BYTES; page * SIM_PAGE_BYTES < end; page++)
        while (!block->is_stopped && states[page] < COPIED) {
            if (atomic_compare_exchange_strong(&states[page], &(unsigned short){UNSAVED},
                                               BEING_SAVED))
                states[page] = save_page(block, backup, page);
            else
                sched_yield(); /* another core is saving it */
        }
}

bool sim_is_saved(const sim_backup *backup, int64_t page)
{
    const atomic_ushort *states = backup->states;
    return states && states[page] >= COPIED;
}

void sim_restore(const sim_backup *backup, unsigned char *to, int64_t start, int64_t end)
{
    const atomic_ushort *states = backup->states;
    const unsigned char *copies = backup->copies;
    for (int64_t bytes; states && start < end; start += bytes) {
        const int state = states[start / SIM_PAGE_BYTES];
        bytes = ga_min(end - start, SIM_PAGE_BYTES - start % SIM_PAGE_BYTES);
        if (state == COPIED)
            memcpy(to + start, copies + start, bytes);
        else if (state >= FILLED)
            memset(to + start, state - FILLED, bytes);
    }
}
