/* What the files of gpuadd._simulator offer each other. No other file of the simulator uses
 * Python's API. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <stdlib.h>
#include <string.h>

#include "simulator/checks/checks.h"
#include "simulator/timing/timing.h"

/* Makes a list of `count` items, of which `item` makes the one at index i. */
#define SIM_LIST(list, count, item)                                                                \
    PyObject *list = PyList_New(count);                                                            \
    for (uint32_t i = 0; (list) && i < (count); i++) {                                             \
        PyObject *made = PyErr_Occurred() ? NULL : (item);                                         \
        if (!made || PyList_SetItem(list, i, made) < 0)                                            \
            Py_CLEAR(list);                                                                        \
    }

static inline PyObject *sim_string_of(ptx_text text)
{
    return PyUnicode_DecodeUTF8(text.start, text.length, "replace");
}

/* Raises a ValueError, and returns false. */
static inline bool sim_reject(const char *why)
{
    PyErr_SetString(PyExc_ValueError, why);
    return false;
}

/* code.c */
PyObject *sim_py_parse(PyObject *self, PyObject *arguments);
PyObject *sim_py_variables(PyObject *self, PyObject *capsule);
PyObject *sim_py_attributes(PyObject *self, PyObject *arguments);
/* Sets the launch's module and kernel, or raises and returns false. */
bool sim_find_kernel(PyObject *capsule, const char *name, sim_launch *launch);

/* buffers.c */
typedef struct {
    sim_buffer *buffers;
    struct sim_views *views;
    uint32_t count;
    atomic_bool is_taken; /* a launch is using the table, or it is being changed */
} sim_buffer_table;

PyObject *sim_py_new_memory(PyObject *self, PyObject *unused);
PyObject *sim_py_put_allocation(PyObject *self, PyObject *arguments);
/* Returns the table, which the caller then has to itself until it clears `is_taken`; or raises. */
sim_buffer_table *sim_take_table(PyObject *capsule);

/* simulate.c */
PyObject *sim_py_simulate(PyObject *self, PyObject *arguments, PyObject *keywords);

/* results.c */
PyObject *sim_describe_results(const sim_results *results);
PyObject *sim_describe_timing(const sim_machine *machine, sim_timing timing);
bool sim_add_originals(const sim_results *results, PyObject *outcome);
bool sim_list_used(const sim_results *results, PyObject *used);
