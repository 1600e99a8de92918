/* Asks NumPy which type a sum is computed in, and remembers the answers. */
#pragma once

#include "python/arguments.h"

/* The ga_dtype that a NumPy dtype is stored as; GA_DTYPES if gpuadd has none. */
ga_dtype ga_dtype_of(const PyArray_Descr *descr);

/* Each of `types` is a dtype, or a weak Python scalar, or NULL for no out. Gives
 * the dtypes to store a and b in and the sum's, as a tuple, or raises what NumPy would. */
PyObject *ga_resolve_dtypes(PyObject *const types[GA_OPERANDS], const ga_arguments *arguments);
