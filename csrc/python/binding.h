/* What every file of the binding needs: Python, NumPy, and the files of this folder. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL ga_array_api
#define PY_UFUNC_UNIQUE_SYMBOL ga_ufunc_api
#ifndef GA_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#define NO_IMPORT_UFUNC
#endif
#include <numpy/arrayobject.h>
#include <numpy/ufuncobject.h>

#include "cuda/gpu.h"

/* What the package hands to _core.connect, once. So _core imports nothing of gpuadd. There is one
 * set for the process, since NumPy does not load into a second interpreter. */
typedef struct {
    PyObject *errors, *settings, *ufunc, *dtypes, *delegates; /* modules */
    PyObject *loaded_modules;                                 /* sys.modules */
    PyObject *library_of;
    PyObject *bfloat16; /* stands for the dtype, which NumPy lacks */
    PyTypeObject *interface_class, *device_array_class;
} ga_package;

extern ga_package ga_py;

/* binding.c. A function that gives an int gives 0, or -1 with an exception set. */
int ga_import_numpy(void);
int ga_raise(const ga_error *error); /* if there is one */
/* An exception of gpuadd/_errors.py, with the object in the format's %R or %S. */
int ga_raise_quoting(const char *class_name, const char *format, PyObject *object);
/* TypeError: "<requirement>, not <the object's type>". */
int ga_raise_wrong_type(const char *requirement, PyObject *object);
/* Reads an int, but not a bool; past 64 bits it saturates. */
int ga_read_integer(PyObject *object, const char *requirement, int64_t *value);
/* Drops a call's result, which is NULL if the call raised. */
int ga_discard(PyObject *result);
/* Clears any ordinary exception, and gives true if one like KeyboardInterrupt is left. It is for a
 * fast path that has failed, since the usual path will meet the same trouble and explain it. */
bool ga_clear_unless_interrupted(void);
/* Appends a new reference and gives the list back; or drops both and gives NULL. */
PyObject *ga_append(PyObject *list, PyObject *item);

/* A name that is looked up on every call, and so is interned on first use. */
typedef struct {
    const char *text;
    PyObject *interned;
} ga_name;

static inline PyObject *ga_intern(ga_name *name)
{
    name->interned = name->interned ? name->interned : PyUnicode_InternFromString(name->text);
    return name->interned;
}

/* These give GA_DTYPES for a dtype that gpuadd does not add. */
ga_dtype ga_dtype_of(const PyArray_Descr *descr);
ga_dtype ga_dtype_named(const char *name);
/* A new reference. bfloat16 poses as float16. */
PyArray_Descr *ga_descr_of(ga_dtype dtype);

typedef struct {
    int ndim;
    npy_intp shape[GA_MAX_AXES], strides[GA_MAX_AXES];
} ga_layout;

void ga_set_c_strides(ga_layout *layout, ga_dtype dtype);

/* settings.c. The environment is read on first use, and loading fails for as long as it is bad. */
typedef struct {
    int threads;
    const ga_simd *simd;
    ga_tuning tuning;
    int64_t changes; /* how often they were loaded, which outdates the cached launches */
} ga_setting_values;

extern ga_setting_values ga_settings;
int ga_settings_load(void);

/* device_choice.c */
enum { GA_ON_CPU = -1, GA_ANY_GPU = -2 };
typedef enum { GA_ASKED_NOTHING, GA_ASKED_CPU, GA_ASKED_GPU } ga_asked;

typedef struct {
    ga_asked asked;      /* by `device`, or else by GPUADD_DEVICE */
    int gpu;             /* or GA_ON_CPU */
    const char *why_not; /* set if the call is on the CPU only for want of a GPU */
} ga_device;

/* Reads what was asked for, and starts nothing. The argument may be NULL or None. */
int ga_device_read(ga_device *device, PyObject *argument);
/* Settles on a device. Raises NoGPUError if a GPU was asked for and cannot be had. */
int ga_device_choose(ga_device *device);
/* Does both, for work that only a GPU can do. `operands_gpu` is the GPU that has the operands, or
 * GA_ANY_GPU. It comes before GPUADD_DEVICE, and an argument that conflicts with it is an error. */
int ga_device_choose_gpu(ga_device *device, PyObject *argument, int operands_gpu);
/* Gives the CPUFallbackWarning, if the choice calls for one and its cause is new. */
int ga_device_warn(const ga_device *device);
/* Starts CUDA without holding up other threads. */
void ga_start_cuda(void);

/* allocator.c: a new NumPy array. It takes the reference to the dtype. */
PyObject *ga_host_array(PyArray_Descr *descr, const ga_layout *layout);

/* The module's functions, by their signatures. gpuadd/_core.pyi describes each. */
typedef PyObject *ga_function(PyObject *module, PyObject *argument);
typedef PyObject *ga_fast_function(PyObject *module, PyObject *const *values, Py_ssize_t positional,
                                   PyObject *keywords);

ga_function ga_py_simd_names, ga_py_retune;
ga_function ga_py_choose_gpu, ga_py_usable_gpus, ga_py_gpu_attributes, ga_py_cpu_attributes;
ga_function ga_py_pinned_empty, ga_py_memory_info, ga_py_release_memory;

static inline PyObject *ga_or_none(PyObject *object)
{
    return object ? object : Py_None;
}

static inline PyObject *ga_unless_none(PyObject *object)
{
    return object == Py_None ? NULL : object;
}

/* Runs another library's code, on a machine where CUDA has started. Should that code call
 * cudaMalloc or cudaFree, it then spoils no capture of a graph. */
#define GA_WITH_RELAXED_CAPTURE(...)                                                               \
    do {                                                                                           \
        const int mode = ga_exchange_capture_mode(GA_RELAXED_CAPTURE);                             \
        __VA_ARGS__;                                                                               \
        ga_exchange_capture_mode(mode);                                                            \
    } while (0)

/* Runs a statement with the GIL released. */
#define GA_WITHOUT_GIL(...)                                                                        \
    do {                                                                                           \
        PyThreadState *const saved = PyEval_SaveThread();                                          \
        __VA_ARGS__;                                                                               \
        PyEval_RestoreThread(saved);                                                               \
    } while (0)
