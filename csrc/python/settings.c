/* The settings: those that gpuadd/_settings.py reads from the environment, and the thresholds. */
#include "python/binding.h"

#include "cpu/host_memory.h"

ga_setting_values ga_settings;

PyObject *ga_py_simd_names(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    PyObject *names = PyList_New(0);
    for (int i = 0; names && ga_simd_supported(i); i++)
        names = ga_append(names, PyUnicode_FromString(ga_simd_supported(i)->name));
    return names;
}

int ga_settings_load(void)
{
    static const ga_tuning defaults = {
#define THRESHOLD(name, value) .name = (value),
#include "plan/tuning.def"
#undef THRESHOLD
    };
    if (ga_settings.simd)
        return 0;
    PyObject *read =
        PyObject_CallMethod(ga_py.settings, "read", "(N)", ga_py_simd_names(NULL, NULL));
    long long threads = 0, cache_bytes = 0, memory_bytes = 0;
    int simd = 0;
    const bool ok =
        read && PyArg_ParseTuple(read, "LiLL", &threads, &simd, &cache_bytes, &memory_bytes);
    Py_XDECREF(read);
    if (!ok)
        return -1;
    ga_settings = (ga_setting_values){(int)ga_min(threads, GA_MAX_THREADS), ga_simd_supported(simd),
                                      defaults, ga_settings.changes + 1};
    ga_host_set_limits(cache_bytes, memory_bytes);
    return 0;
}

static int64_t *find_threshold(PyObject *wanted)
{
#define THRESHOLD(name, value)                                                                     \
    if (PyUnicode_CompareWithASCIIString(wanted, #name) == 0)                                      \
        return &ga_settings.tuning.name;
#include "plan/tuning.def"
#undef THRESHOLD
    return NULL;
}

PyObject *ga_py_retune(PyObject *Py_UNUSED(module), PyObject *overrides)
{
    ga_settings.simd = NULL;
    if (ga_settings_load() < 0)
        return NULL;
    PyObject *name = NULL, *value = NULL;
    for (Py_ssize_t position = 0; PyDict_Next(overrides, &position, &name, &value);) {
        int64_t *threshold = find_threshold(name);
        if (!threshold || PyLong_AsLongLong(value) <= 0)
            return PyErr_Format(PyExc_ValueError, "%S=%R does not set a threshold", name, value);
        *threshold = PyLong_AsLongLong(value);
    }
    return Py_NewRef(Py_None);
}
