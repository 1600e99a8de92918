/* Reads add's arguments. */
#include "python/call/call.h"

#include <numpy/arrayscalars.h>

enum {
    OUT,
    DTYPE,
    CASTING,
    BLOCK,
    PER_THREAD,
    DEVICE,
    ORDER,
    SUBOK,
    WHERE,
    SIGNATURE,
    SIG,
    KEYWORDS
};

static int find_keyword(PyObject *name)
{
    static const char *const names[KEYWORDS] = {"out",        "dtype",     "casting", "block",
                                                "per_thread", "device",    "order",   "subok",
                                                "where",      "signature", "sig"};
    /* Names in source code are interned, so the first pass nearly always finds them. */
    static PyObject *interned[KEYWORDS];
    for (int i = 0; i < KEYWORDS; i++)
        if (name == interned[i])
            return i;
    for (int i = 0; i < KEYWORDS; i++) {
        if (PyUnicode_CompareWithASCIIString(name, names[i]) == 0) {
            interned[i] = interned[i] ? interned[i] : PyUnicode_InternFromString(names[i]);
            return interned[i] ? i : -1;
        }
    }
    PyErr_Format(PyExc_TypeError, "add() got an unexpected keyword argument %R", name);
    return -1;
}

static int read_block(PyObject *block, ga_options *options)
{
    static const char requirement[] = "block must be an int, or a tuple of one to three ints";
    if (!PyTuple_Check(block) && !PyList_Check(block)) {
        options->form = GA_BLOCK_NUMBER;
        return ga_read_integer(block, requirement, &options->block[GA_X]);
    }
    options->form = GA_BLOCK_TUPLE;
    const Py_ssize_t dims = PySequence_Size(block);
    if (dims < 1 || dims > GA_DIMS) {
        ga_error error = {0};
        ga_fail(&error, GA_BAD_LAUNCH, "a block has one to three dimensions, (x, y, z), not %zd",
                dims);
        return ga_raise(&error);
    }
    for (Py_ssize_t dim = 0; dim < dims; dim++) {
        PyObject *item = PySequence_GetItem(block, dim);
        const int read = item ? ga_read_integer(item, requirement, &options->block[dim]) : -1;
        Py_XDECREF(item);
        if (read < 0)
            return -1;
    }
    return 0;
}

/* The planner's message would quote another number than the user's. */
static bool has_saturated(int64_t value)
{
    return value == INT64_MAX || value == INT64_MIN;
}

int ga_read_launch(ga_options *options, PyObject *block, PyObject *per_thread)
{
    *options = (ga_options){.form = GA_NO_BLOCK, .block = {1, 1, 1}, .per_thread = 1};
    if (block && read_block(block, options) < 0)
        return -1;
    for (int dim = 0; dim < GA_DIMS; dim++)
        if (has_saturated(options->block[dim]))
            return ga_raise_quoting("LaunchError",
                                    "block=%R cannot run: a block has from 1 to 1024 threads along "
                                    "x, y and z together. block=256 works on any array",
                                    block);
    if (!per_thread)
        return 0;
    if (!block)
        return ga_raise(&(ga_error){GA_BAD_LAUNCH,
                                    .message = "per_thread needs a block too, such as block=256"});
    if (ga_read_integer(per_thread, "per_thread must be an int", &options->per_thread) < 0)
        return -1;
    if (options->per_thread < 1 || options->per_thread > INT32_MAX)
        return ga_raise_quoting("LaunchError", "per_thread must be from 1 to 2147483647, not %S",
                                per_thread);
    return 0;
}

/* As a keyword, and only so, out may be a tuple of one or an Ellipsis. */
static int unwrap_out(PyObject **out, bool *keep_array)
{
    *keep_array = *out == Py_Ellipsis;
    if (*keep_array) {
        *out = NULL;
    } else if (PyTuple_CheckExact(*out)) {
        if (PyTuple_Size(*out) != 1) {
            PyErr_SetString(PyExc_ValueError, "add has one output, so an out tuple has one entry");
            return -1;
        }
        *out = PyTuple_GetItem(*out, 0);
    }
    return 0;
}

