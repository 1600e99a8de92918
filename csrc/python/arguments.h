/* Reads add's arguments. */
#pragma once

#include "python/binding.h"

#include "core/plan.h"

/* Every reference is borrowed, and NULL for an argument that is absent or None. */
typedef struct {
    PyObject *operand[GA_OPERANDS];
    PyObject *dtype;
    PyObject *casting;
    PyObject *block, *per_thread;
    PyObject *device;
    bool keep_array; /* out=... asks for a 0-d array, where a scalar would come back */
    ga_options options;
} ga_arguments;

int ga_arguments_init(void);

int ga_arguments_parse(ga_arguments *arguments, PyObject *const *values, Py_ssize_t positional,
                       PyObject *keywords);

/* Either may be NULL or None. */
int ga_read_launch(ga_options *options, PyObject *block, PyObject *per_thread);

/* Reads an int, but not a bool; past 64 bits it saturates. */
int ga_read_integer(PyObject *object, const char *requirement, int64_t *value);
