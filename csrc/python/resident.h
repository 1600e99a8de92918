/* The steps of add that differ when an operand is on a GPU. */
#pragma once

#include "python/execute.h"

/* Makes the result if there is no out, and queues the sum. Gives what add must return. */
PyObject *ga_add_resident(ga_request *request);

/* The plan of the sum itself, once any operand has taken its detours. */
int ga_plan_resident_request(ga_request *request, ga_plan *plan);
