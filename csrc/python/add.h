/* add itself, from the arguments to the result. */
#pragma once

#include "python/binding.h"

PyObject *ga_py_add(PyObject *module, PyObject *const *values, Py_ssize_t positional,
                    PyObject *keywords);

/* Takes add's arguments, and describes the plan that add would run. */
PyObject *ga_py_explain(PyObject *module, PyObject *const *values, Py_ssize_t positional,
                        PyObject *keywords);
