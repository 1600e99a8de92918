/* Follows the fences that each thread knows, through flags, locks and barriers; see releases.h. */
#include "simulator/checks/releases.h"

#include "simulator/checks/flags.h"
#include "simulator/ptx/types.h"

/* The two scopes. What a thread knows for the device, it also knows for its block. */
enum { BLOCK, DEVICE, SCOPES };

typedef struct {
    sim_event known[SCOPES];
    /* The clocks at the thread's own last fence. The fence becomes a node of the graph only when it
     * is passed on, since most fences never are. Also, if a warp's lanes shared one node, each
     * would seem to be ordered after the others. */
    struct {
        uint32_t clock, at_barrier;
    } fenced[SCOPES];
    sim_event unfenced[SCOPES];  /* fences from a lock, which the thread's next fence acquires */
    sim_event last_seen[SCOPES]; /* what the last poll acquired, so that a spin adds no nodes */
    uint64_t last_released;      /* where the thread has released all that it knows, or 0 */
    uint64_t lock;               /* the address of the lock that the thread took last */
} thread_state;

typedef struct {
    sim_lanes unfenced[SCOPES]; /* the lanes that have taken a lock, and not fenced since */
    /* The lanes whose lock protects nothing. An `exposed` lane made its last store after it took
     * the lock and before it fenced. An `unsafe` lane took the lock without an atomic. */
    sim_lanes exposed[SCOPES], unsafe;
    sim_lanes unshared[SCOPES]; /* the lanes whose own last fence is not among those they know */
} warp_state;

/* This file's data in a block's notes. */
typedef struct {
    /* `is_used` is true once any thread has a state. `has_news` is true if any thread's state has
     * changed since the last block barrier. */
    bool is_used, has_news;
    warp_state warps[SIM_MAX_BLOCK_THREADS / PTX_WARP_SIZE];
    thread_state threads[];
} block_state;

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
    if (state)
        memset(state, 0, state_bytes(block));
}

