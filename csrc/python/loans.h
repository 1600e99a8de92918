/* Borrows an operand's GPU memory for one call. gpuadd/_libraries.py knows each library's ways. */
#pragma once

#include "python/resident_array.h"

/* What keeps the memory as it is until the kernel is done. gpuadd/_libraries.py has the same. */
typedef enum {
    GA_ORDERED, /* its library reuses and overwrites it only in its stream's order */
    GA_HELD,    /* the keeper does, so it is held on to */
    GA_AWAITED, /* nothing does, so the call waits */
} ga_term;

/* Every reference is owned. All is NULL for an operand on the host. */
typedef struct {
    ga_resident_array array;
    ga_stream stream;
    ga_term term;
    PyObject *keeper;
    PyObject *library; /* NULL for a DeviceArray */
} ga_loan;

/* Fills in a zeroed loan if the object is on a GPU. ga_loan_end must follow in any case. */
int ga_borrow(ga_loan *loan, PyObject *object, bool writing);

static inline void ga_loan_end(ga_loan *loan)
{
    Py_CLEAR(loan->array.ghost);
    Py_CLEAR(loan->keeper);
    Py_CLEAR(loan->library);
}

/* Keeps each loan's term, once the work on them is queued. */
int ga_keep_terms(const ga_loan loans[GA_OPERANDS], int gpu, ga_stream stream);

/* Lets go of what was held for work that is now done. */
int ga_release_held(bool waiting);
