/* The widths that a GPU moves memory in. */
#pragma once

enum {
    GA_VECTOR_BYTES = 16, /* the widest load that every GPU has */
    GA_LINE_BYTES = 128,  /* what a warp's loads are coalesced into */
};

/* The tiled kernel's block, for n elements a thread: about a line or two on each side. */
#define GA_TILE_THREADS 512
#define GA_TILE_WIDTH(n) ((n) <= 4 ? 16 : 8)
#define GA_TILE_HEIGHT(n) (GA_TILE_THREADS / GA_TILE_WIDTH(n))

/* Blocks run down a band of this many tiles before they move right, so that those in flight
 * together cover long stretches of memory in both directions. */
#define GA_BAND_TILES 8
