/* An arena: memory that is allocated piece by piece, from any thread, and freed all at once. */
#pragma once

#include <stddef.h>

/* It is empty when it is zeroed. */
typedef struct {
    _Atomic(struct sim_piece *) last;
} sim_arena;

/* Returns zeroed memory that starts a cache line, or NULL. The pages of a large piece cost nothing
 * until they are used. */
void *sim_arena_allocate(sim_arena *arena, size_t bytes);
void sim_arena_free(sim_arena *arena);
