/* What every file of the binding needs: Python, NumPy, and the objects looked up at import. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL ga_array_api
#define PY_UFUNC_UNIQUE_SYMBOL ga_ufunc_api
#ifndef GA_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#define NO_IMPORT_UFUNC
#endif
#include <numpy/arrayobject.h>
#include <numpy/ufuncobject.h>

#include "core/status.h"

/* One set for the process, since NumPy does not load into a second interpreter. */
typedef struct {
    PyObject *errors;                       /* gpuadd._errors */
    PyObject *protocols;                    /* gpuadd._protocols */
    PyObject *delegates;                    /* gpuadd._delegates */
    PyObject *settings;                     /* gpuadd._settings */
    PyObject *resolved;                     /* NumPy's answers about promotion */
    PyObject *holds, *held;                 /* gpuadd._holds, and its queue */
    PyObject *library_of, *interface_class; /* from gpuadd._libraries */
} ga_python;

extern ga_python ga_py;

/* 0 for GA_OK; else raises the exception that matches, and returns -1. */
int ga_raise(ga_status status, const ga_error *error);

/* Raises TypeError: "<requirement>, not <the object's type>". Returns -1. */
int ga_raise_wrong_type(const char *requirement, PyObject *object);

/* Applies numpy.errstate. Returns -1 if that raised. */
int ga_report_fp_events(unsigned events);

static inline PyObject *ga_or_none(PyObject *object)
{
    return object ? object : Py_None;
}

/* Runs a statement with the GIL released. */
#define GA_WITHOUT_GIL(...)                                                                        \
    do {                                                                                           \
        PyThreadState *const saved = PyEval_SaveThread();                                          \
        __VA_ARGS__;                                                                               \
        PyEval_RestoreThread(saved);                                                               \
    } while (0)
