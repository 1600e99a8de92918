/* Puts the checks together, and runs a launch again for as long as one of them asks for it. */
#include <stdlib.h>

#include "simulator/checks/internal.h"

/* The most 64-bit words that all sets of threads and elements may store together. They take up to
 * 128 MiB, and are far more than a set of all of a launch's threads needs. */
enum { SET_WORDS = 1 << 22 };

/* Fills `next` with the observers, and ends the list with NULL. The race check comes before any
 * observer that touches memory, since it keeps two cores from using the same bytes. */
static void choose_observers(sim_options options, const sim_observer **next)
{
    static const sim_observer *const always[] = {
        &sim_fault_check, &sim_bounds_check, &sim_race_check,   &sim_undefined_check,
        &sim_counters,    &sim_grid_reach,   &sim_access_trace, NULL,
    };
    for (const sim_observer *const *each = always; *each; each++)
        *next++ = *each;
    if (options.counts_writers)
        *next++ = &sim_writer_count;
    if (options.maps_accesses)
        *next++ = &sim_footprints;
    *next = NULL;
}

/* Returns true if the launch must run again, because a read came before the write that it races
 * with, and so nothing has shown whether its value is used; see foresight.c. */
static bool needs_foresight(const sim_results *results)
{
    for (uint32_t i = 0; i < results->finding_count && results->to_foresee.count; i++) {
        const sim_finding *each = &results->findings[i];
        if ((each->cause == SIM_STALE_READ || each->cause == SIM_SPECULATIVE_RACE) &&
            !each->is_used)
            return true;
    }
    return false;
}

sim_status sim_check(const sim_launch *launch, sim_options options, sim_results *results)
{
    sim_lessons lessons = {.tracks_all = launch->is_general};
    sim_map foreseen = {0};
    for (;;) {
        *results = (sim_results){
            .machine = {.launch = launch, .context = results},
            .spare_words = SET_WORDS,
            .lessons = lessons,
            .next_lessons = lessons,
            .foreseen = foreseen,
        };
        choose_observers(options, results->machine.observers);
        sim_run(&results->machine, options.cores);
        sim_finish_records(results);
        const sim_status status = results->machine.status;
        const bool foresees = status == SIM_FINISHED && needs_foresight(results);
        if (status != SIM_RESTART && status != SIM_NEEDS_ORDER && !foresees)
            return status;
        sim_map *kept = foresees ? &results->to_foresee : &results->foreseen;
        foreseen = *kept;
        *kept = (sim_map){0};
        if (status == SIM_NEEDS_ORDER || (foresees && results->machine.needs_order))
            options.cores = 1;
        lessons = results->next_lessons;
        sim_undo(results);
        sim_free_results(results);
    }
}

void sim_free_results(sim_results *results)
{
    sim_free_machine(&results->machine);
    for (uint32_t i = 0; i < results->finding_count; i++) {
        sim_set_clear(&results->findings[i].threads);
        sim_set_clear(&results->findings[i].elements);
    }
    sim_map_clear(&results->finding_at);
    sim_map_clear(&results->traffic_at);
    sim_map_clear(&results->foreseen);
    sim_map_clear(&results->to_foresee);
    free(results->findings);
    free(results->traffic);
    free(results->trace);
    free(results->reaches);
}
