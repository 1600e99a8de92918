#include "python/settings.h"

#include "core/integers.h"
#include "cpu/memory.h"
#include "cpu/pool.h"
#include "python/query.h"

static ga_settings settings;

static int load(void)
{
    PyObject *read =
        PyObject_CallMethod(ga_py.settings, "read", "(N)", ga_py_simd_names(NULL, NULL));
    long long threads = 0, cache_bytes = 0, memory_bytes = 0;
    int simd = 0;
    const bool ok =
        read && PyArg_ParseTuple(read, "LiLL", &threads, &simd, &cache_bytes, &memory_bytes);
    Py_XDECREF(read);
    if (!ok)
        return -1;
    settings = (ga_settings){
        .threads = (int)ga_min(threads, GA_MAX_THREADS),
        .simd = ga_simd_supported(simd),
        .tuning = ga_default_tuning,
        .cached_result_bytes = 256 * GA_KIB,
    };
    ga_memory_set_limits(cache_bytes, memory_bytes);
    return 0;
}

const ga_settings *ga_settings_get(void)
{
    return settings.simd || load() == 0 ? &settings : NULL;
}

static int override(PyObject *name, PyObject *value)
{
    static const struct {
        const char *name;
        int64_t *value;
    } thresholds[] = {
        {"short_row_bytes", &settings.tuning.short_row_bytes},
        {"cpu_piece_bytes", &settings.tuning.cpu_piece_bytes},
        {"cpu_thread_bytes", &settings.tuning.cpu_thread_bytes},
        {"streaming_bytes", &settings.tuning.streaming_bytes},
        {"min_chunk_bytes", &settings.tuning.min_chunk_bytes},
        {"max_chunk_bytes", &settings.tuning.max_chunk_bytes},
        {"chunks_per_thread", &settings.tuning.chunks_per_thread},
        {"staging_threads", &settings.tuning.staging_threads},
        {"cached_staging_bytes", &settings.tuning.cached_staging_bytes},
        {"copy_bytes", &settings.tuning.copy_bytes},
        {"max_grid_blocks", &settings.tuning.max_grid_blocks},
        {"short_resident_row_bytes", &settings.tuning.short_resident_row_bytes},
        {"tiled_rows", &settings.tuning.tiled_rows},
        {"tiled_columns", &settings.tuning.tiled_columns},
        {"turns", &settings.tuning.turns},
        {"busy_blocks", &settings.tuning.busy_blocks},
        {"reach_bytes", &settings.tuning.reach_bytes},
        {"cached_result_bytes", &settings.cached_result_bytes},
    };
    const int64_t number = PyLong_AsLongLong(value);
    for (size_t i = 0; number > 0 && i < Py_ARRAY_LENGTH(thresholds); i++) {
        if (PyUnicode_CompareWithASCIIString(name, thresholds[i].name) == 0) {
            *thresholds[i].value = number;
            return 0;
        }
    }
    PyErr_Format(PyExc_ValueError, "%S=%R does not set a threshold", name, value);
    return -1;
}

PyObject *ga_py_retune(PyObject *Py_UNUSED(module), PyObject *overrides)
{
    settings.simd = NULL;
    if (load() < 0)
        return NULL;
    PyObject *name = NULL, *value = NULL;
    for (Py_ssize_t position = 0; PyDict_Next(overrides, &position, &name, &value);)
        if (override(name, value) < 0)
            return NULL;
    return Py_NewRef(Py_None);
}
