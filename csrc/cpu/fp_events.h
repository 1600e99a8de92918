/* The processor's floating-point flags, which each thread has a set of. */
#pragma once

#include <fenv.h>

#include "core/status.h"

/* The events since the last call. Reading the flags is cheap, and clearing them is not. */
static inline unsigned ga_take_fp_events(void)
{
    const int raised = fetestexcept(FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID);
    if (!raised)
        return 0;
    feclearexcept(raised);
    return (raised & FE_OVERFLOW ? GA_OVERFLOW : 0) | (raised & FE_UNDERFLOW ? GA_UNDERFLOW : 0) |
           (raised & FE_INVALID ? GA_INVALID : 0);
}
