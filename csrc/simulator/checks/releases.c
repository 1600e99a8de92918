/* Follows the fences that each thread knows, through flags, locks and barriers; see releases.h. */
#include "simulator/checks/releases.h"

#include "simulator/ptx/types.h"

/* The two scopes. What a thread knows for the device, it also knows for its block. */
enum { BLOCK, DEVICE, SCOPES };

/* Flags advance the clock only to improve a message, so they stop while it has room for barriers.
 */
enum { LAST_FLAG_CLOCK = 1 << (SIM_CLOCK_BITS - 2) };

typedef struct {
    sim_event known[SCOPES];
    sim_event unfenced[SCOPES];  /* what a lock has passed on, and a fence has yet to acquire */
    sim_event last_seen[SCOPES]; /* what the last poll acquired, so that a spin adds no nodes */
    uint64_t last_released;      /* an address that has all that the thread knows, or 0 */
    uint64_t lock;               /* the address of the lock that the thread took last */
} thread_state;

/* For each scope, the lanes that have taken a lock and not fenced since; and those of them that
 * have used memory in the meantime, so that their lock protects nothing. */
typedef struct {
    sim_lanes unfenced[SCOPES], exposed[SCOPES];
} warp_state;

/* This file's data in a block's notes. */
typedef struct {
    bool is_used, has_news; /* any thread's state is set; and has changed since the last barrier */
    sim_map polled; /* maps a word, with a thread or WHOLE_BLOCK, to the clock of its first poll */
    warp_state warps[SIM_MAX_BLOCK_THREADS / PTX_WARP_SIZE];
    thread_state threads[];
} block_state;

enum { WHOLE_BLOCK = SIM_MAX_BLOCK_THREADS };

/* A block's latest write to what may be a flag. */
typedef struct {
    uint64_t address;
    sim_stamp stamp;
    uint32_t at_barrier;
} flag_write;

/* Returns NULL unless a thread of the block has fenced or polled. */
static block_state *state_of(const sim_block *block)
{
    block_state *state =
        atomic_load_explicit(&block->notes[SIM_RELEASE_NOTES], memory_order_relaxed);
    return state && state->is_used ? state : NULL;
}

static size_t state_bytes(const sim_block *block)
{
    return sizeof(block_state) +
           (size_t)block->machine->warp_count * sizeof(thread_state[PTX_WARP_SIZE]);
}

static block_state *use_state(sim_block *block)
{
    block_state *state =
        sim_allocate_once(block, &block->notes[SIM_RELEASE_NOTES], state_bytes(block));
    if (state)
        state->is_used = true;
    return state;
}

static thread_state *thread_of(block_state *state, const sim_warp *warp, unsigned lane)
{
    return &state->threads[warp->index * PTX_WARP_SIZE + lane];
}

void sim_start_releases(sim_block *block)
{
    block_state *state = state_of(block);
    if (state) {
        sim_map_clear(&state->polled);
        memset(state, 0, state_bytes(block));
    }
}

void sim_free_releases(sim_machine *machine)
{
    sim_results *results = machine->context;
    for (const sim_block *block = machine->blocks; block; block = block->next)
        if (state_of(block))
            sim_map_clear(&state_of(block)->polled);
    sim_map_clear(&results->released);
    sim_free_events(results);
}

/* Adds sets of fences, one for each scope, to those in `to`. */
static void learn(sim_block *block, sim_event *to, sim_event in_block, sim_event in_device)
{
    const bool are_alike = to[BLOCK] == to[DEVICE] && (!in_block || in_block == in_device);
    to[DEVICE] = sim_join(block, to[DEVICE], in_device);
    to[BLOCK] =
        are_alike ? to[DEVICE] : sim_join(block, to[BLOCK], sim_join(block, in_block, in_device));
}

/* Fences */

/* Returns `known` with a fence of these lanes. It also covers the lanes that they have met at a
 * __syncwarp, for which they must all have the same clocks. */
