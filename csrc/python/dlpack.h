/* DLPack 1.x, by which array libraries lend each other their memory. */
#pragma once

#include "python/resident_array.h"

#include "python/dlpack_abi.h"

/* Consumes a capsule from __dlpack__. Gives an object that keeps the memory alive. */
PyObject *ga_dlpack_read(PyObject *capsule, ga_resident_array *array);

/* The C exchange table in a capsule, or NULL if it holds none of a version that gpuadd reads. */
const dl_table *ga_dlpack_table(PyObject *capsule);

/* Reads an object through its type's table, which also tells the library's current stream. */
PyObject *ga_dlpack_exchange(const dl_table *table, PyObject *object, bool writing,
                             ga_resident_array *array, ga_stream *stream);

PyObject *ga_py_is_usable_table(PyObject *module, PyObject *capsule);

/* The capsule for __dlpack__ to return. It holds the allocation until its consumer is done. */
PyObject *ga_dlpack_export(const ga_resident_array *array, ga_allocation *allocation,
                           bool versioned, bool copied);
