/* How the C code reports a failure. It never prints, raises or exits.
 *
 * A ga_error starts as {0} and keeps the first failure that it is given. Later CUDA calls see that
 * and are skipped, so a sequence of them reads top to bottom and is tested once, at its end. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

typedef enum {
    GA_OK,
    GA_BAD_LAUNCH,
    GA_NO_MEMORY,
    GA_NO_GPU,
    GA_GPU_FAILED,
    GA_CAPTURING, /* the work would spoil a CUDA graph's capture, or be left out of it */
    GA_INTERRUPTED,
} ga_status;

typedef struct {
    ga_status status;
    const char *cuda_name; /* such as "cudaErrorLaunchFailure", or NULL */
    const char *function;  /* the CUDA call that failed, or NULL */
    char message[512];
} ga_error;

/* In place of {0} where each call counts: clearing the message would add a tenth to a small add. */
static inline ga_error *ga_error_init(ga_error *error)
{
    error->status = GA_OK;
    return error;
}

static inline bool ga_ok(const ga_error *error)
{
    return error->status == GA_OK;
}

__attribute__((format(printf, 3, 4))) static inline void ga_fail(ga_error *error, ga_status status,
                                                                 const char *format, ...)
{
    if (!ga_ok(error))
        return;
    error->status = status;
    error->cuda_name = error->function = NULL;
    va_list values;
    va_start(values, format);
    vsnprintf(error->message, sizeof error->message, format, values);
    va_end(values);
}

/* The floating-point flags that numpy.errstate governs, with NumPy's numbers. */
enum { GA_OVERFLOW = 2, GA_UNDERFLOW = 4, GA_INVALID = 8 };
