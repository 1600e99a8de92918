/* DLPack 1.x, by which array libraries share their memory with no copy: import, and then export. */
#include "python/interop/interop.h"

#include <stdlib.h>
#include <string.h>

#define LEGACY "dltensor"
#define VERSIONED "dltensor_versioned"
#define EXCHANGE_API "dlpack_exchange_api"

static int read_dtype(const DLTensor *tensor, ga_dtype *dtype)
{
    for (*dtype = GA_BOOL; *dtype < GA_DTYPES && tensor->dtype.lanes == 1; ++*dtype)
        if (tensor->dtype.code == ga_dtypes[*dtype].kind &&
            tensor->dtype.bits == 8 * ga_item_bytes(*dtype))
            return 0;
    PyErr_Format(PyExc_TypeError,
                 "gpuadd does not support the dtype with DLPack's code %d, %d bits and %d lanes",
                 tensor->dtype.code, tensor->dtype.bits, tensor->dtype.lanes);
    return -1;
}

int ga_dlpack_describe(const DLTensor *tensor, bool writeable, ga_gpu_array *array)
{
    if (tensor->ndim < 0 || tensor->ndim > GA_MAX_AXES || (tensor->ndim && !tensor->shape)) {
        PyErr_Format(PyExc_ValueError, "a DLPack tensor must have a shape of 0 to %d axes, not %d",
                     GA_MAX_AXES, tensor->ndim);
        return -1;
    }
    if (read_dtype(tensor, &array->dtype) < 0)
        return -1;
    ga_layout layout;
    layout.ndim = tensor->ndim;
    for (int i = 0; i < layout.ndim; i++)
        layout.shape[i] = tensor->shape[i];
    ga_set_c_strides(&layout, array->dtype);
    /* Modulo 2^64, since CuPy divides a negative stride as if it were unsigned. */
    for (int i = 0; i < layout.ndim && tensor->strides; i++)
        layout.strides[i] = (npy_intp)((uint64_t)tensor->strides[i] * ga_item_bytes(array->dtype));
    array->gpu = tensor->device.device_type == kDLCUDA && tensor->device.device_id >= 0
                     ? tensor->device.device_id
                     : GA_ANY_GPU;
    char *data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    return ga_make_meta(array, &layout, data, writeable);
}

static int read_tensor(const DLTensor *tensor, bool writeable, ga_gpu_array *array)
{
    if (tensor->device.device_type != kDLCUDA && tensor->device.device_type != kDLCUDAManaged) {
        PyErr_Format(PyExc_BufferError, "an array on a GPU gave a DLPack tensor of device type %d",
                     tensor->device.device_type);
        return -1;
    }
    return ga_dlpack_describe(tensor, writeable, array);
}

/* A capsule's destructor. One that has been renamed is its consumer's to delete. */
static void delete_unless_consumed(PyObject *capsule)
{
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback); /* a deleter may run Python code */
    if (PyCapsule_IsValid(capsule, VERSIONED)) {
        DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, VERSIONED);
        if (managed->deleter)
            managed->deleter(managed);
    } else if (PyCapsule_IsValid(capsule, LEGACY)) {
        DLManagedTensor *managed = PyCapsule_GetPointer(capsule, LEGACY);
        if (managed->deleter)
            managed->deleter(managed);
    }
    PyErr_Restore(type, value, traceback);
}

static PyObject *read_versioned(DLManagedTensorVersioned *managed, ga_gpu_array *array)
{
    PyObject *owner = PyCapsule_New(managed, VERSIONED, delete_unless_consumed);
    if (owner && managed->version.major != DLPACK_MAJOR_VERSION)
        PyErr_Format(PyExc_BufferError, "gpuadd reads DLPack 1, not %u", managed->version.major);
    else if (owner && read_tensor(&managed->dl_tensor,
                                  !(managed->flags & DLPACK_FLAG_BITMASK_READ_ONLY), array) == 0)
        return owner;
    Py_XDECREF(owner);
    return NULL;
}

PyObject *ga_dlpack_import(PyObject *capsule, ga_gpu_array *array)
{
    const bool versioned = PyCapsule_IsValid(capsule, VERSIONED);
    if (!versioned && !PyCapsule_IsValid(capsule, LEGACY))
        return PyErr_Format(PyExc_TypeError,
                            "__dlpack__ must give an unused DLPack capsule, not %R", capsule);
    void *managed = PyCapsule_GetPointer(capsule, versioned ? VERSIONED : LEGACY);
    if (PyCapsule_SetName(capsule, versioned ? "used_" VERSIONED : "used_" LEGACY) < 0)
        return NULL;
    if (versioned)
        return read_versioned(managed, array);
    PyObject *owner = PyCapsule_New(managed, LEGACY, delete_unless_consumed);
    if (owner && read_tensor(&((DLManagedTensor *)managed)->dl_tensor, true, array) < 0)
        Py_CLEAR(owner);
    return owner;
}

