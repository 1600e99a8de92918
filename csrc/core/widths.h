/* The widths that a GPU moves memory in. */
#pragma once

enum {
    GA_VECTOR_BYTES = 16, /* the widest load that every GPU has */
    GA_LINE_BYTES = 128,  /* what a warp's loads are coalesced into */
};

/* The tiled kernel's block, in threads, which each take a packet: a line wide. Larger blocks lose
 * more time at the barrier. They run down a band of tiles before they move right, so that those in
 * flight together cover long stretches of memory in both directions. */
enum { GA_TILE_WIDTH = 8, GA_TILE_HEIGHT = 32, GA_BAND_TILES = 8 };

/* What a thread of the outer kernel covers along y. */
enum { GA_OUTER_ROWS = 4 };
