/* The widths that a GPU moves memory in. */
#pragma once

enum {
    GA_VECTOR_BYTES = 16, /* the widest load that every GPU has */
    GA_LINE_BYTES = 128,  /* what a warp's loads are coalesced into */
};