static sim_event add_fence(const sim_warp *warp, sim_lanes lanes, sim_event known, uint32_t clock)
{
    sim_block *block = warp->block;
    const sim_clocks *clocks = sim_clocks_of(block);
    const sim_warp_clocks *own = &clocks->warps[warp->index];
    const sim_lanes threads =
        SIM_ALL_LANES >>
        ga_max(0, (int64_t)(warp->index + 1) * PTX_WARP_SIZE - block->machine->block_threads);
    if (own->at_barrier > clocks->at_barrier && lanes != threads)
        known = sim_add_fence(block, known,
                              (sim_covered){warp->first_thread, threads, own->at_barrier, 0});
    for (sim_lanes rest = own->has_pairs ? threads : 0, met; rest; rest &= ~met) {
        const uint32_t *row = own->at_pair[sim_first_lane(lanes)], at = row[sim_first_lane(rest)];
        met = rest & sim_lanes_equal_to(row, at);
        if (at > clocks->at_barrier)
            known = sim_add_fence(block, known, (sim_covered){warp->first_thread, met, at, 0});
    }
    return sim_add_fence(block, known,
                         (sim_covered){warp->first_thread, lanes, clock, clocks->at_barrier});
}

/* The launch must run on one core from its first fence on, because what a thread acquires depends
 * on the order of blocks. */
void sim_pass_fence(const sim_warp *warp, sim_lanes lanes, bool is_block_scoped)
{
    sim_block *block = warp->block;
    block_state *state = sim_require_order(block) ? use_state(block) : NULL;
    if (!state)
        return;
    state->has_news = true;
    if (!is_block_scoped)
        sim_results_of(block)->has_fence = true;
    state->warps[warp->index].unfenced[BLOCK] &= ~lanes;
    state->warps[warp->index].unfenced[DEVICE] &= is_block_scoped ? SIM_ALL_LANES : ~lanes;
    uint32_t known[PTX_WARP_SIZE] = {0};
    SIM_EACH_LANE (lane, lanes) {
        thread_state *thread = thread_of(state, warp, lane);
        learn(block, thread->known, thread->unfenced[BLOCK],
              is_block_scoped ? 0 : thread->unfenced[DEVICE]);
        known[lane] = thread->known[BLOCK];
    }
    /* Lanes that know the same share one fence. */
    const uint32_t clock = sim_tick(sim_clocks_of(block));
    const bool has_pairs = sim_clocks_of(block)->warps[warp->index].has_pairs;
    for (sim_lanes alike; lanes; lanes &= ~alike) {
        const sim_event before = known[sim_first_lane(lanes)];
        alike = lanes & (has_pairs ? -lanes : sim_lanes_equal_to(known, before));
        const sim_event after = add_fence(warp, alike, before, clock);
        SIM_EACH_LANE (lane, alike) {
            thread_state *thread = thread_of(state, warp, lane);
            thread->last_released = thread->unfenced[BLOCK] = 0;
            thread->known[BLOCK] = after;
            if (!is_block_scoped) {
                thread->known[DEVICE] = after;
                thread->unfenced[DEVICE] = 0;
            }
        }
    }
}

/* Barriers */

static void pool(sim_block *block, sim_event *pooled, const thread_state *threads, sim_lanes lanes)
{
    const thread_state *previous = NULL;
    SIM_EACH_LANE (lane, lanes) {
        const thread_state *thread = &threads[lane];
        if (!previous || memcmp(thread->known, previous->known, sizeof thread->known) != 0)
            learn(block, pooled, thread->known[BLOCK], thread->known[DEVICE]);
        /* A barrier is also a fence of the block. */
        learn(block, pooled, thread->unfenced[BLOCK], 0);
        previous = thread;
    }
}

static void hand_out(const sim_event *pooled, thread_state *threads, sim_lanes lanes)
{
    SIM_EACH_LANE (lane, lanes) {
        memcpy(threads[lane].known, pooled, sizeof threads[lane].known);
        threads[lane].last_released = threads[lane].unfenced[BLOCK] = 0;
    }
}

void sim_share_in_block(sim_block *block)
{
    block_state *state = state_of(block);
    if (!state || !state->has_news)
        return;
    state->has_news = false;
    sim_event pooled[SCOPES] = {0};
    const sim_warp *end = block->warps + block->machine->warp_count;
    for (const sim_warp *warp = block->warps; warp < end; warp++)
        pool(block, pooled, thread_of(state, warp, 0), SIM_ALL_LANES);
    for (const sim_warp *warp = block->warps; warp < end; warp++) {
        hand_out(pooled, thread_of(state, warp, 0), SIM_ALL_LANES);
        state->warps[warp->index].unfenced[BLOCK] = 0;
    }
}

