/* Broadcasts the operands, makes the result, and states the sum as a problem. */
#pragma once

#include "python/operands.h"
#include "python/settings.h"

/* Checks the shapes. With no out, makes one in the memory order that NumPy would choose. */
int ga_make_result(ga_operands *operands, const ga_settings *settings);

/* An array of out's shape, order and dtype. */
PyArrayObject *ga_make_spare(PyArrayObject *out);

/* The inputs must broadcast to out. */
void ga_state_problem(ga_problem *problem, PyArrayObject *const arrays[GA_OPERANDS], ga_dtype sum);
