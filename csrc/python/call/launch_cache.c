/* The fast path through add. A loop makes the same few sums again and again, on new addresses. So
 * the first of each goes through all nine stages, and its launch is then kept under a key that has
 * all that the plan depends on. Later calls only read their operands, allocate and launch.
 *
 * Nothing is refused here. A call that is unusual in any way is left to the nine stages. */
#include "python/call/call.h"

#include <stdlib.h>
#include <string.h>

#include "core/overlap.h"

/* Each takes about 3.5 KiB. When there are this many, all are dropped. */
enum { MOST_CACHED = 1024 };

typedef struct {
    ga_result_model result;
    ga_launch launch;
    ga_problem problem;
    int source[2]; /* the planner may have swapped the inputs */
    _Alignas(GA_MAX_ITEM_BYTES) char scalar[GA_MAX_ITEM_BYTES];
} cached_launch;

/* From keys, as bytes, to capsules. The GIL guards it. */
static PyObject *cache;
static int64_t hits;

static void append(ga_cache_key *key, int64_t word)
{
    key->word[key->words++] = word;
}

/* A scalar's value is a part of the key, since it can decide the dtype or be refused. */
static bool read_scalar(ga_cache_key *key, PyObject *object)
{
    union {
        double real;
        int64_t integer;
    } value;
    int overflow = 0;
    if (PyFloat_CheckExact(object))
        value.real = PyFloat_AsDouble(object);
    else if (PyLong_CheckExact(object))
        value.integer = PyLong_AsLongLongAndOverflow(object, &overflow);
    else
        return false;
    append(key, PyFloat_CheckExact(object) ? -1 : -2);
    append(key, value.integer);
    return !overflow;
}

static bool read_array(ga_cache_key *key, int which, PyObject *object, ga_span *span)
{
    ga_array_attributes array;
    if (!key->library->describe(object, &array) || (key->gpu >= 0 && array.gpu != key->gpu))
        return false;
    key->gpu = array.gpu;
    key->data[which] = array.data;
    append(key, array.dtype_code << 16 | array.ndim << 8 | (intptr_t)array.data % GA_LINE_BYTES);
    uint64_t below = 0, above = array.item_bytes; /* unsigned, since no stride is checked yet */
    for (int i = 0; i < array.ndim; i++) {
        append(key, array.shape[i]);
        append(key, array.strides[i]);
        *(array.strides[i] < 0 ? &below : &above) +=
            (array.shape[i] - 1) * (uint64_t)array.strides[i];
    }
    const uintptr_t first = (uintptr_t)array.data + below, bytes = above - below;
    *span = (ga_span){(const char *)first, (int64_t)bytes}; /* NOLINT(performance-no-int-to-ptr) */
    return array.data && first >= array.storage &&
           first - array.storage + bytes <= array.storage_bytes;
}

static bool read_key(ga_cache_key *key, const ga_arguments *arguments)
{
    PyObject *const *given = arguments->operand;
    if (arguments->has_options || arguments->keep_array || !ga_settings.simd)
        return false;
    key->library = ga_cached_library_of(given[GA_A]);
    key->library = key->library ? key->library : ga_cached_library_of(given[GA_B]);
    if (!key->library)
        return false;
    key->words = 0;
    key->gpu = GA_ANY_GPU;
    ga_span spans[GA_OPERANDS];
    for (int which = 0; which < GA_OPERANDS; which++) {
        key->data[which] = NULL;
        if (given[which] && !(ga_cached_library_of(given[which]) == key->library
                                  ? read_array(key, which, given[which], &spans[which])
                                  : which != GA_OUT && read_scalar(key, given[which])))
            return false;
    }
    /* Where out meets an input, only exactly the same distance between them has the same plan. */
    for (int which = GA_A; which <= GA_B && given[GA_OUT]; which++) {
        const bool meets = key->data[which] && ga_span_compare(spans[which], spans[GA_OUT]) == 0;
        append(key, meets ? (intptr_t)key->data[which] - (intptr_t)key->data[GA_OUT] : INT64_MIN);
    }
    append(key, (intptr_t)key->library);
    append(key, ga_settings.changes << 16 | key->gpu << 1 | (key->data[GA_A] == key->data[GA_B]));
    return true;
}

static PyObject *as_bytes(const ga_cache_key *key)
{
    return PyBytes_FromStringAndSize((const char *)key->word,
                                     key->words * (Py_ssize_t)sizeof *key->word);
}

