#include "python/dlpack.h"

#include <stdlib.h>

#define LEGACY "dltensor"
#define VERSIONED "dltensor_versioned"
#define TABLE "dlpack_exchange_api"

static const uint8_t codes[GA_DTYPES] = {
    DL_BOOL, DL_INT,   DL_UINT,  DL_INT,   DL_UINT,    DL_INT,     DL_UINT,   DL_INT,
    DL_UINT, DL_FLOAT, DL_FLOAT, DL_FLOAT, DL_COMPLEX, DL_COMPLEX, DL_BFLOAT,
};

static int read_dtype(const dl_tensor *tensor, ga_dtype *dtype)
{
    for (*dtype = GA_BOOL; *dtype < GA_DTYPES && tensor->lanes == 1; ++*dtype)
        if (tensor->code == codes[*dtype] && tensor->bits == 8 * ga_item_bytes(*dtype))
            return 0;
    PyErr_Format(PyExc_TypeError,
                 "gpuadd does not support the dtype with DLPack's code %d, %d bits and %d lanes",
                 tensor->code, tensor->bits, tensor->lanes);
    return -1;
}

static int read_tensor(const dl_tensor *tensor, bool writeable, ga_resident_array *array)
{
    if (tensor->device_type != DL_CUDA && tensor->device_type != DL_CUDA_MANAGED) {
        PyErr_Format(PyExc_BufferError, "an array on a GPU gave a DLPack tensor of device type %d",
                     tensor->device_type);
        return -1;
    }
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
    array->gpu =
        tensor->device_type == DL_CUDA && tensor->device_id >= 0 ? tensor->device_id : GA_ANY_GPU;
    char *data = tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
    return ga_make_ghost(array, &layout, data, writeable);
}

/* A capsule's destructor. One that has been renamed is its consumer's to delete. */
static void delete_unless_consumed(PyObject *capsule)
{
    PyObject *type = NULL, *value = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback); /* a deleter may run Python code */
    if (PyCapsule_IsValid(capsule, VERSIONED)) {
        dl_versioned *managed = PyCapsule_GetPointer(capsule, VERSIONED);
        if (managed->deleter)
            managed->deleter(managed);
    } else if (PyCapsule_IsValid(capsule, LEGACY)) {
        dl_legacy *managed = PyCapsule_GetPointer(capsule, LEGACY);
        if (managed->deleter)
            managed->deleter(managed);
    }
    PyErr_Restore(type, value, traceback);
}

static PyObject *read_versioned(dl_versioned *managed, ga_resident_array *array)
{
    PyObject *keeper = PyCapsule_New(managed, VERSIONED, delete_unless_consumed);
    if (keeper && managed->major != DL_MAJOR)
        PyErr_Format(PyExc_BufferError, "gpuadd reads DLPack 1, not %u", managed->major);
    else if (keeper && read_tensor(&managed->tensor, !(managed->flags & DL_READ_ONLY), array) == 0)
        return keeper;
    Py_XDECREF(keeper);
    return NULL;
}

PyObject *ga_dlpack_read(PyObject *capsule, ga_resident_array *array)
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
    PyObject *keeper = PyCapsule_New(managed, LEGACY, delete_unless_consumed);
    if (keeper && read_tensor(&((dl_legacy *)managed)->tensor, true, array) < 0)
        Py_CLEAR(keeper);
    return keeper;
}

const dl_table *ga_dlpack_table(PyObject *capsule)
{
    const dl_table *table =
        PyCapsule_IsValid(capsule, TABLE) ? PyCapsule_GetPointer(capsule, TABLE) : NULL;
    while (table && table->major != DL_MAJOR)
        table = table->older;
    return table;
}

PyObject *ga_py_is_usable_table(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    return PyBool_FromLong(ga_dlpack_table(capsule) != NULL);
}

PyObject *ga_dlpack_exchange(const dl_table *table, PyObject *object, bool writing,
                             ga_resident_array *array, ga_stream *stream)
{
    dl_tensor tensor;
    dl_versioned *managed = NULL;
    PyObject *keeper = NULL;
    /* The quicker way does not tell whether the memory may be written. */
    if (table->describe && !writing) {
        if (table->describe(object, &tensor) == 0 && read_tensor(&tensor, false, array) == 0)
            keeper = Py_NewRef(object);
    } else if (table->lend_managed(object, &managed) == 0) {
        keeper = read_versioned(managed, array);
    }
    void *current = NULL;
    if (keeper && table->current_stream(DL_CUDA, Py_MAX(array->gpu, 0), &current) != 0)
        Py_CLEAR(keeper);
    *stream = current ? current : GA_LEGACY_STREAM;
    return keeper;
}

typedef struct {
    union {
        dl_legacy legacy;
        dl_versioned versioned;
    };
    int64_t shape_then_strides[];
} export;

/* These touch no Python object, so they may run on any thread and at any time. */
static void delete_legacy(dl_legacy *managed)
{
    ga_gpu_let_go(managed->manager);
    free(managed);
}

static void delete_versioned(dl_versioned *managed)
{
    ga_gpu_let_go(managed->manager);
    free(managed);
}

PyObject *ga_dlpack_export(const ga_resident_array *array, ga_allocation *allocation,
                           bool versioned, bool copied)
{
    const int ndim = PyArray_NDIM(array->ghost);
    const int64_t item = ga_item_bytes(array->dtype);
    export *made = malloc(sizeof *made + 2 * sizeof(int64_t) * ndim);
    if (!made)
        return PyErr_NoMemory();
    const dl_tensor tensor = {
        .data = PyArray_SIZE(array->ghost) > 0 ? PyArray_DATA(array->ghost) : NULL,
        .device_type = DL_CUDA,
        .device_id = array->gpu,
        .ndim = ndim,
        .code = codes[array->dtype],
        .bits = 8 * item,
        .lanes = 1,
        .shape = made->shape_then_strides,
        .strides = made->shape_then_strides + ndim,
    };
    for (int i = 0; i < ndim; i++) {
        tensor.shape[i] = PyArray_DIM(array->ghost, i);
        tensor.strides[i] = PyArray_STRIDE(array->ghost, i) / item;
    }
    if (versioned)
        made->versioned = (dl_versioned){
            DL_MAJOR, DL_MINOR, allocation, delete_versioned, copied ? DL_COPIED : 0, tensor};
    else
        made->legacy = (dl_legacy){tensor, allocation, delete_legacy};

    PyObject *capsule = PyCapsule_New(made, versioned ? VERSIONED : LEGACY, delete_unless_consumed);
    if (capsule)
        ga_gpu_hold(allocation);
    else
        free(made);
    return capsule;
}
