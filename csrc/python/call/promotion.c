/* Asks NumPy which dtype a sum is computed in, and remembers the answers. */
#include "python/call/call.h"

/* A byte that tells a type from all others, or -1 if it has more to it than a byte can say. */
static int64_t type_code(PyObject *type)
{
    if (!type)
        return 0;
    if (type == ga_py.bfloat16)
        return 4;
    if (!PyArray_DescrCheck(type))
        return PyLong_CheckExact(type) ? 1 : PyFloat_CheckExact(type) ? 2 : 3;
    PyArray_Descr *descr = (PyArray_Descr *)type;
    if (ga_dtype_of(descr) == GA_DTYPES || PyDataType_METADATA(descr) ||
        PyDataType_HASFIELDS(descr))
        return -1;
    return 5 + 2 * descr->type_num + !PyArray_ISNBO(descr->byteorder);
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

static PyObject *ask_numpy(PyObject *const types[GA_OPERANDS], PyObject *dtype, PyObject *casting)
{
    return PyObject_CallMethod(ga_py.dtypes, "resolve", casting ? "OOOOO" : "OOOO", types[GA_A],
                               types[GA_B], ga_or_none(types[GA_OUT]), ga_or_none(dtype), casting);
}

PyObject *ga_resolve_dtypes(PyObject *const types[GA_OPERANDS], PyObject *dtype, PyObject *casting)
{
    NPY_CASTING rule = NPY_SAME_KIND_CASTING;
    if (casting && !PyArray_CastingConverter(casting, &rule))
        return NULL;
    PyArray_Descr *descr = NULL;
    if (dtype && dtype != ga_py.bfloat16 && !PyArray_DescrConverter(dtype, &descr))
        return NULL;
    const int64_t code = question_code(types, descr ? (PyObject *)descr : dtype, rule);
    Py_XDECREF((PyObject *)descr);
    if (code < 0)
        return ask_numpy(types, dtype, casting);

    /* A loop asks the same question each time, so the last answer is kept in front of the rest. */
    static PyObject *answers, *last_answer;
    static int64_t last_code = -1;
    if (code == last_code)
        return Py_NewRef(last_answer);
    answers = answers ? answers : PyDict_New();
    PyObject *key = answers ? PyLong_FromLongLong(code) : NULL;
    if (!key)
        return NULL;
    PyObject *answer = Py_XNewRef(PyDict_GetItem(answers, key));
    if (!answer) {
        answer = ask_numpy(types, dtype, casting);
        if (answer && PyDict_SetItem(answers, key, answer) < 0)
            Py_CLEAR(answer);
    }
    Py_DECREF(key);
    if (answer) {
        Py_XDECREF(last_answer);
        last_answer = Py_NewRef(answer);
        last_code = code;
    }
    return answer;
}
