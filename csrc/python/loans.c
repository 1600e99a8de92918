#include "python/loans.h"

#include <string.h>

#include "core/overlap.h"
#include "python/device_array.h"
#include "python/dlpack.h"
#include "python/layout.h"
#include "python/target.h"
#include "python/tensors.h"

static int read_numbers(PyObject *tuple, npy_intp *numbers)
{
    for (Py_ssize_t i = 0; i < PyTuple_Size(tuple); i++)
        numbers[i] = PyLong_AsSsize_t(PyTuple_GetItem(tuple, i));
    return PyErr_Occurred() ? -1 : 0;
}

/* What gpuadd/_array_interface.py has checked already. */
static int read_interface(PyObject *interface, ga_resident_array *array)
{
    PyObject *address = NULL, *shape = NULL, *strides = NULL;
    const char *dtype = NULL;
    int writeable = 0;
    ga_layout layout;
    if (!PyArg_ParseTuple(interface, "OOOsp", &address, &shape, &strides, &dtype, &writeable) ||
        read_numbers(shape, layout.shape) < 0 || read_numbers(strides, layout.strides) < 0)
        return -1;
    layout.ndim = (int)PyTuple_Size(shape);
    *array = (ga_resident_array){.dtype = ga_dtype_named(dtype), .gpu = GA_ANY_GPU};
    return ga_make_ghost(array, &layout, PyLong_AsVoidPtr(address), writeable);
}

/* A kernel that met a bad address would end all CUDA work here, so both ends are checked. */
static int locate(ga_resident_array *array)
{
    ga_problem problem;
    ga_state_copy(&problem, array->ghost, array->ghost);
    const ga_span span = ga_operand_span(&problem, GA_A);
    const char *first = span.first, *last = first + span.bytes - 1;
    ga_start_cuda();
    ga_error error;
    int last_gpu = -1;
    if (ga_raise(ga_gpu_locate(first, &array->gpu, &error), &error) < 0 ||
        ga_raise(ga_gpu_locate(last, &last_gpu, &error), &error) < 0)
        return -1;
    if (array->gpu >= 0 && array->gpu == last_gpu)
        return 0;
    PyErr_Format(PyExc_ValueError,
                 "a device array claims the memory from %p to %p, which is not one GPU's", first,
                 last);
    return -1;
}

static int read_offer(ga_loan *loan, PyObject *object, PyObject *offer, bool writing)
{
    PyObject *source = PyTuple_GetItem(offer, 0);
    loan->stream = PyLong_AsVoidPtr(PyTuple_GetItem(offer, 1));
    loan->term = (ga_term)PyLong_AsLong(PyTuple_GetItem(offer, 2));
    if (PyErr_Occurred())
        return -1;
    const dl_table *table = ga_dlpack_table(source);
    if (table)
        loan->keeper = ga_dlpack_exchange(table, object, writing, &loan->array, &loan->stream);
    else if (!PyObject_TypeCheck(source, (PyTypeObject *)ga_py.interface_class))
        loan->keeper = ga_dlpack_read(source, &loan->array);
    else if (read_interface(source, &loan->array) == 0)
        loan->keeper = Py_NewRef(object);
    if (!loan->keeper)
        return -1;
    const bool is_lost = loan->array.gpu == GA_ANY_GPU && PyArray_SIZE(loan->array.ghost) > 0;
    return is_lost ? locate(&loan->array) : 0;
}

int ga_borrow(ga_loan *loan, PyObject *object, bool writing)
{
    if (ga_is_device_array(object)) {
        loan->array = ((ga_device_array *)object)->array;
        loan->stream = GA_LEGACY_STREAM;
        Py_INCREF((PyObject *)loan->array.ghost);
        return 0;
    }
    if (PyArray_Check(object) || (!writing && ga_borrow_tensor(loan, object)))
        return 0;
    loan->library = PyObject_CallFunctionObjArgs(ga_py.library_of, Py_TYPE(object), NULL);
    if (!loan->library)
        return -1;
    PyObject *offer =
        PyObject_CallMethod(loan->library, "lend", "OO", object, writing ? Py_True : Py_False);
    if (!offer)
        return -1;
    const int result = offer == Py_None ? 0 : read_offer(loan, object, offer, writing);
    Py_DECREF(offer);
    return result;
}

/* Called as passed(waiting), and never again once it has said yes. */
static PyObject *has_passed(PyObject *packed, PyObject *waiting)
{
    ga_mark mark;
    memcpy(&mark, PyBytes_AsString(packed), sizeof mark);
    bool passed = false;
    GA_WITHOUT_GIL(passed = ga_gpu_has_passed(mark, waiting == Py_True));
    return PyBool_FromLong(passed);
}

static int hold(const ga_loan loans[GA_OPERANDS], int gpu, ga_stream stream)
{
    static PyMethodDef passed = {"passed", has_passed, METH_O, NULL};
    ga_mark mark;
    ga_error error;
    ga_status status = GA_OK;
    GA_WITHOUT_GIL(status = ga_gpu_mark(&mark, gpu, stream, &error));
    PyObject *kept[GA_OPERANDS];
    for (int which = 0; which < GA_OPERANDS; which++)
        kept[which] = loans[which].term == GA_HELD ? loans[which].keeper : Py_None;
    PyObject *packed =
        ga_raise(status, &error) < 0 ? NULL : PyBytes_FromStringAndSize((char *)&mark, sizeof mark);
    PyObject *held = packed ? PyObject_CallMethod(ga_py.holds, "hold", "N(OOO)",
                                                  PyCFunction_New(&passed, packed), kept[GA_A],
                                                  kept[GA_B], kept[GA_OUT])
                            : NULL;
    if (!packed)
        GA_WITHOUT_GIL(ga_gpu_wait(gpu, stream, &error); ga_gpu_has_passed(mark, true));
    Py_XDECREF(packed);
    Py_XDECREF(held);
    return held ? 0 : -1;
}

int ga_keep_terms(const ga_loan loans[GA_OPERANDS], int gpu, ga_stream stream)
{
    ga_term strictest = GA_ORDERED;
    for (int which = 0; which < GA_OPERANDS; which++)
        strictest = Py_MAX(strictest, loans[which].term);
    if (strictest != GA_AWAITED)
        return strictest == GA_HELD ? hold(loans, gpu, stream) : 0;
    ga_error error;
    ga_status status = GA_OK;
    GA_WITHOUT_GIL(status = ga_gpu_wait(gpu, stream, &error));
    return ga_raise(status, &error);
}

int ga_release_held(bool waiting)
{
    if (PyObject_Size(ga_py.held) == 0)
        return 0;
    PyObject *released =
        PyObject_CallMethod(ga_py.holds, "release", "O", waiting ? Py_True : Py_False);
    Py_XDECREF(released);
    return released ? 0 : -1;
}