void sim_share_in_warp(const sim_warp *warp, sim_lanes lanes)
{
    block_state *state = state_of(warp->block);
    if (!state || !state->has_news)
        return;
    sim_event pooled[SCOPES] = {0};
    pool(warp->block, pooled, thread_of(state, warp, 0), lanes);
    hand_out(pooled, thread_of(state, warp, 0), lanes);
}

/* Flags and locks */

static uint64_t key_of(uint64_t address, uint32_t number)
{
    return sim_key_of(address / 4, number);
}

/* Returns the key of what has been released at an address, to a block or to the device. */
static uint64_t release_key(const sim_block *block, uint64_t address, int scope)
{
    return key_of(address, scope == BLOCK ? block->number + 1 : 0);
}

/* Returns the widest scope in which a request releases and acquires. */
static int scope_of(const sim_request *request)
{
    return request->space == PTX_SHARED || request->instruction->ordering & PTX_CTA ? BLOCK
                                                                                    : DEVICE;
}

static uint64_t address_of(const sim_request *request, unsigned lane)
{
    return request->place.start + sim_offset_of(request, lane);
}

/* Returns true if a lane's store, exchange or compare-and-swap has 0 as its new value. */
static bool writes_zero(const sim_request *request, unsigned lane)
{
    uint64_t values[PTX_WARP_SIZE];
    sim_read_source(request->warp, request->op, request->instruction->source_count - 1, values);
    return !ptx_extend(values[lane], request->instruction->type);
}

/* Returns true if a lane swaps something in for a 0, which is how a lock is taken. */
static bool takes_a_lock(const sim_request *request, unsigned lane)
{
    const ptx_instruction *access = request->instruction;
    const bool swaps = access->operation == PTX_BY_CAS || access->operation == PTX_BY_EXCH ||
                       access->opcode == PTX_ST;
    return swaps && !(access->ordering & PTX_ACQUIRE) &&
           !ptx_load_bits(request->place.data + sim_offset_of(request, lane),
                          request->value_bytes) &&
           !writes_zero(request, lane);
}

static void remember_poll(const sim_request *request, block_state *state, unsigned lane)
{
    sim_block *block = request->warp->block;
    const uint32_t numbers[] = {request->warp->index * PTX_WARP_SIZE + lane, WHOLE_BLOCK};
    for (int at = 0; at < request->bytes; at += 4)
        for (int i = 0; i < 2; i++) {
            const uint64_t key = key_of(address_of(request, lane) + at, numbers[i]);
            if (!sim_map_get(&state->polled, key) &&
                !sim_map_put(&state->polled, key, sim_clocks_of(block)->now))
                sim_checked(block, NULL);
        }
}

static void acquire(const sim_request *request, block_state *state, unsigned lane)
{
    sim_block *block = request->warp->block;
    thread_state *thread = thread_of(state, request->warp, lane);
    warp_state *warp = &state->warps[request->warp->index];
    const uint64_t address = address_of(request, lane);
    const bool is_lock = takes_a_lock(request, lane);
    sim_event found[SCOPES] = {0};
    for (int scope = BLOCK; scope <= scope_of(request); scope++) {
        found[scope] =
            sim_map_get(&sim_results_of(block)->released, release_key(block, address, scope));
        if (is_lock) {
            thread->unfenced[scope] = sim_join(block, thread->unfenced[scope], found[scope]);
            thread->lock = address;
            warp->unfenced[scope] |= 1U << lane;
            warp->exposed[scope] &= ~(1U << lane);
        }
    }
    state->has_news |= is_lock || found[BLOCK] || found[DEVICE];
    if (is_lock || memcmp(found, thread->last_seen, sizeof found) == 0)
        return;
    memcpy(thread->last_seen, found, sizeof found);
    learn(block, thread->known, found[BLOCK], found[DEVICE]);
    thread->last_released = thread->last_released == address ? address : 0;
}

/* Notes a lock that is taken by a store after a poll. That is not atomic, so it protects nothing.
 */
