/* The cost of a request in the banks of shared memory, which are also those of the L1 cache. */
#pragma once

#include "simulator/machine/observer.h"

typedef struct {
    /* The passes through the banks that the request takes. Each bank serves one word in a pass. */
    short wavefronts;
    short ways; /* n for an n-way bank conflict, or 1 for none */
} sim_bank_cost;

/* Lanes that use the same word share one pass, unless they `take_turns`, as atomics do. */
sim_bank_cost sim_count_wavefronts(const sim_request *request, bool take_turns);
