/* Gathers what threads do into one record for each cause and site. */
#include "core/integers.h"
#include "simulator/state.h"

/* What a report costs, so that an endless loop of mistakes ends as soon as any other. */
enum { REPORT_STEPS = 24 };

/* A header's function has no line of the user's, so it takes that of the call. */
int sim_line(const sim_state *sim, const sim_warp *warp, unsigned lane,
             const ptx_instruction *instruction)
{
    for (uint32_t depth = warp->depth[lane]; depth && !instruction->line; depth--)
        instruction = &sim->module->instructions[warp->frames[depth].call[lane]];
    return instruction->line;
}

static uint64_t key_of(sim_site site)
{
    return (uint64_t)site.line << 32 | (uint64_t)(site.allocation + 1) << 9 | site.is_write << 8;
}

static bool comes_before(sim_offence a, sim_offence b)
{
    if (a.thread != b.thread)
        return a.thread < b.thread;
    return a.index >= 0 && a.index < b.index;
}

sim_finding *sim_report(sim_state *sim, sim_cause cause, sim_site site, sim_offence offence)
{
    sim_results *results = sim->results;
    const uint64_t key = key_of(site) | cause, known = sim_map_get(&sim->finding_at, key);
    sim_finding *finding = known ? &results->findings[known - 1]
                                 : SIM_APPEND(results->findings, results->finding_count);
    if (!finding || (!known && !sim_map_put(&sim->finding_at, key, results->finding_count)))
        return sim_checked(sim, NULL);
    if (!known)
        *finding = (sim_finding){.cause = cause, .site = site, .first = offence};
    if (comes_before(offence, finding->first))
        finding->first = offence;
    sim_set_add(&finding->threads, offence.thread, 1, &sim->spare_words);
    sim->steps += REPORT_STEPS;
    return finding;
}

sim_finding *sim_report_lanes(sim_state *sim, sim_cause cause, sim_site site, const sim_warp *warp,
                              sim_lanes lanes, sim_offence first)
{
    first.thread = warp->first_thread + sim_first_lane(lanes);
    sim_finding *finding = sim_report(sim, cause, site, first);
    if (finding)
        sim_set_add(&finding->threads, warp->first_thread, lanes & (lanes - 1), &sim->spare_words);
    return finding;
}

void sim_report_elements(sim_state *sim, sim_finding *finding, int64_t first, int64_t last)
{
    if (!finding)
        return;
    const bool has_some = finding->elements.count;
    finding->lowest_index = has_some ? ga_min(finding->lowest_index, first) : first;
    finding->highest_index = has_some ? ga_max(finding->highest_index, last) : last;
    for (int64_t index = first; index <= last; index++) {
        sim_set_add(&finding->elements, index, 1, &sim->spare_words);
        sim->steps += REPORT_STEPS;
    }
}

sim_traffic *sim_traffic_at(sim_state *sim, sim_site site)
{
    sim_results *results = sim->results;
    const uint64_t known = sim_map_get(&sim->traffic_at, key_of(site));
    if (known)
        return &results->traffic[known - 1];
    sim_traffic *traffic = SIM_APPEND(results->traffic, results->traffic_count);
    if (!traffic || !sim_map_put(&sim->traffic_at, key_of(site), results->traffic_count))
        return sim_checked(sim, NULL);
    traffic->site = site;
    return traffic;
}
