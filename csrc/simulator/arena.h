/* An arena: memory that is allocated by many calls, from any thread, and is freed all at once. */
#pragma once

#include <stddef.h>

/* A zeroed arena is empty. */
typedef struct {
    _Atomic(struct sim_piece *) last;
} sim_arena;

/* Returns zeroed memory that is aligned to a cache line, or NULL. The pages of a large allocation
 * cost nothing until they are used. */
void *sim_arena_allocate(sim_arena *arena, size_t bytes);
void sim_arena_free(sim_arena *arena);
