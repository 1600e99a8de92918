/* The part of DeviceArray that holds the memory. gpuadd/_device_array.py has the rest. */
#pragma once

#include "python/resident_array.h"

/* All its work is ordered on the legacy default stream, as is PyTorch's and CuPy's by default. */
typedef struct {
    PyObject base;
    ga_resident_array array;
    ga_allocation *allocation;
} ga_device_array;

int ga_device_array_init(PyObject *module);

bool ga_is_device_array(PyObject *object);

/* A DeviceArray of a dense layout, with nothing in it yet. */
ga_device_array *ga_device_array_new(int gpu, ga_dtype dtype, const ga_layout *layout);

PyObject *ga_py_set_device_array_class(PyObject *module, PyObject *subclass);
