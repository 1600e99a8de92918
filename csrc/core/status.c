#include "core/status.h"

#include <stdarg.h>
#include <stdio.h>

ga_status ga_fail(ga_error *error, ga_status status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(error->message, sizeof error->message, format, values);
    va_end(values);
    error->cuda_name = NULL;
    error->step = NULL;
    return status;
}