void sim_free_releases(sim_machine *machine)
{
    sim_results *results = machine->context;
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

/* Returns a set of fences that cover the accesses which __syncwarps have ordered before a lane. */
static sim_event cover_syncwarps(const sim_warp *warp, unsigned lane)
{
    sim_block *block = warp->block;
    const sim_clocks *clocks = sim_clocks_of(block);
    const sim_warp_clocks *own = &clocks->warps[warp->index];
    const int64_t absent =
        (int64_t)(warp->index + 1) * PTX_WARP_SIZE - block->machine->block_threads;
    const sim_lanes threads = SIM_ALL_LANES >> ga_max(absent, 0);
    sim_event set = 0;
    if (own->at_barrier > clocks->at_barrier)
        set = sim_add_fence(block, set,
                            (sim_covered){warp->first_thread, threads, own->at_barrier, 0});
    for (sim_lanes rest = own->has_pairs ? threads : 0, met; rest; rest &= ~met) {
        const uint32_t at = own->at_pair[lane][sim_first_lane(rest)];
        met = rest & sim_lanes_equal_to(own->at_pair[lane], at);
        if (at > clocks->at_barrier)
            set = sim_add_fence(block, set, (sim_covered){warp->first_thread, met, at, 0});
    }
    return set;
}

static sim_covered own_fence(const sim_warp *warp, const thread_state *thread, sim_lanes lanes,
                             int scope)
{
    return (sim_covered){warp->first_thread, lanes, thread->fenced[scope].clock,
                         thread->fenced[scope].at_barrier};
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
    sim_clocks *clocks = sim_clocks_of(block);
    const uint32_t clock = sim_tick(clocks);
    const int widest = is_block_scoped ? BLOCK : DEVICE;
    sim_event met = 0;
    SIM_EACH_LANE (lane, lanes) {
        thread_state *thread = thread_of(state, warp, lane);
        if (lane == sim_first_lane(lanes) || clocks->warps[warp->index].has_pairs)
            met = cover_syncwarps(warp, lane);
        learn(block, thread->known, sim_join(block, thread->unfenced[BLOCK], met),
              is_block_scoped ? 0 : thread->unfenced[DEVICE]);
        thread->last_released = 0;
        for (int scope = BLOCK; scope <= widest; scope++) {
            thread->known[scope] = thread->known[BLOCK];
            thread->unfenced[scope] = 0;
            thread->fenced[scope].clock = clock;
            thread->fenced[scope].at_barrier = clocks->at_barrier;
        }
    }
    for (int scope = BLOCK; scope <= widest; scope++) {
        state->warps[warp->index].unfenced[scope] &= ~lanes;
        state->warps[warp->index].unshared[scope] |= lanes;
    }
}

/* Barriers */

/* Adds the lanes' own last fences to `pooled`. Lanes that fenced together share a node. */
static void pool_own_fences(const sim_warp *warp, block_state *state, sim_lanes lanes,
                            sim_event *pooled)
{
    const thread_state *threads = thread_of(state, warp, 0);
    sim_lanes *unshared = state->warps[warp->index].unshared;
    for (int scope = DEVICE; scope >= BLOCK; scope--)
        while (unshared[scope] & lanes) {
            const thread_state *first = &threads[sim_first_lane(unshared[scope] & lanes)];
            sim_lanes together = 0;
            SIM_EACH_LANE (lane, unshared[scope] & lanes)
                if (threads[lane].fenced[scope].clock == first->fenced[scope].clock) {
                    together |= 1U << lane;
                    if (threads[lane].fenced[BLOCK].clock == first->fenced[scope].clock)
                        unshared[BLOCK] &= ~(1U << lane);
                }
            unshared[scope] &= ~together;
            const sim_event fence =
                sim_add_fence(warp->block, 0, own_fence(warp, first, together, scope));
            learn(warp->block, pooled, fence, scope == DEVICE ? fence : 0);
        }
}

/* Adds all that these lanes know to `pooled`. */
static void pool(const sim_warp *warp, block_state *state, sim_lanes lanes, thread_state *pooled)
{
    const thread_state *previous = NULL;
    SIM_EACH_LANE (lane, lanes) {
        const thread_state *thread = thread_of(state, warp, lane);
        if (!previous || memcmp(thread->known, previous->known, sizeof thread->known) != 0)
            learn(warp->block, pooled->known, thread->known[BLOCK], thread->known[DEVICE]);
        /* A barrier is also a fence of the block. */
        if (thread->unfenced[BLOCK])
            learn(warp->block, pooled->known, thread->unfenced[BLOCK], 0);
        pooled->unfenced[DEVICE] =
            sim_join(warp->block, pooled->unfenced[DEVICE], thread->unfenced[DEVICE]);
        previous = thread;
    }
    pool_own_fences(warp, state, lanes, pooled->known);
}

static void hand_out(const thread_state *pooled, thread_state *threads, sim_lanes lanes)
{
    SIM_EACH_LANE (lane, lanes) {
        memcpy(threads[lane].known, pooled->known, sizeof pooled->known);
        memcpy(threads[lane].unfenced, pooled->unfenced, sizeof pooled->unfenced);
        threads[lane].last_released = 0;
    }
}

void sim_share_in_block(sim_block *block)
{
    block_state *state = state_of(block);
    if (!state || !state->has_news)
        return;
    state->has_news = false;
    thread_state pooled = {0};
    for (const sim_warp *warp = block->warps; warp < sim_end_of_warps(block); warp++)
        pool(warp, state, SIM_ALL_LANES, &pooled);
    for (const sim_warp *warp = block->warps; warp < sim_end_of_warps(block); warp++) {
        hand_out(&pooled, thread_of(state, warp, 0), SIM_ALL_LANES);
        state->warps[warp->index].unfenced[BLOCK] = 0;
    }
}

void sim_share_in_warp(const sim_warp *warp, sim_lanes lanes)
{
    block_state *state = state_of(warp->block);
    if (!state || !state->has_news)
        return;
    thread_state pooled = {0};
    pool(warp, state, lanes, &pooled);
    hand_out(&pooled, thread_of(state, warp, 0), lanes);
}

/* Flags and locks */

/* Returns the key of what has been released at an address, to a block or to the device. */
static uint64_t release_key(const sim_block *block, uint64_t address, int scope)
{
    return sim_key_of(address, scope == BLOCK ? block->number + 1 : 0);
}

/* Returns the widest scope in which a request releases and acquires. */
static int scope_of(const sim_request *request)
{
    return request->space == PTX_SHARED || request->instruction->ordering & PTX_CTA ? BLOCK
                                                                                    : DEVICE;
}

/* Returns true if a lane's store, exchange or compare-and-swap has 0 as its new value. */
static bool writes_zero(const sim_request *request, unsigned lane)
{
    uint64_t values[PTX_WARP_SIZE];
    sim_read_source(request->warp, request->op, request->instruction->source_count - 1, values);
    return !ptx_extend(values[lane], request->instruction->type);
}

/* Returns true if a lane replaces a 0 with another value, which is how a lock is taken. An acquire
 * operation does not count, since it needs no fence after it. */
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

static void acquire(const sim_request *request, block_state *state, unsigned lane)
{
    sim_block *block = request->warp->block;
    thread_state *thread = thread_of(state, request->warp, lane);
    warp_state *warp = &state->warps[request->warp->index];
    const uint64_t address = sim_address_of(request, lane);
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
            warp->unsafe &= ~(1U << lane);
        }
    }
    state->has_news |= is_lock || found[BLOCK] || found[DEVICE];
    if (is_lock || memcmp(found, thread->last_seen, sizeof found) == 0)
        return;
    memcpy(thread->last_seen, found, sizeof found);
    learn(block, thread->known, found[BLOCK], found[DEVICE]);
    thread->last_released = thread->last_released == address ? address : 0;
}

