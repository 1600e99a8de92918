/* Broadcasts the operands, makes the result, and states the sum as a problem. */
#pragma once

#include "python/operands.h"
#include "python/settings.h"

/* Checks the shapes. With no out, makes one on the host, in the order that NumPy would choose. */
int ga_settle_out(ga_operands *operands, const ga_arguments *arguments,
                  const ga_settings *settings);

/* The dense layout that NumPy would give the result of one input or two. */
int ga_lay_out_like(ga_layout *layout, PyArrayObject *const *inputs, int count, ga_dtype dtype);

/* A host array of the model's shape, order and dtype. */
PyArrayObject *ga_make_like(PyArrayObject *model, const ga_settings *settings);

/* The inputs must broadcast to out. */
void ga_state_problem(ga_problem *problem, PyArrayObject *const arrays[GA_OPERANDS], ga_dtype sum);

/* Marks the operands that are on a GPU, and gives them their true dtypes. */
void ga_state_loans(ga_problem *problem, const ga_loan loans[GA_OPERANDS]);

void ga_state_copy(ga_problem *problem, PyArrayObject *from, PyArrayObject *to);
