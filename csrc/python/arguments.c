#include "python/arguments.h"

enum { OUT, DTYPE, CASTING, BLOCK, PER_THREAD, DEVICE, KEYWORDS };

static PyObject *keyword_names[KEYWORDS];

int ga_arguments_init(void)
{
    static const char *const names[KEYWORDS] = {"out",   "dtype",      "casting",
                                                "block", "per_thread", "device"};
    for (int i = 0; i < KEYWORDS; i++) {
        keyword_names[i] = PyUnicode_InternFromString(names[i]);
        if (!keyword_names[i])
            return -1;
    }
    return 0;
}

static int find_keyword(PyObject *name)
{
    /* Names in source code are interned, so the first pass nearly always finds them. */
    for (int i = 0; i < KEYWORDS; i++)
        if (name == keyword_names[i])
            return i;
    for (int i = 0; i < KEYWORDS; i++)
        if (PyUnicode_Compare(name, keyword_names[i]) == 0)
            return i;
    PyErr_Format(PyExc_TypeError, "add() got an unexpected keyword argument %R", name);
    return -1;
}

int ga_read_integer(PyObject *object, const char *requirement, int64_t *value)
{
    if (PyBool_Check(object) || !PyIndex_Check(object))
        return ga_raise_wrong_type(requirement, object);
    *value = PyNumber_AsSsize_t(object, NULL);
    return *value == -1 && PyErr_Occurred() ? -1 : 0;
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
    ga_error error;
    if (dims < 1 || dims > GA_DIMS)
        return ga_raise(ga_fail(&error, GA_BAD_LAUNCH,
                                "a block has one to three dimensions, (x, y, z), not %zd", dims),
                        &error);
    for (Py_ssize_t dim = 0; dim < dims; dim++) {
        PyObject *item = PySequence_GetItem(block, dim);
        const int read = item ? ga_read_integer(item, requirement, &options->block[dim]) : -1;
        Py_XDECREF(item);
        if (read < 0)
            return -1;
    }
    return 0;
}

static PyObject *unless_none(PyObject *object)
{
    return object == Py_None ? NULL : object;
}

int ga_read_launch(ga_options *options, PyObject *block, PyObject *per_thread)
{
    block = unless_none(block);
    per_thread = unless_none(per_thread);
    *options = (ga_options){.form = GA_NO_BLOCK, .block = {1, 1, 1}, .per_thread = 1};
    if (block && read_block(block, options) < 0)
        return -1;
    if (!per_thread)
        return 0;
    ga_error error;
    if (!block)
        return ga_raise(
            ga_fail(&error, GA_BAD_LAUNCH, "per_thread needs a block too, such as block=256"),
            &error);
    return ga_read_integer(per_thread, "per_thread must be an int", &options->per_thread);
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

    *arguments = (ga_arguments){
        .operand = {values[0], values[1]},
        .dtype = unless_none(given[DTYPE]),
        .casting = given[CASTING],
        .block = unless_none(given[BLOCK]),
        .per_thread = unless_none(given[PER_THREAD]),
        .device = unless_none(given[DEVICE]),
    };
    if (positional == 2 && given[OUT] && unwrap_out(&given[OUT], &arguments->keep_array) < 0)
        return -1;
    arguments->operand[GA_OUT] = unless_none(given[OUT]);
    return ga_read_launch(&arguments->options, given[BLOCK], given[PER_THREAD]);
}
