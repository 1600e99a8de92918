/* Plans a sum or a copy that has an operand in a GPU's memory.
 *
 * An operand that a kernel cannot use where it lies takes a detour through a buffer on the GPU.
 * That leaves two problems to plan in turn: the copy, and the sum with the buffer in its place. */
#pragma once

#include "core/plan.h"

/* For ga_plan_make, which has set the plan's problem and any textbook launch. */
void ga_plan_resident(ga_plan *plan, const ga_machine *machine, const ga_options *options);

/* The size of the buffer for a plan's detour. */
int64_t ga_detour_bytes(const ga_plan *plan);

/* States the two problems that are left, and the options for the second. */
void ga_detour_take(const ga_plan *plan, char *buffer, ga_problem *copy, ga_problem *rest,
                    ga_options *options);
