/* Fills in a kernel's parameter for one launch. */
#pragma once

#include "core/launch.h"
#include "kernels.h"

void ga_fill_kernel_args(ga_kernel_args *args, const ga_launch *launch, const ga_problem *piece,
                         ga_kernel_events *events);

void ga_fill_strided_args(ga_strided_args *args, const ga_launch *launch, const ga_problem *piece,
                          const int64_t grid[GA_DIMS], ga_kernel_events *events);
