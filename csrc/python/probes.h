/* The measurements behind trace, sweep and profile. gpuadd/_core.pyi describes them. */
#pragma once

#include "python/binding.h"

PyObject *ga_py_add_traced(PyObject *module, PyObject *const *values, Py_ssize_t positional,
                           PyObject *keywords);
PyObject *ga_py_time_steps(PyObject *module, PyObject *const *values, Py_ssize_t positional,
                           PyObject *keywords);
PyObject *ga_py_time_on_gpu(PyObject *module, PyObject *arguments);
