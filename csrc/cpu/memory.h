/* The host memory behind large results. Touching fresh pages costs as much as the sum itself, so
 * freed blocks wait in a capped cache for the next result of their size.
 *
 * Only pinned_empty's blocks are pinned, and they are never cached. Other libraries copy from
 * pinned memory asynchronously, so a result that was pinned unasked could be reused under them. */
#pragma once

#include "core/overlap.h"
#include "core/status.h"

typedef struct {
    int64_t in_use, cached, pinned; /* bytes; pinned is a part of in_use */
    int64_t cache_limit;
    int64_t largest_block; /* what the machine could never back is refused at once */
} ga_memory_usage;

typedef struct {
    char *data;
    int64_t bytes;
    bool pinned; /* a kernel may use it where it lies */
} ga_block;

void ga_memory_set_limits(int64_t cache_limit, int64_t largest_block);

ga_memory_usage ga_memory_measure(void);

/* NULL if there is no room, even with the cache emptied. */
void *ga_memory_take(int64_t bytes);

void ga_memory_give_back(void *data);

void ga_memory_empty_cache(void);

/* Finds the block that holds all of a span. */
bool ga_memory_find(ga_span span, ga_block *found);

static inline bool ga_memory_find_at(const void *data, ga_block *found)
{
    return ga_memory_find((ga_span){data, 1}, found);
}

typedef void (*ga_pinned_freer)(int gpu, char *data, int64_t bytes);

/* Records that a block is pinned now, and how its pages must be freed. */
void ga_memory_mark_pinned(void *data, ga_pinned_freer free_pinned, int gpu);

/* The error for `bytes` of "host" or "page-locked" memory that could not be had. */
ga_status ga_memory_refuse(ga_error *error, const char *kind, int64_t bytes);
