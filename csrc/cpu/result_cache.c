/* Touching fresh pages costs as much as the sum itself, so freed host buffers wait in a capped
 * cache for the next result of their size.
 *
 * Only pinned_empty's buffers are pinned, and they are never cached. Other libraries copy from
 * pinned memory asynchronously, so a result that was pinned unasked could be reused under them. */
#include <inttypes.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "core/integers.h"
#include "cpu/host_memory.h"

typedef struct record {
    ga_host_buffer buffer;
    ga_pinned_freer free_pinned; /* stays set even if the pinning is no longer trusted */
    int gpu;
    TAILQ_ENTRY(record) link;
    LIST_ENTRY(record) in_bin;
} record;

TAILQ_HEAD(records, record);

/* Held only for bookkeeping, never across a call to CUDA or a wait, so the GIL may be held. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *in_use;                                         /* a search tree, by address */
static struct records cache = TAILQ_HEAD_INITIALIZER(cache); /* the last freed comes first */
static ga_host_usage usage = {.largest_buffer = INT64_MAX / 2};

/* The cached buffers again, in a bin for each size class, so that a search meets no others. */
enum { CLASSES_PER_DOUBLING = 8 };
static LIST_HEAD(bin, record) bins[64][CLASSES_PER_DOUBLING];

static struct bin *bin_of(int64_t bytes)
{
    const int64_t power = ga_floor_pow2(bytes);
    return &bins[__builtin_ctzll(power)][(bytes - power) / (power / CLASSES_PER_DOUBLING)];
}

static void remove_from_cache(record *cached)
{
    TAILQ_REMOVE(&cache, cached, link);
    LIST_REMOVE(cached, in_bin);
    usage.cached -= cached->buffer.bytes;
}

/* Buffers never overlap, so a key that overlaps one finds it. */
static int compare(const void *left, const void *right)
{
    const ga_host_buffer *x = left, *y = right;
    return ga_span_compare((ga_span){x->data, x->bytes}, (ga_span){y->data, y->bytes});
}

static record *find(const void *address)
{
    const ga_host_buffer key = {.data = (char *)address, .bytes = 1};
    record **node = (record **)tfind(&key, &in_use, compare);
    return node ? *node : NULL;
}

static void destroy(record *gone)
{
    if (gone->free_pinned)
        gone->free_pinned(gone->gpu, gone->buffer.data, gone->buffer.bytes);
    else
        munmap(gone->buffer.data, gone->buffer.bytes);
    free(gone);
}

static void shrink_cache(bool to_nothing)
{
    for (;;) {
        pthread_mutex_lock(&lock);
        const bool too_full = usage.cached > (to_nothing ? 0 : usage.cache_limit);
        record *oldest = too_full ? TAILQ_LAST(&cache, records) : NULL;
        if (oldest)
            remove_from_cache(oldest); /* NOLINT(clang-analyzer-unix.Malloc): it loses TAILQ_LAST */
        pthread_mutex_unlock(&lock);
        if (!oldest)
            return;
        destroy(oldest);
    }
}

void ga_host_empty_cache(void)
{
    shrink_cache(true);
}

void ga_host_set_limits(int64_t cache_limit, int64_t largest_buffer)
{
    pthread_mutex_lock(&lock);
    usage.cache_limit = cache_limit;
    usage.largest_buffer = largest_buffer;
    pthread_mutex_unlock(&lock);
    shrink_cache(false);
}

ga_host_usage ga_host_measure(void)
{
    pthread_mutex_lock(&lock);
    const ga_host_usage now = usage;
    pthread_mutex_unlock(&lock);
    return now;
}

static record *take_cached(int64_t bytes)
{
    pthread_mutex_lock(&lock);
    record *taken = LIST_FIRST(bin_of(bytes));
    while (taken && taken->buffer.bytes != bytes)
        taken = LIST_NEXT(taken, in_bin);
    if (taken)
        remove_from_cache(taken);
    pthread_mutex_unlock(&lock);
    return taken;
}