static void note_unsafe_lock(const sim_request *request, block_state *state, unsigned lane)
{
    const sim_warp *warp = request->warp;
    const uint64_t address = address_of(request, lane);
    if (!takes_a_lock(request, lane) ||
        !sim_has_polled(warp->block, warp->first_thread + lane, address))
        return;
    thread_of(state, warp, lane)->lock = address;
    for (int scope = BLOCK; scope < SCOPES; scope++)
        state->warps[warp->index].exposed[scope] |= 1U << lane;
}

static void release(const sim_request *request, block_state *state, unsigned lane)
{
    sim_block *block = request->warp->block;
    sim_map *released = &sim_results_of(block)->released;
    thread_state *thread = thread_of(state, request->warp, lane);
    const uint64_t address = address_of(request, lane);
    if (!thread->known[BLOCK] || thread->last_released == address)
        return;
    thread->last_released = address;
    for (int scope = BLOCK; scope <= scope_of(request); scope++) {
        if (state->warps[request->warp->index].exposed[scope] >> lane & 1 &&
            thread->lock == address && writes_zero(request, lane))
            continue;
        const uint64_t key = release_key(block, address, scope);
        const sim_event all = sim_join(block, sim_map_get(released, key), thread->known[scope]);
        if (all && !sim_map_put(released, key, all))
            sim_checked(block, NULL);
    }
}

static void note_flag(const sim_request *request)
{
    sim_block *block = request->warp->block;
    sim_clocks *clocks = sim_clocks_of(block);
    flag_write *flags = sim_allocate_once(block, &sim_results_of(block)->flags,
                                          block->machine->block_count * sizeof *flags);
    const unsigned lane = sim_first_lane(request->valid);
    if (flags && clocks->now < LAST_FLAG_CLOCK)
        flags[block->number] = (flag_write){address_of(request, lane),
                                            {request->warp->first_thread + lane, sim_tick(clocks)},
                                            clocks->at_barrier};
}

void sim_synchronize(const sim_request *request)
{
    sim_block *block = request->warp->block;
    const ptx_instruction *instruction = request->instruction;
    const bool is_plain = !ptx_is_atomic(instruction) && !(instruction->ordering & PTX_VOLATILE);
    block_state *state = instruction->is_poll ? use_state(block) : state_of(block);
    for (int scope = BLOCK;
         state && !ptx_is_atomic(instruction) && !instruction->is_waited_on && scope < SCOPES;
         scope++) {
        warp_state *warp = &state->warps[request->warp->index];
        warp->exposed[scope] |= warp->unfenced[scope] & request->lanes;
    }
    if (is_plain || !request->valid)
        return;
    SIM_EACH_LANE (lane, state ? request->valid : 0) {
        if (instruction->is_poll)
            acquire(request, state, lane);
        if (instruction->is_waited_on || (instruction->is_poll && ptx_is_atomic(instruction)))
            remember_poll(request, state, lane);
        if (instruction->opcode == PTX_ST)
            note_unsafe_lock(request, state, lane);
        if (request->site.is_write)
            release(request, state, lane);
    }
    if (instruction->opcode == PTX_ST && request->space == PTX_GLOBAL)
        sim_results_of(block)->has_fence = true;
    if (request->site.is_write && instruction->operation != PTX_BY_CAS)
        note_flag(request);
}

/* Questions */

bool sim_has_acquired(sim_block *block, sim_thread thread, sim_stamp earlier, bool is_hasty)
{
    const block_state *state = state_of(block);
    return state && sim_covers(block, state->threads[thread - block->first_thread].known[BLOCK],
                               earlier, is_hasty);
}

bool sim_has_polled(const sim_block *block, sim_thread thread, uint64_t address)
{
    const block_state *state = state_of(block);
    if (!state)
        return false;
    const uint64_t clock = sim_map_get(&state->polled, key_of(address, WHOLE_BLOCK));
    return clock && (clock <= sim_clocks_of(block)->at_barrier ||
                     sim_map_get(&state->polled, key_of(address, thread - block->first_thread)));
}

bool sim_lacks_a_fence(const sim_block *block, sim_thread thread, sim_stamp earlier)
{
    const flag_write *flags = sim_results_of(block)->flags;
    if (!flags)
        return false;
    const flag_write flag = flags[earlier.thread / block->machine->block_threads];
    const bool follows =
        earlier.clock <= (earlier.thread == flag.stamp.thread ? flag.stamp.clock : flag.at_barrier);
    return follows && sim_has_polled(block, thread, flag.address);
}
