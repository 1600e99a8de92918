/* Undoes a launch. The machine has saved whole pages, but one of the caller's threads may have
 * written other bytes of them since. So this restores only the bytes that the race check's shadow
 * cells show as written. */
#include "simulator/checks/shadow.h"

static void undo_page(const sim_allocation *allocation, const sim_shadow *shadow, int64_t page)
{
    const sim_cell *writes = shadow->cells[SIM_LAST_WRITE], *atomics = shadow->cells[SIM_ATOMICS];
    const int64_t step = (int64_t)1 << shadow->shift;
    const int64_t page_end = ga_min((page + 1) * SIM_PAGE_BYTES, allocation->size);
    for (int64_t start = page * SIM_PAGE_BYTES, end; start < page_end; start = end + step) {
        end = start;
        while (end < page_end && ((writes && writes[end >> shadow->shift]) ||
                                  (atomics && atomics[end >> shadow->shift])))
            end += step;
        sim_restore(&allocation->data_backup, allocation->data, start, end);
        sim_restore(&allocation->written_backup, (unsigned char *)allocation->written, start, end);
    }
}

void sim_undo(const sim_results *results)
{
    for (const sim_allocation *each = results->machine.allocations; each; each = each->next) {
        const sim_shadow *shadow = each->notes[SIM_RACE_NOTES];
        for (int64_t page = 0; shadow && page * SIM_PAGE_BYTES < each->size; page++)
            if (sim_is_saved(&each->data_backup, page))
                undo_page(each, shadow, page);
    }
}
