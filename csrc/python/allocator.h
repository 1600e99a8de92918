/* Has NumPy take large results from gpuadd's cache. Such an array still owns its data. */
#pragma once

#include "python/binding.h"

int ga_allocator_init(void);

/* Until ga_allocator_end, this thread's new arrays come from the cache. NULL on failure. */
PyObject *ga_allocator_begin(void);

/* Takes what ga_allocator_begin returned. An exception that is set stays set; if it is
 * MemoryError, it comes to name the bytes asked for and the bytes free. */
int ga_allocator_end(PyObject *previous);

PyObject *ga_py_pinned_empty(PyObject *module, PyObject *make_array);
PyObject *ga_py_memory_info(PyObject *module, PyObject *unused);
PyObject *ga_py_release_memory(PyObject *module, PyObject *unused);
