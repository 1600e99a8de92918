/* Arrays in device memory: gpuadd's own DeviceArray, and those of other libraries. */
#pragma once

#include "python/binding.h"

#include "python/interop/dlpack_abi.h"

typedef struct {
    /* Like a PyTorch meta tensor, a NumPy array that has a layout but no elements to read. It has
     * the device address, and lets NumPy broadcast and slice. It must never reach Python code. */
    PyArrayObject *meta;
    ga_dtype dtype;
    int gpu; /* GA_ANY_GPU for an empty array that does not say */
} ga_gpu_array;

/* meta_array.c: sets the meta of an array whose dtype is set. */
int ga_make_meta(ga_gpu_array *array, const ga_layout *layout, void *data, bool writeable);

/* device_array.c. Its work is on the legacy default stream, which PyTorch and CuPy start on. */
typedef struct {
    PyObject base;
    ga_gpu_array array;
    ga_allocation *allocation;
} ga_device_array;

int ga_device_array_init(PyObject *module);
/* A DeviceArray of a contiguous layout, with nothing in it yet; and its address. */
PyObject *ga_device_array_new(int gpu, ga_dtype dtype, const ga_layout *layout, char **data);
/* Releases the imported arrays that were retained for kernels which have now ended. */
int ga_release_finished(void);

/* The sync policy: what keeps an imported array's memory valid until the kernel has ended.
 * gpuadd/_interop/libraries.py has the same values, and chooses one for each library. */
typedef enum {
    GA_STREAM_ORDERED, /* its library reuses it only in its stream's order */
    GA_RETAIN,         /* gpuadd keeps a reference to the owner until then */
    GA_WAIT,           /* the call waits for the kernel */
} ga_sync_policy;

/* An operand in device memory, for the length of one call. Every reference is owned. */
typedef struct {
    ga_gpu_array array;
    ga_stream stream; /* NULL for an operand on the host, like all the rest */
    ga_sync_policy sync;
    PyObject *owner;   /* keeps the memory alive */
    PyObject *library; /* from libraries.py; NULL for a DeviceArray */
} ga_imported;

static inline bool ga_is_on_gpu(const ga_imported *imported)
{
    return imported->stream != NULL;
}

static inline void ga_imported_clear(ga_imported *imported)
{
    Py_CLEAR(imported->array.meta);
    Py_CLEAR(imported->owner);
    Py_CLEAR(imported->library);
    imported->stream = NULL;
}

/* import.c: fills in a zeroed ga_imported if the object is on a GPU. Clear it in any case. */
typedef enum { GA_READ, GA_CHECK_WRITEABLE, GA_WRITE } ga_access;
int ga_import(ga_imported *imported, PyObject *object, ga_access access);
/* Follows the strictest sync policy, once the work on the arrays is queued. */
int ga_follow_sync_policy(const ga_imported imported[GA_OPERANDS], int gpu, ga_stream stream);

/* dlpack.c. The two that import give the owner. */
PyObject *ga_dlpack_import(PyObject *capsule, ga_gpu_array *array);
/* The C exchange API in a capsule, or NULL if it holds none of a version that gpuadd reads. */
const DLPackExchangeAPI *ga_dlpack_api(PyObject *capsule);
/* That API also tells the library's current stream. */
PyObject *ga_dlpack_exchange(const DLPackExchangeAPI *api, PyObject *object, bool writing,
                             ga_gpu_array *array, ga_stream *stream);
/* The capsule for __dlpack__ to return. It retains the allocation until its consumer is done. */
PyObject *ga_dlpack_export(const ga_gpu_array *array, ga_allocation *allocation, bool versioned,
                           bool copied);

/* pytorch.c. Where these give up, they leave everything as it was and set no exception. */
bool ga_import_tensor(ga_imported *imported, PyObject *object);
/* With that tensor's dtype and GPU. */
PyObject *ga_new_tensor(PyObject *like, const ga_gpu_array *like_array, const ga_layout *layout,
                        char **data);

ga_function ga_py_finish_event, ga_py_is_exchange_api, ga_py_enable_pytorch_fast_path;
