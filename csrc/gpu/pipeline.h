/* The staging pipeline. Each host thread readies a chunk in one pinned slot and queues its work on
 * that slot's stream, then turns to its other slot while the GPU is busy. */
#pragma once

#include "core/matrix.h"
#include "cpu/job.h"
#include "gpu/lanes.h"

typedef struct {
    ga_problem piece;
    ga_matrix matrix; /* for a sum: the piece as its kernel sees it */
} ga_chunk;

typedef struct {
    ga_status (*send)(ga_worker *worker, const ga_slot *slot, ga_chunk *chunk);
    /* Called once all that `send` queued is done. */
    void (*receive)(ga_worker *worker, const ga_slot *slot, ga_chunk *chunk);
    /* A whole round, for a thread that can get no pinned memory. */
    ga_status (*do_without_slots)(ga_worker *worker, int gpu);
} ga_stages;

ga_status ga_pipeline_run(int gpu, const ga_plan *plan, const ga_stages *stages, ga_call *call);
