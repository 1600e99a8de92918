/* The launches that a plan for the GPU comes to, worked out for showing and not for running. */
#pragma once

#include "core/plan.h"

typedef struct {
    ga_problem problem;
    ga_split launches;     /* a piece of the problem each */
    int y_axis, x_axis;    /* the first of the axes that fold into y, and into x; z has the rest */
    int64_t grid[GA_DIMS]; /* of the first launch */
    int64_t lead_bytes;    /* a row's threads count from the multiple of this before it */
    bool packs_out;        /* the kernel writes to a slot, and not to out itself */
} ga_schedule;

/* The plan must have something to add, and no detour left. */
void ga_schedule_make(ga_schedule *schedule, const ga_plan *plan);
