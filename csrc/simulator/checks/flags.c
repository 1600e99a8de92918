/* Records polls, and writes to flags; see flags.h. */
#include "simulator/checks/flags.h"

enum {
    WHOLE_BLOCK = SIM_MAX_BLOCK_THREADS, /* stands for any thread, in a key */
    /* A write to a flag advances the clock only to improve a message. It stops doing so at this
     * value, which leaves the rest of the clock's range for barriers. */
    LAST_FLAG_CLOCK = 1 << (SIM_CLOCK_BITS - 2),
};

/* A block's latest write to what may be a flag. */
typedef struct {
    uint64_t address;
    sim_epoch epoch;
    uint32_t at_barrier;
} flag_write;

/* Returns the block's map from the key of a poll to the clock at the first such poll, or NULL. */
static sim_map *polls_of(const sim_block *block)
{
    return block->notes[SIM_FLAG_NOTES];
}

static uint64_t key_of(uint64_t address, uint32_t thread, sim_poll_kind kind)
{
    return sim_key_of(address / 4, 2 * thread + kind);
}

void sim_start_flags(sim_block *block)
{
    if (polls_of(block))
        sim_map_clear(polls_of(block));
}

void sim_free_flags(sim_machine *machine)
{
    for (sim_block *block = machine->blocks; block; block = block->next)
        sim_start_flags(block);
}

static void note_poll(sim_block *block, uint64_t key)
{
    sim_map *polls = sim_allocate_once(block, &block->notes[SIM_FLAG_NOTES], sizeof *polls);
    if (polls && !sim_map_get(polls, key) && !sim_map_put(polls, key, sim_clocks_of(block)->now))
        sim_checked(block, NULL);
}

static void note_polls(const sim_request *request, sim_poll_kind kind)
{
    const sim_warp *warp = request->warp;
    SIM_EACH_LANE (lane, request->valid)
        for (int at = 0; at < request->bytes; at += 4) {
            const uint64_t address = sim_address_of(request, lane) + at;
            note_poll(warp->block, key_of(address, warp->index * PTX_WARP_SIZE + lane, kind));
            note_poll(warp->block, key_of(address, WHOLE_BLOCK, kind));
        }
}

static void note_write(const sim_request *request)
{
    sim_block *block = request->warp->block;
    sim_clocks *clocks = sim_clocks_of(block);
    flag_write *flags = sim_allocate_once(block, &sim_results_of(block)->flags,
                                          block->machine->block_count * sizeof *flags);
    const unsigned lane = sim_first_lane(request->valid);
    if (flags && clocks->now < LAST_FLAG_CLOCK)
        flags[block->number] = (flag_write){sim_address_of(request, lane),
                                            {request->warp->first_thread + lane, sim_tick(clocks)},
                                            clocks->at_barrier};
}

void sim_note_flags(const sim_request *request)
{
    const ptx_instruction *access = request->instruction;
    if (access->is_waited_on)
        note_polls(request, SIM_WAIT);
    if (access->is_waited_on || (access->is_poll && ptx_is_atomic(access) && !access->is_only_data))
        note_polls(request, SIM_TICKET);
    if (access->opcode == PTX_ST && request->space == PTX_GLOBAL)
        sim_results_of(request->warp->block)->has_fence = true;
    if (request->site.is_write && access->operation != PTX_BY_CAS)
        note_write(request);
}

bool sim_has_polled(const sim_block *block, sim_thread thread, uint64_t address, sim_poll_kind kind)
{
    const sim_map *polls = polls_of(block);
    const uint64_t clock = polls ? sim_map_get(polls, key_of(address, WHOLE_BLOCK, kind)) : 0;
    return clock && (clock <= sim_clocks_of(block)->at_barrier ||
                     sim_map_get(polls, key_of(address, thread - block->first_thread, kind)));
}

bool sim_lacks_a_fence(const sim_block *block, sim_thread thread, sim_epoch earlier)
{
    const flag_write *flags = sim_results_of(block)->flags;
    if (!flags)
        return false;
    const flag_write flag = flags[earlier.thread / block->machine->block_threads];
    const uint32_t covered =
        earlier.thread == flag.epoch.thread ? flag.epoch.clock : flag.at_barrier;
    return earlier.clock <= covered && sim_has_polled(block, thread, flag.address, SIM_TICKET);
}
