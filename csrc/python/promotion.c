#include "python/promotion.h"

ga_dtype ga_dtype_of(const PyArray_Descr *descr)
{
    _Static_assert(sizeof(int) == 4 && sizeof(long) == 8, "a 64-bit Linux");
    switch (descr->type_num) {
    case NPY_BOOL: return GA_BOOL;
    case NPY_BYTE: return GA_INT8;
    case NPY_UBYTE: return GA_UINT8;
    case NPY_SHORT: return GA_INT16;
    case NPY_USHORT: return GA_UINT16;
    case NPY_INT: return GA_INT32;
    case NPY_UINT: return GA_UINT32;
    case NPY_LONG:
    case NPY_LONGLONG: return GA_INT64;
    case NPY_ULONG:
    case NPY_ULONGLONG: return GA_UINT64;
    case NPY_HALF: return GA_FLOAT16;
    case NPY_FLOAT: return GA_FLOAT32;
    case NPY_DOUBLE: return GA_FLOAT64;
    case NPY_CFLOAT: return GA_COMPLEX64;
    case NPY_CDOUBLE: return GA_COMPLEX128;
    default: return GA_DTYPES;
    }
}

/* A byte that tells a type from all others, or -1 if it has more to it than a byte can say. */
static int64_t type_code(PyObject *type)
{
    if (!type)
        return 0;
    if (!PyArray_DescrCheck(type))
        return PyLong_CheckExact(type) ? 1 : PyFloat_CheckExact(type) ? 2 : 3;
    PyArray_Descr *descr = (PyArray_Descr *)type;
    if (ga_dtype_of(descr) == GA_DTYPES || PyDataType_METADATA(descr) ||
        PyDataType_HASFIELDS(descr))
        return -1;
    return 4 + 2 * descr->type_num + !PyArray_ISNBO(descr->byteorder);
}

/* Negative if the answer cannot be kept. */
static int64_t question_code(PyObject *const types[GA_OPERANDS], PyObject *dtype,
                             NPY_CASTING casting)
{
    const int64_t codes[] = {type_code(types[GA_A]), type_code(types[GA_B]),
                             type_code(types[GA_OUT]), type_code(dtype), casting};
    int64_t code = 0;
    for (size_t i = 0; i < Py_ARRAY_LENGTH(codes); i++) {
        if (codes[i] < 0)
            return -1;
        code |= codes[i] << (8 * i);
    }
    return code;
}

static PyObject *ask_numpy(PyObject *const types[GA_OPERANDS], const ga_arguments *arguments)
{
    return PyObject_CallMethod(
        ga_py.protocols, "resolve_dtypes", arguments->casting ? "OOOOO" : "OOOO", types[GA_A],
        types[GA_B], ga_or_none(types[GA_OUT]), ga_or_none(arguments->dtype), arguments->casting);
}

PyObject *ga_resolve_dtypes(PyObject *const types[GA_OPERANDS], const ga_arguments *arguments)
{
    NPY_CASTING casting = NPY_SAME_KIND_CASTING;
    if (arguments->casting && !PyArray_CastingConverter(arguments->casting, &casting))
        return NULL;
    PyArray_Descr *dtype = NULL;
    if (arguments->dtype && !PyArray_DescrConverter(arguments->dtype, &dtype))
        return NULL;
    const int64_t code = question_code(types, (PyObject *)dtype, casting);
    Py_XDECREF((PyObject *)dtype);
    if (code < 0)
        return ask_numpy(types, arguments);

    PyObject *key = PyLong_FromLongLong(code);
    if (!key)
        return NULL;
    PyObject *answer = Py_XNewRef(PyDict_GetItem(ga_py.resolved, key));
    if (!answer) {
        answer = ask_numpy(types, arguments);
        if (answer && PyDict_SetItem(ga_py.resolved, key, answer) < 0)
            Py_CLEAR(answer);
    }
    Py_DECREF(key);
    return answer;
}
