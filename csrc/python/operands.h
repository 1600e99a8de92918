/* Turns the caller's objects into arrays, and finds the type of their sum. */
#pragma once

#include "python/arguments.h"
#include "python/loans.h"

/* Every reference is owned. */
typedef struct {
    PyArrayObject *array[GA_OPERANDS]; /* out is NULL until given or made; a ghost if on a GPU */
    ga_loan loan[GA_OPERANDS];
    bool resident; /* an operand is on a GPU */
    int lead;      /* the first that is */
    PyArray_Descr *sum;
    ga_dtype result_dtype; /* the same, unless it is bfloat16 */
    bool needs_wrap;       /* an operand is of a class that may want the result to be one too */
    bool for_numpy;        /* only NumPy can add these, and the fields above mean nothing */
} ga_operands;

/* Fills in zeroed operands. ga_operands_release must follow, whatever this returns. */
int ga_operands_read(ga_operands *operands, const ga_arguments *arguments);

/* The GPU that holds the device operands, or GA_ANY_GPU. ValueError if they are on two. */
int ga_operands_find_gpu(const ga_operands *operands, int *gpu);

void ga_operands_release(ga_operands *operands);

/* Adds a note that shows every operand to the exception that is set. */
void ga_note_operands(const ga_arguments *arguments);
