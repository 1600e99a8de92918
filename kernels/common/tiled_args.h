/* The parameters of add_tiled, which csrc/plan/tile_arguments.c fills in. Offsets and strides are
 * in bytes, and modulo 2^32, except that out's are in elements. */
#pragma once

#include "kernels.h"

enum { GA_TILE_AXES = 8, GA_TILE_BANDS = 2, GA_MAX_TILE_THREADS = 512 };

/* One digit of a flat index. */
typedef struct {
    ga_divisor place; /* of the next digit: the product of this base and those before it */
    uint32_t minus_base;
} ga_digit;

typedef struct __attribute__((aligned(8))) {
    ga_digit block, thread;
    /* What each digit adds to the index along this axis. */
    uint32_t band_stride[GA_TILE_BANDS], block_stride, thread_stride;
    uint32_t extent;
    uint32_t shared_stride[2]; /* from a thread to the next, in each input's copy */
    uint32_t stride[GA_OPERANDS];
} ga_tiled_axis;

/* Adds (i / divisor) * bytes to both addresses of the i-th vector that is copied. */
typedef struct {
    uint32_t multiplier, global_bytes, shared_bytes;
} ga_tile_term;

typedef enum { GA_READ_WORDS, GA_READ_ONE, GA_READ_UNALIGNED, GA_READ_SCALAR } ga_tile_access;

typedef struct {
    ga_vector scalar;
    const char *data;        /* its lowest address */
    uint32_t bytes;          /* from there to its end */
    uint32_t end_of_vectors; /* below this offset, a whole vector lies inside it */

    uint32_t source;  /* the offset that the first tile is copied from */
    uint32_t start;   /* and the one in shared memory that every tile is copied to */
    uint32_t vectors; /* how many are copied */
    int terms;
    ga_tile_term term[GA_TILE_AXES + 2]; /* x may take two, and they are used in pairs */

    uint32_t first_element, x_stride, loop_stride; /* in the copy */
    bool stays;                                    /* every iteration reads the same elements */
    ga_tile_access access;
    int word_bytes;
    uint32_t word_offset[GA_VECTOR_BYTES]; /* from a vector's first word to each of the others */
} ga_tiled_input;

/* A word's position is its index along the vector's axis. Where that axis is not x, the index is
 * multiplied by the vector's width. */
typedef struct {
    char *data;
    int word_bytes;
    int32_t word_stride; /* in bytes */

    uint32_t index_position, word_position, loop_position; /* what each step adds to a position */
    uint32_t end;              /* below this position, a word lies inside out */
    uint32_t end_of_vectors;   /* and below this one, so do all that follow it in its vector */
    uint32_t end_of_one_store; /* the same if a vector lies in one row, and else 0 */

    uint32_t misalignment; /* of the first element */
    uint32_t mask;         /* the alignment of rows, less 1 */
    uint32_t loop_stride;
} ga_tiled_out;

typedef struct {
    int axes, vector_axis, loop_axis;
    uint32_t loop_extent, loop_stride; /* the indexes of that axis in a tile, and in an iteration */
    uint32_t threads;                  /* the block rounds these up to whole warps */
    ga_digit in_band[GA_TILE_BANDS];
    ga_tiled_out out;
    ga_tiled_input input[2];
    ga_tiled_axis axis[GA_TILE_AXES];
} ga_tiled_args;
