/* Makes the result of a sum that stays on the GPU, in the first device operand's library. */
#pragma once

#include "python/execute.h"

/* Checks the shapes, makes the array, and enters it among the request's operands as out. */
PyObject *ga_make_device_result(ga_request *request);

/* The same, but with no array behind the address. */
int ga_imagine_device_result(ga_request *request, void *address);

/* Takes the reference to the result, whose sum is queued, and gives what add must return. */
PyObject *ga_hand_over_device_result(const ga_request *request, PyObject *result);
