/* Plans a sum without running it, and describes the plan. gpuadd/_core.pyi has the details. */
#pragma once

#include "python/binding.h"

PyObject *ga_py_explain(PyObject *module, PyObject *const *values, Py_ssize_t positional,
                        PyObject *keywords);
PyObject *ga_py_plan(PyObject *module, PyObject *arguments);