static int read_ufunc_keywords(ga_arguments *arguments, PyObject *const given[KEYWORDS])
{
    PyObject *where = given[WHERE], *subok = given[SUBOK];
    const bool has_mask = where && where != Py_True && where != PyArrayScalar_True;
    arguments->for_numpy = has_mask || ga_unless_none(given[SIGNATURE]) || given[SIG];
    arguments->subok = subok != Py_False;
    arguments->order = NPY_KEEPORDER;
    if (subok && !PyBool_Check(subok))
        return ga_raise_wrong_type("subok must be a bool", subok);
    return given[ORDER] && !PyArray_OrderConverter(given[ORDER], &arguments->order) ? -1 : 0;
}

int ga_arguments_parse(ga_arguments *arguments, PyObject *const *values, Py_ssize_t positional,
                       PyObject *keywords)
{
    if (positional < 2 || positional > 3) {
        PyErr_Format(PyExc_TypeError, "add() takes a, b and optionally out, but %zd were given",
                     positional);
        return -1;
    }
    PyObject *given[KEYWORDS] = {[OUT] = positional == 3 ? values[2] : NULL};
    for (Py_ssize_t i = keywords ? PyTuple_Size(keywords) : 0; i-- > 0;) {
        const int keyword = find_keyword(PyTuple_GetItem(keywords, i));
        if (keyword < 0)
            return -1;
        if (given[keyword]) {
            PyErr_SetString(PyExc_TypeError, "add() got out both by position and by name");
            return -1;
        }
        given[keyword] = values[positional + i];
    }

    arguments->operand[GA_A] = values[0];
    arguments->operand[GA_B] = values[1];
    arguments->dtype = ga_unless_none(given[DTYPE]);
    arguments->casting = given[CASTING];
    arguments->block = ga_unless_none(given[BLOCK]);
    arguments->per_thread = ga_unless_none(given[PER_THREAD]);
    arguments->device = ga_unless_none(given[DEVICE]);
    arguments->has_out = positional == 3 ? given[OUT] != Py_None : given[OUT] != NULL;
    arguments->keep_array = false;
    arguments->has_options = keywords && PyTuple_Size(keywords) > (positional == 2 && given[OUT]);
    arguments->keywords = keywords;
    arguments->keyword_values = values + positional;
    if (read_ufunc_keywords(arguments, given) < 0)
        return -1;
    if (positional == 2 && given[OUT] && unwrap_out(&given[OUT], &arguments->keep_array) < 0)
        return -1;
    arguments->operand[GA_OUT] = ga_unless_none(given[OUT]);
    return ga_read_launch(&arguments->options, arguments->block, arguments->per_thread);
}

PyObject *ga_arguments_keywords(const ga_arguments *arguments)
{
    PyObject *out = arguments->keep_array ? Py_Ellipsis : ga_or_none(arguments->operand[GA_OUT]);
    PyObject *dict = arguments->has_out ? Py_BuildValue("{sO}", "out", out) : PyDict_New();
    for (Py_ssize_t i = 0; dict && arguments->keywords && i < PyTuple_Size(arguments->keywords);
         i++) {
        PyObject *name = PyTuple_GetItem(arguments->keywords, i);
        if (find_keyword(name) != OUT &&
            PyDict_SetItem(dict, name, arguments->keyword_values[i]) < 0)
            Py_CLEAR(dict);
    }
    return dict;
}

int ga_note_operands(const ga_arguments *arguments)
{
    PyObject *const *given = arguments->operand;
    if (ga_is_assignment(arguments))
        return -1;
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    Py_XDECREF(PyObject_CallMethod(ga_py.ufunc, "note_operands", given[GA_OUT] ? "OOOO" : "OOO",
                                   value, given[GA_A], given[GA_B], given[GA_OUT]));
    PyErr_Restore(type, value, traceback);
    return -1;
}
