/* The settings, which gpuadd._settings reads from the environment on first use. */
#pragma once

#include "python/binding.h"

#include "core/plan.h"
#include "cpu/simd.h"

typedef struct {
    int threads;
    const ga_simd *simd;
    ga_tuning tuning;
    int64_t cached_result_bytes; /* smaller results are left to NumPy's allocator */
} ga_settings;

/* NULL, with an exception, for as long as a setting is bad. */
const ga_settings *ga_settings_get(void);

PyObject *ga_py_retune(PyObject *module, PyObject *overrides);
