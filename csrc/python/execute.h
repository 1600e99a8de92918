/* Plans and runs one sum, with the GIL released. */
#pragma once

#include "python/operands.h"
#include "python/settings.h"

/* Everything about a call that is settled before the work starts. */
typedef struct {
    ga_arguments arguments;
    ga_operands operands;
    ga_settings settings; /* a copy, to read without the GIL */
    int gpu;
} ga_request;

ga_machine ga_machine_of(int gpu, const ga_settings *settings);

/* For host arrays. */
int ga_execute(const ga_request *request);

/* As ga_gpu_run_resident, on the loans' streams. It then keeps their terms. */
int ga_execute_resident(int gpu, const ga_settings *settings, ga_problem *problem,
                        const ga_options *options, const ga_loan loans[GA_OPERANDS],
                        unsigned *fp_events);

/* The problem that ga_execute would state, and the plan that it would run. */
int ga_plan_request(const ga_request *request, ga_problem *stated, ga_plan *plan);