const DLPackExchangeAPI *ga_dlpack_api(PyObject *capsule)
{
    const DLPackExchangeAPI *api = PyCapsule_IsValid(capsule, EXCHANGE_API)
                                       ? PyCapsule_GetPointer(capsule, EXCHANGE_API)
                                       : NULL;
    while (api && api->header.version.major != DLPACK_MAJOR_VERSION)
        api = api->header.prev_api;
    return api;
}

PyObject *ga_py_is_exchange_api(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    return PyBool_FromLong(ga_dlpack_api(capsule) != NULL);
}

PyObject *ga_dlpack_exchange(const DLPackExchangeAPI *api, PyObject *object, bool writing,
                             ga_gpu_array *array, ga_stream *stream)
{
    DLTensor tensor;
    DLManagedTensorVersioned *managed = NULL;
    PyObject *owner = NULL;
    /* The quicker way does not tell whether the memory may be written. */
    if (api->dltensor_from_py_object_no_sync && !writing) {
        if (api->dltensor_from_py_object_no_sync(object, &tensor) == 0 &&
            read_tensor(&tensor, false, array) == 0)
            owner = Py_NewRef(object);
    } else if (api->managed_tensor_from_py_object_no_sync(object, &managed) == 0) {
        owner = read_versioned(managed, array);
    }
    void *current = NULL;
    if (owner && api->current_work_stream(kDLCUDA, Py_MAX(array->gpu, 0), &current) != 0)
        Py_CLEAR(owner);
    *stream = current ? current : GA_LEGACY_STREAM;
    return owner;
}

typedef struct {
    union {
        DLManagedTensor legacy;
        DLManagedTensorVersioned versioned;
    };
    ga_allocation *allocation;
    void *host_copy;
    int64_t shape_then_strides[];
} export;

/* These touch no Python object, so they may run on any thread and at any time. */
static void delete_export(export *gone)
{
    if (gone->allocation)
        ga_gpu_release(gone->allocation);
    free(gone->host_copy);
    free(gone);
}

static void delete_legacy(DLManagedTensor *managed)
{
    delete_export(managed->manager_ctx);
}

static void delete_versioned(DLManagedTensorVersioned *managed)
{
    delete_export(managed->manager_ctx);
}

PyObject *ga_dlpack_export(const ga_gpu_array *array, ga_allocation *allocation, bool versioned,
                           bool copied)
{
    enum { ALIGNMENT = 256 }; /* as DLPack asks */
    const int ndim = PyArray_NDIM(array->meta);
    const int64_t item = ga_item_bytes(array->dtype), bytes = PyArray_NBYTES(array->meta);
    export *made = calloc(1, sizeof *made + 2 * sizeof(int64_t) * ndim);
    if (!made || (!allocation && posix_memalign(&made->host_copy, ALIGNMENT, bytes + 1) != 0)) {
        free(made);
        return PyErr_NoMemory();
    }
    void *data = PyArray_DATA(array->meta);
    made->allocation = allocation;
    if (allocation)
        ga_gpu_retain(allocation);
    else
        data = memcpy(made->host_copy, data, bytes);
    const DLTensor tensor = {
        .data = bytes > 0 ? data : NULL,
        .device = {allocation ? kDLCUDA : kDLCPU, array->gpu},
        .ndim = ndim,
        .dtype = {ga_dtypes[array->dtype].kind, 8 * item, 1},
        .shape = made->shape_then_strides,
        .strides = made->shape_then_strides + ndim,
    };
    for (int i = 0; i < ndim; i++) {
        tensor.shape[i] = PyArray_DIM(array->meta, i);
        tensor.strides[i] = PyArray_STRIDE(array->meta, i) / item;
    }
    if (versioned)
        made->versioned = (DLManagedTensorVersioned){{DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
                                                     made,
                                                     delete_versioned,
                                                     copied ? DLPACK_FLAG_BITMASK_IS_COPIED : 0,
                                                     tensor};
    else
        made->legacy = (DLManagedTensor){tensor, made, delete_legacy};

    PyObject *capsule = PyCapsule_New(made, versioned ? VERSIONED : LEGACY, delete_unless_consumed);
    if (!capsule)
        delete_export(made);
    return capsule;
}