static PyObject *repeat(const cached_launch *cached, ga_cache_key *key, PyObject *out)
{
    const ga_library *library = key->library;
    ga_stream stream = library->stream_for_sum(key->gpu);
    if (!stream || (out && library->note_write && !library->note_write(out)))
        return NULL;
    PyObject *result =
        out ? Py_NewRef(out) : library->empty(&cached->result, key->gpu, &key->data[GA_OUT]);
    if (!result ||
        ((uintptr_t)key->data[GA_OUT] ^ (uintptr_t)cached->problem.operand[GA_OUT].data) %
            GA_LINE_BYTES) {
        Py_XDECREF(result);
        return NULL;
    }

    ga_problem problem;
    ga_problem_assign(&problem, &cached->problem);
    for (int which = 0; which < GA_OPERANDS; which++)
        if (problem.operand[which].space == GA_DEVICE)
            problem.operand[which].data =
                key->data[which == GA_OUT ? GA_OUT : cached->source[which]];
    ga_error error;
    GA_WITHOUT_GIL(
        ga_launch_again(&cached->launch, &problem, key->gpu, stream, ga_error_init(&error)));
    if (ga_raise(&error) < 0)
        Py_CLEAR(result);
    key->has_launched = true;
    hits++;
    return result;
}

bool ga_add_from_cache(ga_request *request, PyObject **result)
{
    ga_cache_key *key = &request->key;
    *result = NULL;
    key->has_launched = false;
    if (!read_key(key, &request->arguments))
        key->library = NULL;
    PyObject *bytes = key->library && cache ? as_bytes(key) : NULL;
    /* Another thread may empty the cache while this one launches. */
    PyObject *capsule = bytes ? Py_XNewRef(PyDict_GetItemWithError(cache, bytes)) : NULL;
    if (capsule)
        *result =
            repeat(PyCapsule_GetPointer(capsule, NULL), key, request->arguments.operand[GA_OUT]);
    Py_XDECREF(capsule);
    Py_XDECREF(bytes);
    return key->has_launched || ga_clear_unless_interrupted();
}

static void drop(PyObject *capsule)
{
    cached_launch *cached = PyCapsule_GetPointer(capsule, NULL);
    Py_XDECREF(cached->result.arguments);
    free(cached);
}

static void fill(cached_launch *cached, const ga_request *request, const ga_step *step)
{
    cached->result = (ga_result_model){request->layout, request->operands.dtype, NULL};
    cached->launch = step->launch;
    cached->problem = step->problem;
    for (int which = GA_A; which <= GA_B; which++) {
        ga_operand *input = &cached->problem.operand[which];
        cached->source[which] = input->data == request->key.data[GA_A] ? GA_A : GA_B;
        if (input->space == GA_SCALAR)
            input->data = memcpy(cached->scalar, input->data, sizeof cached->scalar);
    }
}

int ga_cache_launch(const ga_request *request, const ga_plan *plan, PyObject *result,
                    const char *out)
{
    /* The address differs if the planner has reversed an axis. */
    const ga_library *library = request->key.library;
    if (!library || plan->steps != 1 || plan->step->problem.operand[GA_OUT].data != out)
        return 0;
    cached_launch *cached = malloc(sizeof *cached);
    if (!cached)
        return 0;
    fill(cached, request, plan->step);
    if (!request->arguments.operand[GA_OUT] && library->arguments_of_empty)
        cached->result.arguments = library->arguments_of_empty(&cached->result, result);
    PyObject *capsule = PyErr_Occurred() ? NULL : PyCapsule_New(cached, NULL, drop);
    if (!capsule) {
        Py_XDECREF(cached->result.arguments);
        free(cached);
        return -1;
    }
    cache = cache ? cache : PyDict_New();
    if (cache && PyDict_Size(cache) >= MOST_CACHED)
        PyDict_Clear(cache);
    PyObject *bytes = cache ? as_bytes(&request->key) : NULL;
    const int stored = bytes ? PyDict_SetItem(cache, bytes, capsule) : -1;
    Py_XDECREF(bytes);
    Py_DECREF(capsule);
    return stored;
}

PyObject *ga_py_launch_cache_info(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    return Py_BuildValue("ln", hits, cache ? PyDict_Size(cache) : 0);
}
