/* The raw facts behind device_query and devices. */
#pragma once

#include "python/binding.h"

PyObject *ga_py_choose_gpu(PyObject *module, PyObject *device);
PyObject *ga_py_usable_gpus(PyObject *module, PyObject *unused);
PyObject *ga_py_gpu_facts(PyObject *module, PyObject *index);
PyObject *ga_py_cpu_facts(PyObject *module, PyObject *unused);
PyObject *ga_py_simd_names(PyObject *module, PyObject *unused);
