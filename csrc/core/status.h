/* How the C code reports to its caller. It never prints, raises or exits. */
#pragma once

#include <stdbool.h>

typedef enum {
    GA_OK,
    GA_BAD_LAUNCH,
    GA_NO_MEMORY,
    GA_NO_GPU,
    GA_GPU_FAILED,
    GA_INTERRUPTED,
} ga_status;

typedef struct {
    const char *cuda_name; /* such as "cudaErrorLaunchFailure", or NULL */
    const char *step;      /* the CUDA call that failed, or NULL */
    char message[512];
} ga_error;

/* The floating-point events that numpy.errstate governs. */
enum { GA_OVERFLOW = 1, GA_UNDERFLOW = 2, GA_INVALID = 4 };

/* An executor's line to its caller during one add. */
typedef struct ga_call {
    /* Asked now and then on the calling thread, with no lock held and no work in flight. */
    bool (*interrupted)(struct ga_call *call);
    unsigned fp_events;
    ga_error error;
} ga_call;

/* Writes the message, and returns the status. */
__attribute__((format(printf, 3, 4))) ga_status ga_fail(ga_error *error, ga_status status,
                                                        const char *format, ...);
