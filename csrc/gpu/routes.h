/* The executors of the GPU's routes. */
#pragma once

#include "gpu/runtime.h"

ga_status ga_add_staged(int gpu, const ga_plan *plan, ga_call *call);

ga_status ga_add_copied(int gpu, const ga_plan *plan, ga_call *call);

ga_status ga_transfer(int gpu, const ga_plan *plan, ga_call *call);

/* The GPU memory that calls of ga_add_copied hold now. */
int64_t ga_copied_bytes(void);