static record *take_fresh(int64_t bytes)
{
    char *data = ga_pages_map(bytes);
    if (!data) {
        ga_host_empty_cache();
        data = ga_pages_map(bytes);
    }
    record *taken = data ? malloc(sizeof *taken) : NULL;
    if (taken)
        *taken = (record){.buffer = {.data = data, .bytes = bytes}};
    else if (data)
        munmap(data, bytes);
    return taken;
}

/* Eight sizes to each doubling let results of nearly one size share buffers. The rounding stops at
 * 32 MiB, since pinning a buffer makes all of it resident. */
static int64_t size_class(int64_t bytes)
{
    const int64_t step = ga_floor_pow2(ga_max(bytes, 1)) / CLASSES_PER_DOUBLING;
    return ga_round_up(ga_max(bytes, 1), ga_clamp(step, 4 * GA_KIB, 32 * GA_MIB));
}

void *ga_host_allocate(int64_t bytes)
{
    if (bytes > ga_host_measure().largest_buffer)
        return NULL;
    record *taken = take_cached(size_class(bytes));
    if (!taken)
        taken = take_fresh(size_class(bytes));
    if (!taken)
        return NULL;

    pthread_mutex_lock(&lock);
    const bool listed = tsearch(taken, &in_use, compare) != NULL;
    usage.in_use += listed ? taken->buffer.bytes : 0;
    pthread_mutex_unlock(&lock);
    if (listed)
        return taken->buffer.data;
    destroy(taken);
    return NULL;
}

void ga_host_free(void *data)
{
    pthread_mutex_lock(&lock);
    record *freed = find(data);
    const bool keep = freed && !freed->free_pinned && freed->buffer.bytes <= usage.cache_limit;
    if (freed) {
        tdelete(freed, &in_use, compare);
        usage.in_use -= freed->buffer.bytes;
        usage.pinned -= freed->free_pinned ? freed->buffer.bytes : 0;
    }
    if (keep) {
        TAILQ_INSERT_HEAD(&cache, freed, link);
        LIST_INSERT_HEAD(bin_of(freed->buffer.bytes), freed, in_bin);
        usage.cached += freed->buffer.bytes;
    }
    pthread_mutex_unlock(&lock);

    if (keep)
        shrink_cache(false);
    else if (freed)
        destroy(freed);
}

ga_host_buffer ga_host_find(ga_span span)
{
    pthread_mutex_lock(&lock);
    const record *holder = find(span.first);
    const bool holds_all =
        holder && span.first - holder->buffer.data + span.bytes <= holder->buffer.bytes;
    const ga_host_buffer found = holds_all ? holder->buffer : (ga_host_buffer){0};
    pthread_mutex_unlock(&lock);
    return found;
}

void ga_host_mark_pinned(void *data, ga_pinned_freer free_pinned, int gpu)
{
    pthread_mutex_lock(&lock);
    record *pinned = find(data);
    pinned->buffer.pinned = true;
    pinned->free_pinned = free_pinned;
    pinned->gpu = gpu;
    usage.pinned += pinned->buffer.bytes;
    pthread_mutex_unlock(&lock);
}

void ga_fail_host_memory(ga_error *error, const char *kind, int64_t bytes)
{
    struct sysinfo system = {0};
    sysinfo(&system);
    const ga_host_usage now = ga_host_measure();
    const int64_t free_bytes =
        ga_min((int64_t)(system.freeram * system.mem_unit), now.largest_buffer - now.in_use);
    ga_fail(error, GA_NO_MEMORY,
            "out of %s memory: %" PRId64 " bytes were asked for, and %" PRId64
            " bytes are free on the host",
            kind, bytes, ga_max(free_bytes, 0));
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void after_fork_in_child(void)
{
    pthread_mutex_unlock(&lock);
}

static void distrust(const void *node, VISIT order, int depth)
{
    (void)order, (void)depth;
    (*(record *const *)node)->buffer.pinned = false;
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

__attribute__((constructor)) static void handle_forks(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
