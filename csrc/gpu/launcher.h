/* Starts kernels. */
#pragma once

#include "core/launch.h"
#include "gpu/runtime.h"
#include "kernels.h"

/* Queues the sum of a problem that a kernel can reach: one launch, or more past a grid limit. */
ga_status ga_launch_on(cudaStream_t stream, const ga_launch *launch, const ga_limits *limits,
                       const ga_problem *problem, ga_kernel_events *events, ga_error *error);

static inline unsigned ga_fp_events_of(const ga_kernel_events *events)
{
    return (events->overflow ? GA_OVERFLOW : 0) | (events->underflow ? GA_UNDERFLOW : 0) |
           (events->invalid ? GA_INVALID : 0);
}
