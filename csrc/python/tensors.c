#include "python/tensors.h"

#include "python/dlpack.h"

static struct {
    PyObject *tensor, *library, *allocate;
    PyObject *requires_grad, *is_neg, *is_conj, *dtype; /* names */
    const dl_table *table;
} torch;

PyObject *ga_py_open_tensor_shortcut(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *tensor = NULL, *table = NULL;
    if (!PyArg_ParseTuple(arguments, "OOOO(OOOO)", &tensor, &torch.library, &table, &torch.allocate,
                          &torch.requires_grad, &torch.is_neg, &torch.is_conj, &torch.dtype))
        return NULL;
    Py_INCREF(arguments); /* for good, which keeps all of those alive */
    torch.table = ga_dlpack_table(table);
    torch.tensor = torch.table && torch.table->describe ? tensor : NULL;
    return Py_NewRef(Py_None);
}

/* Takes the reference, which may be NULL. */
static bool is_false(PyObject *answer)
{
    const bool no = answer == Py_False;
    Py_XDECREF(answer);
    return no;
}

bool ga_borrow_tensor(ga_loan *loan, PyObject *object)
{
    if ((PyObject *)Py_TYPE(object) != torch.tensor)
        return false;
    loan->keeper = ga_dlpack_exchange(torch.table, object, false, &loan->array, &loan->stream);
    if (loan->keeper && is_false(PyObject_GetAttr(object, torch.requires_grad)) &&
        is_false(PyObject_CallMethodObjArgs(object, torch.is_neg, NULL)) &&
        (ga_item_parts(loan->array.dtype) == 1 ||
         is_false(PyObject_CallMethodObjArgs(object, torch.is_conj, NULL)))) {
        loan->library = Py_NewRef(torch.library);
        return true;
    }
    PyErr_Clear();
    ga_loan_end(loan);
    loan->stream = NULL;
    return false;
}

PyObject *ga_make_tensor(PyObject *model, const ga_resident_array *its, const ga_layout *layout,
                         void **address)
{
    /* That allocator takes no device, and uses the current one. */
    if ((PyObject *)Py_TYPE(model) != torch.tensor || its->gpu != ga_gpu_current())
        return NULL;
    npy_intp steps[GA_MAX_AXES];
    for (int i = 0; i < layout->ndim; i++)
        steps[i] = layout->strides[i] / ga_item_bytes(its->dtype);
    PyObject *made = PyObject_CallFunction(
        torch.allocate, "NNN", PyArray_IntTupleFromIntp(layout->ndim, layout->shape),
        PyArray_IntTupleFromIntp(layout->ndim, steps), PyObject_GetAttr(model, torch.dtype));
    dl_tensor tensor;
    if (made && torch.table->describe(made, &tensor) == 0 && tensor.device_id == its->gpu) {
        *address = (char *)tensor.data + tensor.byte_offset;
        return made;
    }
    Py_XDECREF(made);
    PyErr_Clear();
    return NULL;
}
