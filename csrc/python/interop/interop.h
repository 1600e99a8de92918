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
/* From two tuples of the same length, of at most GA_MAX_AXES. */
int ga_read_layout(ga_layout *layout, PyObject *shape, PyObject *strides);
/* The addresses of the lowest and the highest byte of an array that is not empty. */
void ga_meta_bounds(PyArrayObject *meta, const char **first, const char **last);
/* Whether all its elements lie in those bytes. */
bool ga_meta_lies_within(PyArrayObject *meta, uintptr_t start, size_t bytes);

/* device_array.c. Its work is on the legacy default stream, which PyTorch and CuPy start on. */
typedef struct {
    PyObject base;
    ga_gpu_array array;
    ga_allocation *allocation;
} ga_device_array;

int ga_device_array_init(PyObject *module);
/* A DeviceArray of a contiguous layout, with nothing in it yet; and its address. */
PyObject *ga_device_array_new(int gpu, ga_dtype dtype, const ga_layout *layout, char **data);

/* The sync policy: what keeps an imported array's memory valid until the kernel has ended.
 * gpuadd/_interop/protocols.py has the same values, and each library chooses one. */
typedef enum {
    GA_STREAM_ORDERED, /* its library reuses it only in its stream's order */
    GA_RETAIN,         /* gpuadd keeps a reference to the owner until then */
    GA_WAIT,           /* the call waits for the kernel */
} ga_sync_policy;

/* An operand in device memory, for the length of one call. Every reference is owned. For one on the
 * host all is zero, except its library and a dtype of bfloat16. */
typedef struct {
    ga_gpu_array array;
    ga_stream stream;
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
    *imported = (ga_imported){0};
}

/* What a call imports its operands for. gpuadd/_interop/protocols.py has the same values. */
typedef enum {
    GA_TO_ADD,
    GA_TO_ADD_DIRECTLY, /* even if PyTorch is recording: for explain, and inside the operator */
    GA_TO_COPY,
} ga_purpose;

/* import.c: fills in a zeroed ga_imported if the object is on a GPU. Clear it in any case. It gives
 * 0; or -1 with an exception set; or GA_FOR_OPERATOR if PyTorch must see the call. */
enum { GA_FOR_OPERATOR = 1 };
int ga_import(ga_imported *imported, PyObject *object, ga_purpose purpose, bool writing);

/* sync_policy.c: follows the strictest, once the work on the arrays is queued. */
int ga_follow_sync_policy(const ga_imported imported[GA_OPERANDS], int gpu, ga_stream stream);
/* Releases the imported arrays that were retained for kernels which have now ended. */
void ga_release_finished(void);

/* capture.c: finds the stream that a CUDA graph is being captured on, or NULL. It looks among the
 * operands' streams and the current ones of PyTorch and CuPy. */
int ga_find_capture(const ga_imported imported[GA_OPERANDS], int gpu, ga_stream *capturing);
/* ValueError: a graph is being captured, and "<name> <why>". */
int ga_refuse_capture(const char *name, const char *why);
/* ValueError if work on the legacy default stream would spoil a capture. */
int ga_require_legacy_stream(int gpu);
/* A library's current stream. NULL for the legacy default one, for a library that is not in use, or
 * with an exception set. */
ga_stream ga_pytorch_stream(int gpu);
ga_stream ga_cupy_stream(int gpu);

/* dlpack.c. The two that import give the owner. */
PyObject *ga_dlpack_import(PyObject *capsule, ga_gpu_array *array);
/* Fills in the array's meta, dtype and GPU, whatever device the tensor is on. */
int ga_dlpack_describe(const DLTensor *tensor, bool writeable, ga_gpu_array *array);
/* The C exchange API in a capsule, or NULL if it holds none of a version that gpuadd reads. */
const DLPackExchangeAPI *ga_dlpack_api(PyObject *capsule);
/* That API also tells the library's current stream. */
PyObject *ga_dlpack_exchange(const DLPackExchangeAPI *api, PyObject *object, bool writing,
                             ga_gpu_array *array, ga_stream *stream);
/* The capsule for __dlpack__ to return. It retains the allocation until its consumer is done. With
 * no allocation, the meta is a contiguous array on the host, and the capsule has a copy of it. */
PyObject *ga_dlpack_export(const ga_gpu_array *array, ga_allocation *allocation, bool versioned,
                           bool copied);

/* pytorch.c. Where these give up, they leave everything as it was and set no exception. */
bool ga_import_tensor(ga_imported *imported, PyObject *object, ga_purpose purpose, bool writing);
PyObject *ga_new_tensor(const ga_imported *like, ga_dtype dtype, const ga_layout *layout,
                        char **data);
/* Whether an operand is a Tensor or a Parameter, and of no subclass. */
bool ga_is_tensor(PyObject *object);
/* Whether an operand is a tensor of any class, on a GPU or on the CPU. */
bool ga_is_from_pytorch(const ga_imported *imported);
/* The last two may leave an exception set. This gives the `apply` of autograd's node, borrowed, if
 * a or b needs a gradient and no mode or transform is active. */
PyObject *ga_autograd_apply(PyObject *a, PyObject *b);
/* Gives false unless the object is a tensor whose values are simply those in its memory. */
bool ga_read_tensor(PyObject *object, DLTensor *tensor);

/* cupy.c: not if it is of a subclass. */
bool ga_is_cupy_array(PyObject *object);

/* What the launch cache needs of a library, with no Python code of ours and no meta array. */
enum { GA_CACHED_AXES = 8 };

typedef struct {
    char *data;
    int gpu, ndim;
    int64_t dtype_code, item_bytes; /* any code that tells the library's dtypes apart */
    int64_t shape[GA_CACHED_AXES], strides[GA_CACHED_AXES];
    uintptr_t storage, storage_bytes; /* the memory that its library vouches for */
} ga_array_attributes;

typedef struct {
    ga_layout layout;
    ga_dtype dtype;
    PyObject *arguments; /* from arguments_of_empty */
} ga_result_model;

/* If one of these gives false or NULL, the call is not for the cache. It may set an exception. */
typedef struct {
    bool (*describe)(PyObject *array, ga_array_attributes *attributes);
    /* The library's current stream, if no other library can be capturing a graph. */
    ga_stream (*stream_for_sum)(int gpu);
    PyObject *(*arguments_of_empty)(const ga_result_model *model,
                                    PyObject *first_result); /* optional */
    PyObject *(*empty)(const ga_result_model *model, int gpu, char **data);
    bool (*note_write)(PyObject *out); /* optional; false if out may not be written */
} ga_library;

extern const ga_library ga_device_array_library, ga_pytorch_library, ga_cupy_library;

static inline const ga_library *ga_cached_library_of(PyObject *object)
{
    return Py_TYPE(object) == ga_py.device_array_class ? &ga_device_array_library
           : ga_is_tensor(object)                      ? &ga_pytorch_library
           : ga_is_cupy_array(object)                  ? &ga_cupy_library
                                                       : NULL;
}

ga_function ga_py_release_retained, ga_py_require_no_capture, ga_py_synchronize, ga_py_empty;
ga_function ga_py_is_exchange_api, ga_py_enable_pytorch_fast_path, ga_py_enable_cupy_fast_path;
