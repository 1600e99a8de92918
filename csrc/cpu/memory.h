/* The host memory behind large results. Touching fresh pages costs as much as the sum itself, so
 * freed blocks wait in a capped cache for the next result of their size. */
#pragma once

#include "core/overlap.h"
#include "core/status.h"

typedef struct {
    int64_t in_use, cached, pinned; /* bytes; pinned counts blocks of both kinds */
    int64_t cache_limit;
    int64_t largest_block; /* what the machine could never back is refused at once */
} ga_memory_usage;

typedef struct {
    char *data;
    int64_t bytes;
    bool reused; /* has come back from the cache, so it is likely to again */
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

/* Records that a block is pinned now, and what to call before its pages go. */
void ga_memory_mark_pinned(void *data, void (*unpin)(int gpu, void *data), int gpu);

/* The error for `bytes` that could not be had. */
ga_status ga_memory_refuse(ga_error *error, int64_t bytes);
