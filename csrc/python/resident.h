/* The steps of add that differ when an operand is on a GPU. */
#pragma once

#include "python/execute.h"

/* Makes the result if there is no out, and queues the sum. Gives what add must return. */
PyObject *ga_add_resident(ga_request *request);

/* As ga_plan_request. The plan is that of the sum itself, after any operand's detours. */
int ga_plan_resident_request(ga_request *request, ga_problem *stated, ga_plan *plan);

/* Stands for memory that a call would allocate: aligned, and far from all that is real. */
char *ga_imaginary_memory(int index);
