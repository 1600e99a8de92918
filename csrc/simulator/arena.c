/* The arena keeps a list of its allocations. Large ones are mapped, so that they get huge pages. */
#include "simulator/arena.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "core/integers.h"
#include "cpu/host_memory.h"

enum { LINE_BYTES = 64, LARGE_BYTES = 4 * GA_MIB };

struct sim_piece {
    struct sim_piece *previous;
    char *start;
    int64_t bytes;
};

void *sim_arena_allocate(sim_arena *arena, size_t bytes)
{
    struct sim_piece *piece = malloc(sizeof *piece);
    if (!piece)
        return NULL;
    piece->bytes = (int64_t)bytes + LINE_BYTES;
    piece->start =
        piece->bytes < LARGE_BYTES ? calloc(piece->bytes, 1) : ga_pages_map(piece->bytes);
    if (!piece->start) {
        free(piece);
        return NULL;
    }
    piece->previous = atomic_exchange(&arena->last, piece);
    return piece->start + ga_to_boundary(piece->start, LINE_BYTES);
}

void sim_arena_free(sim_arena *arena)
{
    for (struct sim_piece *piece = atomic_exchange(&arena->last, NULL), *previous; piece;
         piece = previous) {
        previous = piece->previous;
        if (piece->bytes < LARGE_BYTES)
            free(piece->start);
        else
            munmap(piece->start, piece->bytes);
        free(piece);
    }
}
