/* Copies whole arrays to a GPU and back. gpuadd/_core.pyi describes these. */
#pragma once

#include "python/binding.h"

PyObject *ga_py_upload(PyObject *module, PyObject *arguments);
PyObject *ga_py_copy_on_gpu(PyObject *module, PyObject *source);
PyObject *ga_py_to_host(PyObject *module, PyObject *array);
