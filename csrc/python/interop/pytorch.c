/* A fast path for the usual call on PyTorch's tensors, which Python code would slow by a third. For
 * anything unusual, errors included, it gives up and gpuadd/_interop/libraries.py takes over.
 * That file also switches this on, when it first meets a tensor. */
#include "python/interop/interop.h"

static struct {
    PyObject *tensor, *library, *allocate;
    PyObject *requires_grad, *is_neg, *is_conj, *dtype; /* names */
    const DLPackExchangeAPI *api;
} torch;

PyObject *ga_py_enable_pytorch_fast_path(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *tensor = NULL, *api = NULL;
    if (!PyArg_ParseTuple(arguments, "OOOO(OOOO)", &tensor, &torch.library, &api, &torch.allocate,
                          &torch.requires_grad, &torch.is_neg, &torch.is_conj, &torch.dtype))
        return NULL;
    Py_INCREF(arguments); /* for good, which keeps all of those alive */
    torch.api = ga_dlpack_api(api);
    torch.tensor = torch.api && torch.api->dltensor_from_py_object_no_sync ? tensor : NULL;
    return Py_NewRef(Py_None);
}

/* Takes the reference, which may be NULL. */
static bool is_false(PyObject *answer)
{
    const bool no = answer == Py_False;
    Py_XDECREF(answer);
    return no;
}

bool ga_import_tensor(ga_imported *imported, PyObject *object)
{
    if ((PyObject *)Py_TYPE(object) != torch.tensor)
        return false;
    imported->owner =
        ga_dlpack_exchange(torch.api, object, false, &imported->array, &imported->stream);
    if (imported->owner && is_false(PyObject_GetAttr(object, torch.requires_grad)) &&
        is_false(PyObject_CallMethodObjArgs(object, torch.is_neg, NULL)) &&
        (ga_dtypes[imported->array.dtype].parts == 1 ||
         is_false(PyObject_CallMethodObjArgs(object, torch.is_conj, NULL)))) {
        imported->library = Py_NewRef(torch.library);
        return true;
    }
    PyErr_Clear();
    ga_imported_clear(imported);
    return false;
}

PyObject *ga_new_tensor(PyObject *like, const ga_gpu_array *like_array, const ga_layout *layout,
                        char **data)
{
    /* torch.allocate is _empty_strided_cuda, which takes no device and uses the current one. */
    if ((PyObject *)Py_TYPE(like) != torch.tensor || like_array->gpu != ga_gpu_current())
        return NULL;
    npy_intp strides[GA_MAX_AXES];
    for (int i = 0; i < layout->ndim; i++)
        strides[i] = layout->strides[i] / ga_item_bytes(like_array->dtype);
    PyObject *made = PyObject_CallFunction(
        torch.allocate, "NNN", PyArray_IntTupleFromIntp(layout->ndim, layout->shape),
        PyArray_IntTupleFromIntp(layout->ndim, strides), PyObject_GetAttr(like, torch.dtype));
    DLTensor tensor;
    if (made && torch.api->dltensor_from_py_object_no_sync(made, &tensor) == 0 &&
        tensor.device.device_id == like_array->gpu) {
        *data = (char *)tensor.data + tensor.byte_offset;
        return made;
    }
    Py_XDECREF(made);
    PyErr_Clear();
    return NULL;
}
