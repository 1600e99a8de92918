/* Counts the threads that write each element of a buffer, and remembers the last of them. */
#include "simulator/checks/internal.h"

enum { UNKNOWN_ELEMENT_BYTES = 4 };

typedef struct {
    sim_writers writers;
    /* Two threads may write an element by turns, and each must count once. So this has the pairs of
     * an element and a thread that have been counted, for the blocks that may still write. */
    sim_set counted;
    uint32_t block; /* the last block that wrote the buffer */
} writer_notes;

const sim_writers *sim_writers_of(const sim_allocation *allocation)
{
    const writer_notes *notes = allocation->notes[SIM_WRITER_NOTES];
    return notes && notes->writers.last_writer ? &notes->writers : NULL;
}

static bool is_first_write(sim_block *block, writer_notes *notes, int64_t element,
                           sim_thread thread)
{
    const uint64_t pair = (uint64_t)element * SIM_MAX_THREADS + thread;
    return sim_set_add(&notes->counted, pair, 1, &sim_results_of(block)->spare_words);
}

static void count_writer(sim_block *block, writer_notes *notes, int64_t element, sim_thread thread)
{
    sim_writers *writers = &notes->writers;
    const uint32_t before = writers->last_writer[element];
    writers->last_writer[element] = thread + 1;
    if (!before || before == thread + 1)
        return;
    if (sim_is_in_block(block, before - 1) || block->machine->has_overlapped) {
        is_first_write(block, notes, element, before - 1);
        if (!is_first_write(block, notes, element, thread))
            return;
    }
    if (!writers->other_writers)
        writers->other_writers = sim_allocate(block, writers->elements * sizeof(uint32_t));
    if (writers->other_writers)
        writers->other_writers[element]++;
}

static void count_writers(sim_request *request)
{
    sim_block *block = request->warp->block;
    sim_allocation *allocation = request->place.allocation;
    const bool is_buffer = request->site.allocation >= (int)block->machine->ptx->variable_count;
    if (!request->site.is_write || !is_buffer || !sim_require_order(block))
        return;
    writer_notes *notes =
        sim_allocate_once(block, &allocation->notes[SIM_WRITER_NOTES], sizeof *notes);
    if (!notes)
        return;
    if (notes->block != block->number && !block->machine->has_overlapped) {
        sim_results_of(block)->spare_words += notes->counted.words.count;
        sim_set_clear(&notes->counted);
    }
    notes->block = block->number;

    const int shift = __builtin_ctz(allocation->element_bytes ? allocation->element_bytes
                                                              : UNKNOWN_ELEMENT_BYTES);
    sim_writers *writers = &notes->writers;
    writers->elements = ga_ceil_div(allocation->size, 1 << shift);
    SIM_EACH_LANE (lane, request->lanes) {
        const sim_range bytes = sim_bytes_of(request, lane, (sim_range){0, request->bytes});
        if (bytes.start >= bytes.end)
            continue;
        if (!writers->last_writer)
            writers->last_writer = sim_allocate(block, writers->elements * sizeof(uint32_t));
        for (int64_t i = bytes.start >> shift; writers->last_writer && i << shift < bytes.end; i++)
            count_writer(block, notes, i, request->warp->first_thread + lane);
    }
}

static void free_sets(sim_machine *machine)
{
    for (const sim_allocation *each = machine->allocations; each; each = each->next) {
        writer_notes *notes = each->notes[SIM_WRITER_NOTES];
        if (notes)
            sim_set_clear(&notes->counted);
    }
}

const sim_observer sim_writer_count = {.access = count_writers, .finish = free_sets};
