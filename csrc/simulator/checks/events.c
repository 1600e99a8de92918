/* Builds and searches the graph of fences; see events.h. */
#include "simulator/checks/events.h"

#include <stdlib.h>

enum { HASTY_STEPS = 64, NODE_FUEL = 16 };

typedef struct {
    sim_event parents[2];
    sim_covered covered; /* no lanes, for a node that only joins its parents */
    /* For a release, the first release at its address. A later release at one address includes
     * every earlier one, so a search need not walk back through each time that a lock was held. */
    sim_event sequence;
    /* The last search that reached the node. In that search: the next node in the queue, and the
     * next fence of the same block that was visited. */
    uint32_t search;
    sim_event next_queued, next_of_block;
} node;

typedef struct {
    uint32_t last_clock; /* the clock at the block's latest fence */
    sim_event last_release;
    uint32_t search;   /* the last search that visited one of its fences */
    sim_event visited; /* the first of the fences that that search visited */
} block_fences;

/* The search is breadth first. It stops at its answer, and goes on from there if the next question
 * is about the same set, as it is when a block reads what all the others have written. */
struct sim_events {
    node *nodes;
    uint32_t count, search;
    sim_event root, queue_front, queue_back;
    sim_map last_releases; /* of each thread */
    block_fences blocks[];
};

static sim_event add_node(sim_block *block, node added)
{
    struct sim_events *graph = sim_results_of(block)->events;
    sim_use_fuel(block, NODE_FUEL);
    node *place = sim_checked(block, SIM_APPEND(graph->nodes, graph->count));
    if (!place)
        return 0;
    *place = added;
    return graph->count;
}

static node *node_of(const struct sim_events *graph, sim_event event)
{
    return &graph->nodes[event - 1];
}

sim_event sim_add_fence(sim_block *block, sim_event earlier, sim_covered covered)
{
    sim_results *results = sim_results_of(block);
    const size_t bytes =
        sizeof *results->events + block->machine->block_count * sizeof(block_fences);
    if (!results->events)
        results->events = sim_allocate(block, bytes);
    if (!results->events)
        return 0;
    uint32_t *last_clock = &results->events->blocks[block->number].last_clock;
    *last_clock = ga_max(*last_clock, covered.clock);
    return add_node(block, (node){.parents = {earlier}, .covered = covered});
}

sim_event sim_add_release(sim_block *block, sim_event earlier, sim_event known, sim_covered own)
{
    const sim_event release = sim_add_fence(block, earlier, own);
    struct sim_events *graph = sim_results_of(block)->events;
    if (!release)
        return 0;
    node_of(graph, release)->parents[1] = known;
    node_of(graph, release)->sequence = earlier ? node_of(graph, earlier)->sequence : release;
    if (!own.lanes)
        return release;
    graph->blocks[block->number].last_release = release;
    if (!sim_map_put(&graph->last_releases, own.first_thread + sim_first_lane(own.lanes), release))
        sim_checked(block, NULL);
    return release;
}

static bool is_parent(const struct sim_events *graph, sim_event parent, sim_event child)
{
    return node_of(graph, child)->parents[0] == parent ||
           node_of(graph, child)->parents[1] == parent;
}

sim_event sim_join(sim_block *block, sim_event a, sim_event b)
{
    const struct sim_events *graph = sim_results_of(block)->events;
    const sim_event older = ga_min(a, b), newer = ga_max(a, b);
    if (!older || a == b || is_parent(graph, older, newer))
        return newer;
    /* A warp's lanes often make the same join one after another. */
    for (sim_event last = graph->count; last > newer && last + 2 > graph->count; last--)
        if (is_parent(graph, a, last) && is_parent(graph, b, last))
            return last;
    return add_node(block, (node){.parents = {newer, older}});
}

/* Searching */

static void enqueue(struct sim_events *graph, sim_event event)
{
    if (!event || node_of(graph, event)->search == graph->search)
        return;
    node_of(graph, event)->search = graph->search;
    node_of(graph, event)->next_queued = 0;
    *(graph->queue_front ? &node_of(graph, graph->queue_back)->next_queued : &graph->queue_front) =
        event;
    graph->queue_back = event;
}

/* Visits the node at the front of the queue, and returns it. */
static const node *visit_next(struct sim_events *graph, uint32_t block_threads)
{
    const sim_event event = graph->queue_front;
    node *visited = node_of(graph, event);
    graph->queue_front = visited->next_queued;
    enqueue(graph, visited->parents[0]);
    enqueue(graph, visited->parents[1]);
    if (visited->covered.lanes) {
        block_fences *fences = &graph->blocks[visited->covered.first_thread / block_threads];
        visited->next_of_block = fences->search == graph->search ? fences->visited : 0;
        fences->search = graph->search;
        fences->visited = event;
    }
    return visited;
}

static bool is_covered(sim_covered covered, sim_epoch access, uint32_t block_threads)
{
    const uint32_t lane = access.thread - covered.first_thread;
    if (lane < PTX_WARP_SIZE && covered.lanes >> lane & 1 && access.clock <= covered.clock)
        return true;
    return access.clock <= covered.at_barrier &&
           access.thread / block_threads == covered.first_thread / block_threads;
}

/* Returns the last release by the access's thread, or else by its block, if that release covers the
 * access. Otherwise returns 0. */
static sim_event find_release(const struct sim_events *graph, sim_epoch access,
                              uint32_t block_threads)
{
    const sim_event releases[] = {sim_map_get(&graph->last_releases, access.thread),
                                  graph->blocks[access.thread / block_threads].last_release};
    for (int i = 0; i < 2; i++)
        if (releases[i] && is_covered(node_of(graph, releases[i])->covered, access, block_threads))
            return releases[i];
    return 0;
}

bool sim_covers(sim_block *block, sim_event set, sim_epoch access, bool is_hasty)
{
    struct sim_events *graph = sim_results_of(block)->events;
    const uint32_t block_threads = block->machine->block_threads;
    const block_fences *fences = set ? &graph->blocks[access.thread / block_threads] : NULL;
    if (!fences || access.clock > fences->last_clock)
        return false;
    if (set != graph->root) {
        graph->root = set;
        graph->search++;
        graph->queue_front = 0;
        enqueue(graph, set);
    }
    for (sim_event each = fences->search == graph->search ? fences->visited : 0; each;
         each = node_of(graph, each)->next_of_block) {
        sim_use_fuel(block, 1);
        if (is_covered(node_of(graph, each)->covered, access, block_threads))
            return true;
    }
    const sim_event release = find_release(graph, access, block_threads);
    for (uint32_t steps = 0; graph->queue_front && !(is_hasty && steps == HASTY_STEPS); steps++) {
        sim_use_fuel(block, 1);
        if (release && graph->queue_front >= release &&
            node_of(graph, graph->queue_front)->sequence == node_of(graph, release)->sequence)
            return true;
        if (is_covered(visit_next(graph, block_threads)->covered, access, block_threads))
            return true;
    }
    return false;
}

void sim_free_events(sim_results *results)
{
    if (!results->events)
        return;
    free(results->events->nodes);
    sim_map_clear(&results->events->last_releases);
}