/* Records a lock that is taken by a poll and then a store. Those two steps are not atomic together,
 * so the lock protects nothing. */
static void note_unsafe_lock(const sim_request *request, block_state *state, unsigned lane)
{
    const sim_warp *warp = request->warp;
    const uint64_t address = sim_address_of(request, lane);
    if (!takes_a_lock(request, lane) ||
        !sim_has_polled(warp->block, warp->first_thread + lane, address, SIM_WAIT))
        return;
    thread_of(state, warp, lane)->lock = address;
    state->warps[warp->index].unsafe |= 1U << lane;
}

static void release(const sim_request *request, block_state *state, unsigned lane)
{
    sim_block *block = request->warp->block;
    const warp_state *warp = &state->warps[request->warp->index];
    sim_map *released = &sim_results_of(block)->released;
    thread_state *thread = thread_of(state, request->warp, lane);
    const uint64_t address = sim_address_of(request, lane);
    if (!(thread->known[BLOCK] || thread->fenced[BLOCK].clock) || thread->last_released == address)
        return;
    thread->last_released = address;
    for (int scope = BLOCK; scope <= scope_of(request); scope++) {
        if ((warp->exposed[scope] | warp->unsafe) >> lane & 1 && thread->lock == address &&
            writes_zero(request, lane))
            continue;
        const uint64_t key = release_key(block, address, scope);
        const sim_covered own =
            own_fence(request->warp, thread, thread->fenced[scope].clock ? 1U << lane : 0, scope);
        if ((own.lanes || thread->known[scope]) &&
            !sim_map_put(
                released, key,
                sim_add_release(block, sim_map_get(released, key), thread->known[scope], own)))
            sim_checked(block, NULL);
    }
}

void sim_synchronize(const sim_request *request)
{
    sim_block *block = request->warp->block;
    const ptx_instruction *instruction = request->instruction;
    const bool is_plain = ptx_is_plain(instruction);
    block_state *state = instruction->is_poll ? use_state(block) : state_of(block);
    if (!state)
        return;
    SIM_EACH_LANE (lane, is_plain ? 0 : request->valid) {
        if (instruction->is_poll)
            acquire(request, state, lane);
        if (instruction->opcode == PTX_ST)
            note_unsafe_lock(request, state, lane);
        if (request->site.is_write)
            release(request, state, lane);
    }
    warp_state *warp = &state->warps[request->warp->index];
    const bool stores_data = instruction->opcode == PTX_ST && !ptx_is_atomic(instruction);
    for (int scope = BLOCK; stores_data && scope <= scope_of(request); scope++)
        sim_copy_bits(&warp->exposed[scope], warp->unfenced[scope], request->lanes);
}

bool sim_has_acquired(sim_block *block, sim_thread thread, sim_epoch earlier, bool is_hasty)
{
    const block_state *state = state_of(block);
    return state && sim_covers(block, state->threads[thread - block->first_thread].known[BLOCK],
                               earlier, is_hasty);
}
