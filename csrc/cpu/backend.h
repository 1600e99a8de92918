/* The executor of the CPU route. */
#pragma once

#include "core/plan.h"
#include "cpu/simd.h"

ga_status ga_cpu_add(const ga_plan *plan, const ga_simd *simd, ga_call *call);

/* Copies operand GA_A to operand GA_OUT, on the threads and pieces of a plan for the CPU. */
ga_status ga_cpu_copy(const ga_plan *plan, ga_call *call);
