/* The result: an array on the host, or on the GPU in the library of the first device operand. */
#include "python/call/call.h"

/* The library gives (array, address), or else the order of a DeviceArray to make: "K" or "C". */
static PyObject *ask_library(ga_request *request, char **data)
{
    ga_operands *operands = &request->operands;
    ga_layout *layout = &request->layout;
    const ga_imported *first = &operands->imported[operands->first_on_gpu];
    PyObject *const *given = request->arguments.operand;
    PyObject *result = ga_new_tensor(first, operands->dtype, layout, data);
    if (result)
        return result;
    PyObject *answer = PyObject_CallMethod(
        first->library, "empty", "ONNsN", given[operands->first_on_gpu],
        PyArray_IntTupleFromIntp(layout->ndim, layout->shape),
        PyArray_IntTupleFromIntp(layout->ndim, layout->strides), ga_dtypes[operands->dtype].name,
        PyTuple_Pack(request->arguments.subok ? 2 : 0, given[GA_A], given[GA_B]));
    if (answer && PyTuple_Check(answer)) {
        *data = PyLong_AsVoidPtr(PyTuple_GetItem(answer, 1));
        result = PyErr_Occurred() ? NULL : Py_NewRef(PyTuple_GetItem(answer, 0));
    } else if (answer) {
        if (PyUnicode_CompareWithASCIIString(answer, "C") == 0)
            ga_set_c_strides(layout, operands->dtype);
        ga_set_out_strides(&request->problem, layout);
        result = ga_device_array_new(request->device.gpu, operands->dtype, layout, data);
    }
    Py_XDECREF(answer);
    return result;
}

static PyObject *new_device_result(ga_request *request, char **data)
{
    const ga_operands *operands = &request->operands;
    if (!operands->imported[operands->first_on_gpu].library)
        return ga_device_array_new(request->device.gpu, operands->dtype, &request->layout, data);
    PyObject *result = NULL;
    GA_WITH_RELAXED_CAPTURE(result = ask_library(request, data));
    if (!result && PyErr_ExceptionMatches(PyExc_MemoryError)) {
        PyErr_Clear();
        GA_WITHOUT_GIL(ga_gpu_empty_cache()); /* which may be what fills the GPU */
        GA_WITH_RELAXED_CAPTURE(result = ask_library(request, data));
    }
    return result;
}

PyObject *ga_result_new(ga_request *request)
{
    char **data = &request->problem.operand[GA_OUT].data;
    if (request->operands.on_gpu)
        return new_device_result(request, data);
    Py_INCREF((PyObject *)request->operands.descr);
    PyObject *result = ga_host_array(request->operands.descr, &request->layout);
    if (result)
        *data = PyArray_BYTES((PyArrayObject *)result);
    else
        ga_note_operands(&request->arguments);
    return result;
}

static PyObject *as_tensor(const ga_request *request, PyObject *array)
{
    /* NumPy has replaced the strides with zeros if the array is empty. */
    for (int i = 0; i < request->layout.ndim; i++)
        PyArray_STRIDES((PyArrayObject *)array)[i] = request->layout.strides[i];
    const ga_imported *imported = request->operands.imported;
    PyObject *pytorch = imported[ga_is_from_pytorch(&imported[GA_A]) ? GA_A : GA_B].library;
    return PyObject_CallMethod(pytorch, "from_numpy", "(N)", array);
}

PyObject *ga_result_wrap(const ga_request *request, PyObject *result)
{
    const ga_operands *operands = &request->operands;
    PyObject *const *given = request->arguments.operand;
    if (operands->on_gpu) {
        PyObject *library = operands->imported[operands->first_on_gpu].library;
        const bool must_convert =
            library && !given[GA_OUT] && Py_TYPE(result) == ga_py.device_array_class;
        return must_convert ? PyObject_CallMethod(library, "from_device_array", "(N)", result)
                            : result;
    }
    if (operands->gives_tensor)
        return as_tensor(request, result);
    const bool as_scalar =
        request->layout.ndim == 0 && !given[GA_OUT] && !request->arguments.keep_array;
    if (operands->needs_wrap && (request->arguments.subok || given[GA_OUT]))
        return PyObject_CallMethod(ga_py.ufunc, "wrap", "NOOOO", result,
                                   as_scalar ? Py_True : Py_False, given[GA_A], given[GA_B],
                                   ga_or_none(given[GA_OUT]));
    return as_scalar ? PyArray_Return((PyArrayObject *)result) : result;
}
