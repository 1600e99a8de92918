#include "cpu/memory.h"

#include <inttypes.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "core/integers.h"
#include "cpu/pages.h"

typedef struct record {
    ga_block block;
    ga_pinned_freer free_pinned; /* stays set even if the pinning is no longer trusted */
    int gpu;
    TAILQ_ENTRY(record) link;
} record;

TAILQ_HEAD(records, record);

/* Held only for bookkeeping, never across a call to CUDA or a wait, so the GIL may be held. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *in_use;                                         /* a search tree, by address */
static struct records cache = TAILQ_HEAD_INITIALIZER(cache); /* the last freed comes first */
static ga_memory_usage usage = {.largest_block = INT64_MAX / 2};

/* Blocks never overlap, so a key that overlaps one finds it. */
static int compare(const void *left, const void *right)
{
    const ga_block *x = left, *y = right;
    return ga_span_compare((ga_span){x->data, x->bytes}, (ga_span){y->data, y->bytes});
}

static record *find(const void *address)
{
    const ga_block key = {.data = (char *)address, .bytes = 1};
    record **node = (record **)tfind(&key, &in_use, compare);
    return node ? *node : NULL;
}

static void destroy(record *gone)
{
    if (gone->free_pinned)
        gone->free_pinned(gone->gpu, gone->block.data, gone->block.bytes);
    else
        ga_pages_unmap(gone->block.data, gone->block.bytes);
    free(gone);
}

static void shrink_cache(bool to_nothing)
{
    for (;;) {
        pthread_mutex_lock(&lock);
        const bool too_full = usage.cached > (to_nothing ? 0 : usage.cache_limit);
        record *oldest = too_full ? TAILQ_LAST(&cache, records) : NULL;
        if (oldest) {
            TAILQ_REMOVE(&cache, oldest, link);
            usage.cached -= oldest->block.bytes;
        }
        pthread_mutex_unlock(&lock);
        if (!oldest)
            return;
        destroy(oldest);
    }
}

void ga_memory_empty_cache(void)
{
    shrink_cache(true);
}

void ga_memory_set_limits(int64_t cache_limit, int64_t largest_block)
{
    pthread_mutex_lock(&lock);
    usage.cache_limit = cache_limit;
    usage.largest_block = largest_block;
    pthread_mutex_unlock(&lock);
    shrink_cache(false);
}

ga_memory_usage ga_memory_measure(void)
{
    pthread_mutex_lock(&lock);
    const ga_memory_usage now = usage;
    pthread_mutex_unlock(&lock);
    return now;
}

static record *take_cached(int64_t bytes)
{
    pthread_mutex_lock(&lock);
    record *taken = TAILQ_FIRST(&cache);
    while (taken && taken->block.bytes != bytes)
        taken = TAILQ_NEXT(taken, link);
    if (taken) {
        TAILQ_REMOVE(&cache, taken, link);
        usage.cached -= bytes;
    }
    pthread_mutex_unlock(&lock);
    return taken;
}

static record *take_fresh(int64_t bytes)
{
    char *data = ga_pages_map(bytes);
    if (!data) {
        ga_memory_empty_cache();
        data = ga_pages_map(bytes);
    }
    record *taken = data ? malloc(sizeof *taken) : NULL;
    if (taken)
        *taken = (record){.block = {.data = data, .bytes = bytes}};
    else if (data)
        ga_pages_unmap(data, bytes);
    return taken;
}

/* Eight sizes to each doubling let results of nearly one size share blocks. The rounding stops at
 * 32 MiB, since pinning a block makes all of it resident. */
static int64_t size_class(int64_t bytes)
{
    const int64_t step = ga_floor_pow2(ga_max(bytes, 1)) / 8;
    return ga_round_up(ga_max(bytes, 1), ga_clamp(step, 4 * GA_KIB, 32 * GA_MIB));
}

void *ga_memory_take(int64_t bytes)
{
    if (bytes > ga_memory_measure().largest_block)
        return NULL;
    record *taken = take_cached(size_class(bytes));
    if (!taken)
        taken = take_fresh(size_class(bytes));
    if (!taken)
        return NULL;

    pthread_mutex_lock(&lock);
    const bool listed = tsearch(taken, &in_use, compare) != NULL;
    usage.in_use += listed ? taken->block.bytes : 0;
    pthread_mutex_unlock(&lock);
    if (listed)
        return taken->block.data;
    destroy(taken);
    return NULL;
}

void ga_memory_give_back(void *data)
{
    pthread_mutex_lock(&lock);
    record *freed = find(data);
    const bool keep = freed && !freed->free_pinned && freed->block.bytes <= usage.cache_limit;
    if (freed) {
        tdelete(freed, &in_use, compare);
        usage.in_use -= freed->block.bytes;
        usage.pinned -= freed->free_pinned ? freed->block.bytes : 0;
    }
    if (keep) {
        TAILQ_INSERT_HEAD(&cache, freed, link);
        usage.cached += freed->block.bytes;
    }
    pthread_mutex_unlock(&lock);

    if (keep)
        shrink_cache(false);
    else if (freed)
        destroy(freed);
}

bool ga_memory_find(ga_span span, ga_block *found)
{
    pthread_mutex_lock(&lock);
    const record *holder = find(span.first);
    if (holder)
        *found = holder->block;
    pthread_mutex_unlock(&lock);
    return holder && span.first - found->data + span.bytes <= found->bytes;
}

void ga_memory_mark_pinned(void *data, ga_pinned_freer free_pinned, int gpu)
{
    pthread_mutex_lock(&lock);
    record *pinned = find(data);
    pinned->block.pinned = true;
    pinned->free_pinned = free_pinned;
    pinned->gpu = gpu;
    usage.pinned += pinned->block.bytes;
    pthread_mutex_unlock(&lock);
}

ga_status ga_memory_refuse(ga_error *error, const char *kind, int64_t bytes)
{
    struct sysinfo system = {0};
    sysinfo(&system);
    const ga_memory_usage now = ga_memory_measure();
    const int64_t spare =
        ga_min((int64_t)(system.freeram * system.mem_unit), now.largest_block - now.in_use);
    return ga_fail(error, GA_NO_MEMORY,
                   "out of %s memory: %" PRId64 " bytes were asked for, and %" PRId64
                   " bytes are free on the host",
                   kind, bytes, ga_max(spare, 0));
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void after_fork_in_child(void)
{
    pthread_mutex_unlock(&lock);
}

static void distrust(const void *node, VISIT visit, int depth)
{
    (void)visit, (void)depth;
    (*(record *const *)node)->block.pinned = false;
}

/* From Linux 5.9 the child gets a copy of a pinned page. Before that the two share it, and the
 * parent's next write moves to a new page that the GPU does not see. */
static void after_fork_in_parent(void)
{
    struct utsname system;
    if (uname(&system) != 0 || strverscmp(system.release, "5.9") < 0)
        twalk(in_use, distrust);
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
