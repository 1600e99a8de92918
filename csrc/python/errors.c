/* Turns the C code's statuses and events into exceptions and warnings. */
#include "python/binding.h"

static void raise_own(const char *class_name, const ga_error *error)
{
    PyObject *exception = PyObject_CallMethod(ga_py.errors, class_name, error->step ? "sss" : "s",
                                              error->message, error->cuda_name, error->step);
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
}

int ga_raise(ga_status status, const ga_error *error)
{
    switch (status) {
    case GA_OK: return 0;
    case GA_BAD_LAUNCH: raise_own("LaunchError", error); break;
    case GA_NO_MEMORY: PyErr_SetString(PyExc_MemoryError, error->message); break;
    case GA_NO_GPU: raise_own("NoGPUError", error); break;
    case GA_GPU_FAILED: raise_own("GPUError", error); break;
    case GA_INTERRUPTED: break; /* the signal's handler has raised */
    }
    return -1;
}

int ga_raise_wrong_type(const char *requirement, PyObject *object)
{
    PyObject *name = PyType_GetName(Py_TYPE(object));
    if (name)
        PyErr_Format(PyExc_TypeError, "%s, not %U", requirement, name);
    Py_XDECREF(name);
    return -1;
}

int ga_report_fp_events(unsigned events)
{
    if (!events)
        return 0;
    return PyUFunc_GiveFloatingpointErrors("add",
                                           (events & GA_OVERFLOW ? NPY_FPE_OVERFLOW : 0) |
                                               (events & GA_UNDERFLOW ? NPY_FPE_UNDERFLOW : 0) |
                                               (events & GA_INVALID ? NPY_FPE_INVALID : 0));
}
