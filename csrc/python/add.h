/* add itself, from the arguments to the result. */
#pragma once

#include "python/execute.h"
#include "python/target.h"

PyObject *ga_py_add(PyObject *module, PyObject *const *values, Py_ssize_t positional,
                    PyObject *keywords);

/* The same, with measurements taken on the way. */
PyObject *ga_add(PyObject *const *values, Py_ssize_t positional, PyObject *keywords,
                 ga_probes probes);

/* Settles everything but the sum. The operands must be released, whatever this returns. */
int ga_prepare(ga_request *request, ga_target *target, PyObject *const *values,
               Py_ssize_t positional, PyObject *keywords);

/* Hands operands that only NumPy or Dask can add to that function of gpuadd._delegates. */
PyObject *ga_delegate(const ga_request *request, ga_asked asked, const char *function);
