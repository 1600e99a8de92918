/* Guesses when a block is waiting for another.
 *
 * A poll is a volatile or atomic read, which a thread may repeat until another thread changes the
 * value. A block's polls of global memory are counted in batches, each twice as long as the last.
 * The block seems to wait if a batch stays within the address range of the batch before, and the
 * block has not itself written in that range.
 *
 * That rules out a loop over a volatile array, which moves on to new addresses, and threads that
 * take turns at a lock, which write it. A wrong guess only changes the order in which blocks
 * run. */
#include "simulator/machine/internal.h"

enum { FIRST_LENGTH = 32 };

static sim_polls no_polls(uint64_t length)
{
    return (sim_polls){.length = length, .lowest = UINT64_MAX};
}

static bool covers(const sim_polls *polls, uint64_t address)
{
    return polls->lowest <= address && address <= polls->highest;
}

void sim_forget_polls(sim_block *block)
{
    block->polls = block->earlier_polls = no_polls(FIRST_LENGTH);
}

void sim_note_poll(sim_block *block, uint64_t address)
{
    sim_polls *polls = &block->polls;
    polls->lowest = address < polls->lowest ? address : polls->lowest;
    polls->highest = address > polls->highest ? address : polls->highest;
    polls->count++;
}

void sim_note_change(sim_block *block, uint64_t address)
{
    block->polls.has_changed |= covers(&block->earlier_polls, address);
    block->changes++;
}

bool sim_seems_to_wait(sim_block *block)
{
    const sim_polls polls = block->polls, *earlier = &block->earlier_polls;
    if (polls.count < polls.length)
        return false;
    if (!polls.has_changed && covers(earlier, polls.lowest) && covers(earlier, polls.highest)) {
        sim_forget_polls(block);
        return true;
    }
    block->earlier_polls = polls;
    block->polls = no_polls(2 * polls.length);
    return false;
}
