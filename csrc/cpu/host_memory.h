/* Host memory for large results, temporaries and pinned arrays. */
#pragma once

#include "core/error.h"
#include "core/overlap.h"

/* pages.c: private memory from the operating system, in huge pages where it allows, or NULL. */
char *ga_pages_map(int64_t bytes);

/* result_cache.c */
typedef struct {
    int64_t in_use, cached, pinned; /* bytes; pinned is a part of in_use */
    int64_t cache_limit;
    int64_t largest_buffer; /* what the machine could never back is refused at once */
} ga_host_usage;

typedef struct {
    char *data;
    int64_t bytes;
    bool pinned; /* a kernel may use it where it lies */
} ga_host_buffer;

void ga_host_set_limits(int64_t cache_limit, int64_t largest_buffer);
ga_host_usage ga_host_measure(void);

/* NULL if there is no room, even with the cache emptied. */
void *ga_host_allocate(int64_t bytes);
void ga_host_free(void *data);
void ga_host_empty_cache(void);

/* The buffer that holds all of a span; or one of no bytes. */
ga_host_buffer ga_host_find(ga_span span);

/* Records that a buffer is pinned now, and how its pages must be freed. */
typedef void (*ga_pinned_freer)(int gpu, char *data, int64_t bytes);
void ga_host_mark_pinned(void *data, ga_pinned_freer free_pinned, int gpu);

/* The error for `bytes` of "host" or "page-locked" memory that could not be had. */
void ga_fail_host_memory(ga_error *error, const char *kind, int64_t bytes);
