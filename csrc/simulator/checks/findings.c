/* Gathers reports into one finding for each cause and site, and requests into one sum for each
 * site. The records come out the same in whatever order the cores add to them. */
#include <stdio.h>
#include <stdlib.h>

#include "simulator/checks/internal.h"

enum { REPORT_FUEL = 24 }; /* for a report, and for each of its elements */

/* A block's notes. */
typedef struct {
    uint64_t sequence;
    /* A small cache of the advice that it has given, since a loop gives the same again and again.
     */
    struct given {
        uint64_t key;
        int64_t index;
        sim_thread thread;
        sim_lanes threads;
        int ways;
    } advice[128];
} finding_notes;

static finding_notes *notes_of(sim_block *block)
{
    return sim_allocate_once(block, &block->notes[SIM_FINDING_NOTES], sizeof(finding_notes));
}

sim_moment sim_now(sim_block *block)
{
    finding_notes *notes = notes_of(block);
    return (sim_moment){block->position, notes ? ++notes->sequence : 0};
}

static uint64_t key_of(sim_site site)
{
    return (uint64_t)site.location << 40 | (uint64_t)(site.allocation + 1) << 9 |
           site.is_write << 8;
}

/* Findings */

static sim_finding *finding_for(sim_results *results, const sim_report *report, sim_moment now)
{
    const uint64_t key = key_of(report->site) | report->cause;
    const uint64_t known = sim_map_get(&results->finding_at, key);
    if (known)
        return &results->findings[known - 1];
    sim_finding *finding = SIM_APPEND(results->findings, results->finding_count);
    if (!finding || !sim_map_put(&results->finding_at, key, results->finding_count))
        return NULL;
    *finding = (sim_finding){
        .moment = now, .cause = report->cause, .site = report->site, .first = report->violation};
    return finding;
}

/* A finding shows the lowest thread, and that thread's lowest index that is not negative. */
static bool is_better_example(const sim_violation *a, const sim_violation *b)
{
    return a->thread != b->thread ? a->thread < b->thread : a->index >= 0 && a->index < b->index;
}

static void add_elements(sim_finding *finding, int64_t first, int64_t count, size_t *spare_words)
{
    const bool has_some = finding->elements.count;
    const int64_t last = first + count - 1;
    finding->lowest_index = has_some ? ga_min(finding->lowest_index, first) : first;
    finding->highest_index = has_some ? ga_max(finding->highest_index, last) : last;
    sim_set_add(&finding->elements, first, (1U << count) - 1, spare_words);
}

static void add_report(sim_finding *finding, const sim_report *report, size_t *spare_words)
{
    const sim_violation *violation = &report->violation;
    if (is_better_example(violation, &finding->first))
        finding->first = *violation;
    if (report->text && finding->first.thread == violation->thread)
        snprintf(finding->text, sizeof finding->text, "%.*s", report->text->length,
                 report->text->start);
    finding->ways = (int)ga_max(finding->ways, report->ways);
    sim_set_add(&finding->threads, violation->thread, report->threads | 1, spare_words);
    if (report->elements)
        add_elements(finding, violation->index, report->elements, spare_words);
}

static void record(sim_block *block, const sim_report *report)
{
    sim_results *results = sim_results_of(block);
    const sim_moment now = sim_now(block);
    sim_lock(block->machine);
    sim_finding *finding = sim_checked(block, finding_for(results, report, now));
    if (finding) {
        finding->moment = sim_is_earlier(now, finding->moment) ? now : finding->moment;
        add_report(finding, report, &results->spare_words);
    }
    /* A full set counts a member each time that it is added, so the order would show. */
    if (!results->spare_words)
        sim_require_order(block);
    sim_unlock(block->machine);
}

void sim_report_error(sim_block *block, const sim_report *report)
{
    sim_use_fuel(block, (uint64_t)REPORT_FUEL * (1 + report->elements));
    record(block, report);
}

void sim_report_advice(sim_block *block, const sim_report *report)
{
    finding_notes *notes = notes_of(block);
    if (!notes)
        return;
    const struct given next = {key_of(report->site), report->violation.index,
                               report->violation.thread, report->threads, report->ways};
    const uint32_t slot = next.thread / PTX_WARP_SIZE +
                          37 * (report->site.location + 3 * report->site.allocation) +
                          64 * report->site.is_write;
    struct given *last = &notes->advice[slot % (sizeof notes->advice / sizeof *last)];
    const bool adds_nothing = next.key == last->key && next.thread == last->thread &&
                              next.threads == last->threads && next.index >= last->index &&
                              next.ways <= last->ways;
    if (!adds_nothing) {
        *last = next;
        record(block, report);
    }
}

/* Traffic */

static sim_traffic *sum_for(sim_results *results, const sim_traffic *part)
{
    const uint64_t known = sim_map_get(&results->traffic_at, key_of(part->site));
    if (known)
        return &results->traffic[known - 1];
    sim_traffic *sum = SIM_APPEND(results->traffic, results->traffic_count);
    if (!sum || !sim_map_put(&results->traffic_at, key_of(part->site), results->traffic_count))
        return NULL;
    *sum = (sim_traffic){.moment = part->moment, .site = part->site};
    return sum;
}

void sim_add_traffic(sim_block *block, sim_traffic traffic)
{
    sim_lock(block->machine);
    sim_traffic *sum = sim_checked(block, sum_for(sim_results_of(block), &traffic));
    if (sum) {
        sum->moment = sim_is_earlier(traffic.moment, sum->moment) ? traffic.moment : sum->moment;
        sum->requests += traffic.requests;
        sum->sectors += traffic.sectors;
        sum->bytes += traffic.bytes;
        sum->unavoidable_bytes += traffic.unavoidable_bytes;
    }
    sim_unlock(block->machine);
}

/* Both kinds of record start with their moment. */
static int compare_moments(const void *a, const void *b)
{
    const sim_moment x = *(const sim_moment *)a, y = *(const sim_moment *)b;
    return sim_is_earlier(y, x) - sim_is_earlier(x, y);
}

void sim_sort_records(sim_results *results)
{
    if (results->findings)
        qsort(results->findings, results->finding_count, sizeof(sim_finding), compare_moments);
    if (results->traffic)
        qsort(results->traffic, results->traffic_count, sizeof(sim_traffic), compare_moments);
}
