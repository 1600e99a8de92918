/* Runs blocks on one core, in the fixed order, and lets them wait for each other.
 *
 * A GPU starts blocks from 0 up, and holds only so many at once. So when a block waits, it is set
 * aside, and the lowest block that has not started yet is started. That goes on until the GPU would
 * be full. The waiting blocks then take turns. They share one block's fuel, which is renewed
 * whenever one of them ends, so a wait that never ends is found as soon in a large grid as in a
 * small one. */
#include <stdlib.h>

#include "simulator/machine/internal.h"

/* A turn that changes global memory is probably useful work, so only 1 / DISCOUNT of its fuel is
 * charged to the fuel that the waiting blocks share. */
enum { DISCOUNT = 8 };

typedef struct {
    sim_machine *machine;
    sim_order order;
    uint32_t next_position; /* every block before this position in the order has started */
    uint32_t next_number;   /* every block with a number below this has started */
    uint32_t started;
    uint32_t resident_blocks; /* how many blocks the GPU holds at once, or 0 until that is needed */
    /* The blocks' states. Those that wait come first, the oldest at the front; the rest are
     * free. */
    sim_block **states;
    uint32_t state_count, waiting;
    bool goes_backward;
    uint64_t shared_fuel; /* the fuel that waiting blocks have used since one of them last ended */
} scheduler;

static bool has_started(const scheduler *s, uint32_t number)
{
    return number < s->next_number || sim_position_of(s->order, number) < s->next_position;
}

static void add_state(scheduler *s, sim_block *state)
{
    sim_block **added =
        state ? sim_append((void *)&s->states, &s->state_count, sizeof(void *)) : NULL;
    if (added)
        *added = state;
    else
        s->machine->status = SIM_NO_MEMORY;
}

static void start(scheduler *s, uint32_t number)
{
    if (s->waiting == s->state_count)
        add_state(s, sim_new_block(s->machine));
    if (s->waiting == s->state_count)
        return;
    s->machine->has_overlapped |= s->waiting > 0;
    sim_start_block(s->states[s->waiting], number, s->started++);
    s->waiting += sim_run_block(s->states[s->waiting]);
}

static void start_next_in_order(scheduler *s)
{
    while (sim_block_at(s->order, s->next_position) < s->next_number)
        s->next_position++;
    start(s, sim_block_at(s->order, s->next_position++));
}

/* Starts the lowest block that has not started. Returns false if the GPU would have no room. */
static bool start_lowest(scheduler *s)
{
    while (has_started(s, s->next_number))
        s->next_number++;
    /* The shuffle may have started the oldest waiting block before a GPU would have. If so, that
     * block does not count as resident. */
    const uint32_t held = s->waiting - (s->states[0]->number > s->next_number);
    const sim_launch *launch = s->machine->launch;
    if (!s->resident_blocks)
        s->resident_blocks = launch->count_resident_blocks(launch->context);
    if (held >= s->resident_blocks) {
        s->machine->was_full = true;
        return false;
    }
    start(s, s->next_number++);
    return true;
}

static bool has_ended(const sim_block *block)
{
    for (const sim_warp *warp = block->warps; warp < sim_end_of_warps(block); warp++)
        if (warp->live)
            return false;
    return true;
}

static void give_turn(scheduler *s, sim_block *block)
{
    const uint64_t fuel = block->fuel, changes = block->changes;
    sim_check_interrupts(block);
    if (sim_run_block(block))
        s->shared_fuel += (block->fuel - fuel) / (block->changes == changes ? 1 : DISCOUNT);
    else
        s->shared_fuel = 0;
}

static void take_turns(scheduler *s)
{
    if (s->shared_fuel > sim_fuel_for_a_block(s->machine->launch)) {
        /* The shared fuel is used up, so the oldest block is made to stop as endless. */
        s->states[0]->fuel_limit = s->states[0]->next_check = 0;
        s->goes_backward = false;
    }
    for (uint32_t i = 0; i < s->waiting; i++)
        give_turn(s, s->states[s->goes_backward ? s->waiting - 1 - i : i]);
    /* The direction alternates, so that a chain of blocks that each wait for a neighbour ends
     * within two rounds, whether they wait for the block before or the block after. */
    s->goes_backward = !s->goes_backward;

    uint32_t kept = 0;
    for (uint32_t i = 0; i < s->waiting; i++) {
        sim_block *block = s->states[i];
        if (!has_ended(block)) {
            s->states[i] = s->states[kept];
            s->states[kept++] = block;
        }
    }
    s->waiting = kept;
}

void sim_run_in_order(sim_block *first, bool waits, sim_order order, uint32_t started)
{
    scheduler s = {
        .machine = first->machine, .order = order, .next_position = started, .started = started};
    add_state(&s, first);
    s.waiting = waits && s.state_count;
    while (s.machine->status == SIM_FINISHED && (s.started < order.count || s.waiting))
        if (!s.waiting)
            start_next_in_order(&s);
        else if (s.started == order.count || !start_lowest(&s))
            take_turns(&s);
    free((void *)s.states);
}
