/* A fast path for the usual call on PyTorch's tensors, which Python code would slow by half. For
 * anything unusual, errors included, it gives up and gpuadd/_interop/tensors.py takes over. That
 * file explains each question asked here, and switches this on when it first meets a tensor. */
#include "python/interop/interop.h"

/* A function of PyTorch's stable C interface. `tensor` points at what Tensor._cdata gives. */
typedef int32_t tensor_query(const Py_ssize_t *tensor, int64_t *answer);

static struct {
    PyObject *tensor, *parameter, *library, *allocate, *dtypes;
    PyObject *mode_queries, *is_grad_enabled, *forward_ad;
    PyObject *current_level, *requires_grad, *cdata; /* names */
    PyObject *is_neg, *is_conj;                      /* unbound methods */
    tensor_query *storage_bytes, *storage_offset;
    const DLPackExchangeAPI *api;
} torch;

static int read_query(PyObject *address, void *query)
{
    *(tensor_query **)query = (tensor_query *)PyLong_AsVoidPtr(address);
    return !PyErr_Occurred();
}

PyObject *ga_py_enable_pytorch_fast_path(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *tensor = NULL, *parameter = NULL, *api = NULL;
    if (!PyArg_ParseTuple(arguments, "(OO)OOOO(OOO)(OOO)(OO)(O&O&)", &tensor, &parameter,
                          &torch.library, &api, &torch.allocate, &torch.dtypes, &torch.mode_queries,
                          &torch.is_grad_enabled, &torch.forward_ad, &torch.current_level,
                          &torch.requires_grad, &torch.cdata, &torch.is_neg, &torch.is_conj,
                          read_query, &torch.storage_bytes, read_query, &torch.storage_offset))
        return NULL;
    Py_INCREF(arguments); /* for good, which keeps all of those alive */
    torch.api = ga_dlpack_api(api);
    if (torch.api && torch.api->dltensor_from_py_object_no_sync) {
        torch.tensor = tensor;
        torch.parameter = parameter;
    }
    return Py_NewRef(Py_None);
}

/* Takes the reference to an int or a bool. NULL gives -1. */
static Py_ssize_t number(PyObject *answer)
{
    const Py_ssize_t value = answer ? PyLong_AsSsize_t(answer) : -1;
    Py_XDECREF(answer);
    return value;
}

static Py_ssize_t ask(PyObject *method, PyObject *self)
{
    return number(PyObject_CallFunctionObjArgs(method, self, NULL));
}

static bool has_no_mode(void)
{
    for (Py_ssize_t i = 0; i < PyTuple_Size(torch.mode_queries); i++)
        if (number(PyObject_CallNoArgs(PyTuple_GetItem(torch.mode_queries, i))) != 0)
            return false;
    return number(PyObject_GetAttr(torch.forward_ad, torch.current_level)) < 0 && !PyErr_Occurred();
}

static bool is_unrecorded(PyObject *tensor, ga_importing *importing)
{
    if (importing->purpose == GA_TO_ADD_DIRECTLY)
        return true;
    importing->pytorch_has_no_mode = importing->pytorch_has_no_mode || has_no_mode();
    if (!importing->pytorch_has_no_mode)
        return false;
    const Py_ssize_t requires_grad = number(PyObject_GetAttr(tensor, torch.requires_grad));
    return requires_grad == 0 ||
           (requires_grad == 1 && number(PyObject_CallNoArgs(torch.is_grad_enabled)) == 0);
}

static bool lies_within_storage(PyObject *tensor, PyArrayObject *meta)
{
    const Py_ssize_t handle = number(PyObject_GetAttr(tensor, torch.cdata));
    int64_t bytes = 0, offset = 0;
    if (handle == -1 || torch.storage_bytes(&handle, &bytes) ||
        torch.storage_offset(&handle, &offset))
        return false;
    const uintptr_t start = (uintptr_t)PyArray_DATA(meta) - offset * PyArray_ITEMSIZE(meta);
    return ga_meta_lies_within(meta, start, bytes);
}

bool ga_import_tensor(ga_imported *imported, PyObject *object, ga_importing *importing)
{
    ga_gpu_array *array = &imported->array;
    PyObject *type = (PyObject *)Py_TYPE(object);
    if (type != torch.tensor && type != torch.parameter)
        return false;
    if (is_unrecorded(object, importing))
        imported->owner = ga_dlpack_exchange(torch.api, object, false, array, &imported->stream);
    if (imported->owner && ask(torch.is_neg, object) == 0 &&
        (ga_dtypes[array->dtype].parts == 1 || ask(torch.is_conj, object) == 0) &&
        lies_within_storage(object, array->meta)) {
        PyArray_ENABLEFLAGS(array->meta, NPY_ARRAY_WRITEABLE); /* as every tensor is */
        imported->library = Py_NewRef(torch.library);
        return true;
    }
    PyErr_Clear();
    ga_imported_clear(imported);
    return false;
}

bool ga_is_plain_tensor(const ga_imported *imported)
{
    return imported->library && imported->library == torch.library;
}

PyObject *ga_new_tensor(const ga_imported *like, ga_dtype dtype, const ga_layout *layout,
                        char **data)
{
    /* torch.allocate is _empty_strided_cuda, which takes no device and uses the current one. */
    if (!torch.tensor || !ga_is_plain_tensor(like) || like->array.gpu != ga_gpu_current())
        return NULL;
    npy_intp strides[GA_MAX_AXES];
    for (int i = 0; i < layout->ndim; i++)
        strides[i] = layout->strides[i] / ga_item_bytes(dtype);
    PyObject *sizes = PyArray_IntTupleFromIntp(layout->ndim, layout->shape);
    PyObject *steps = sizes ? PyArray_IntTupleFromIntp(layout->ndim, strides) : NULL;
    PyObject *made = steps
                         ? PyObject_CallFunctionObjArgs(torch.allocate, sizes, steps,
                                                        PyTuple_GetItem(torch.dtypes, dtype), NULL)
                         : NULL;
    Py_XDECREF(sizes);
    Py_XDECREF(steps);
    DLTensor tensor;
    if (made && torch.api->dltensor_from_py_object_no_sync(made, &tensor) == 0 &&
        tensor.device.device_id == like->array.gpu) {
        *data = (char *)tensor.data + tensor.byte_offset;
        return made;
    }
    Py_XDECREF(made);
    PyErr_Clear();
    return NULL;
}
