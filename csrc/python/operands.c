#include "python/operands.h"

#include "python/promotion.h"

/* These take the type of the array beside them. Their subclasses, and bool, do not. */
static bool is_weak_scalar(PyObject *object)
{
    return PyLong_CheckExact(object) || PyFloat_CheckExact(object) || PyComplex_CheckExact(object);
}

static bool is_plain(PyObject *object)
{
    return !object || PyArray_CheckExact(object) || is_weak_scalar(object) ||
           PyBool_Check(object) || PyArray_CheckAnyScalarExact(object);
}

static int look_for_protocols(ga_operands *operands, PyObject *const given[GA_OPERANDS])
{
    for (int which = 0; which < GA_OPERANDS && !operands->for_numpy; which++) {
        if (is_plain(given[which]))
            continue;
        PyObject *overrides =
            PyObject_CallMethod(ga_py.protocols, "overrides_ufuncs", "(O)", given[which]);
        if (!overrides)
            return -1;
        operands->needs_wrap = true;
        operands->for_numpy = overrides == Py_True;
        Py_DECREF(overrides);
    }
    return 0;
}

static PyArrayObject *to_array(PyObject *object)
{
    return (PyArrayObject *)(PyArray_Check(object) ? Py_NewRef(object) : PyArray_FROM_O(object));
}

static int read_out(ga_operands *operands, PyObject *out)
{
    if (!PyArray_Check(out))
        return ga_raise_wrong_type("out must be a NumPy array", out);
    operands->array[GA_OUT] = to_array(out);
    return PyArray_FailUnlessWriteable(operands->array[GA_OUT], "output array");
}

static int store_weak_scalars(ga_operands *operands, PyObject *const *given, PyObject *dtypes)
{
    for (int which = GA_A; which <= GA_B; which++) {
        if (operands->array[which])
            continue;
        PyArray_Descr *dtype = (PyArray_Descr *)Py_NewRef(PyTuple_GetItem(dtypes, which));
        PyArrayObject *array = (PyArrayObject *)PyArray_Empty(0, NULL, dtype, 0);
        operands->array[which] = array;
        if (!array || PyArray_Pack(dtype, PyArray_DATA(array), given[which]) < 0)
            return -1;
    }
    return 0;
}

static int warn_if_imaginary_is_lost(const ga_operands *operands)
{
    for (int which = 0; which < GA_OPERANDS; which++) {
        if (!operands->array[which])
            continue;
        const int stored = PyArray_TYPE(operands->array[which]), sum = operands->sum->type_num;
        const int from = which == GA_OUT ? sum : stored, to = which == GA_OUT ? stored : sum;
        if (!PyTypeNum_ISCOMPLEX(from) || PyTypeNum_ISCOMPLEX(to) || to == NPY_BOOL)
            continue;
        PyObject *warned = PyObject_CallMethod(ga_py.protocols, "warn_of_lost_imaginary", NULL);
        if (!warned)
            return -1;
        Py_DECREF(warned);
    }
    return 0;
}

static int promote(ga_operands *operands, const ga_arguments *arguments)
{
    PyObject *types[GA_OPERANDS] = {NULL};
    for (int which = 0; which < GA_OPERANDS; which++) {
        PyArrayObject *array = operands->array[which];
        if (array) {
            types[which] = (PyObject *)PyArray_DESCR(array);
            operands->for_numpy |= ga_dtype_of(PyArray_DESCR(array)) == GA_DTYPES;
        } else if (which != GA_OUT) {
            types[which] = arguments->operand[which];
        }
    }
    PyObject *dtypes = ga_resolve_dtypes(types, arguments);
    if (!dtypes) {
        ga_note_operands(arguments);
        return -1;
    }
    operands->sum = (PyArray_Descr *)Py_NewRef(PyTuple_GetItem(dtypes, GA_OUT));
    operands->for_numpy |= ga_dtype_of(operands->sum) == GA_DTYPES;
    const int result =
        operands->for_numpy ? 0 : store_weak_scalars(operands, arguments->operand, dtypes);
    Py_DECREF(dtypes);
    return result;
}

int ga_operands_read(ga_operands *operands, const ga_arguments *arguments)
{
    PyObject *const *given = arguments->operand;
    *operands = (ga_operands){0};
    if (look_for_protocols(operands, given) < 0)
        return -1;
    if (operands->for_numpy)
        return 0;

    if (given[GA_OUT] && read_out(operands, given[GA_OUT]) < 0)
        return -1;
    for (int which = GA_A; which <= GA_B; which++) {
        if (is_weak_scalar(given[which]))
            continue;
        operands->array[which] = to_array(given[which]);
        if (!operands->array[which])
            return -1;
    }
    if (promote(operands, arguments) < 0)
        return -1;
    return operands->for_numpy ? 0 : warn_if_imaginary_is_lost(operands);
}

void ga_operands_release(ga_operands *operands)
{
    for (int which = 0; which < GA_OPERANDS; which++)
        Py_CLEAR(operands->array[which]);
    Py_CLEAR(operands->sum);
}

void ga_note_operands(const ga_arguments *arguments)
{
    PyObject *const *given = arguments->operand;
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    Py_XDECREF(PyObject_CallMethod(ga_py.protocols, "note_operands", given[GA_OUT] ? "OOOO" : "OOO",
                                   value, given[GA_A], given[GA_B], given[GA_OUT]));
    PyErr_Restore(type, value, traceback);
}
