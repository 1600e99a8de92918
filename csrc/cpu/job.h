/* Shares a plan's pieces among threads. Work goes in rounds of some milliseconds, and between
 * rounds nothing is held or in flight, so the caller can look for Ctrl-C. */
#pragma once

#include "core/plan.h"

typedef struct ga_job ga_job;

typedef struct {
    const ga_plan *plan;
    const void *context;
    int thread;
    unsigned fp_events;
    ga_error error;

    ga_job *job; /* from here on, for ga_next_piece alone */
    int shares_done;
    bool began;
} ga_worker;

/* One thread's round: it adds pieces while ga_next_piece gives them, and finishes them all. */
typedef ga_status (*ga_round)(ga_worker *worker);

bool ga_next_piece(ga_worker *worker, ga_problem *piece);

/* Stops at the first failure or interruption, with every thread out of the arrays. */
ga_status ga_job_run(const ga_plan *plan, ga_round round, const void *context, ga_call *call);
