/* The result: an array on the host, or one on the GPU in the library of the first device operand.
 */
#include "python/call/call.h"

/* NumPy's flag would overlook the strides of an empty array and of an axis of 1. */
static bool has_c_strides(PyArrayObject *array)
{
    npy_intp expected = PyArray_ITEMSIZE(array);
    for (int i = PyArray_NDIM(array) - 1; i >= 0; i--) {
        if (PyArray_STRIDE(array, i) != expected)
            return false;
        expected *= PyArray_DIM(array, i);
    }
    return expected > 0;
}

/* On the CPU, PyTorch casts an input by copying it. It never casts a float for an integer's sake.
 */
static bool pytorch_would_copy(const ga_operands *operands, int which)
{
    const int own = PyArray_TYPE(operands->array[which]);
    const int other = PyArray_TYPE(operands->array[which == GA_A ? GA_B : GA_A]);
    const bool is_inexact = PyTypeNum_ISFLOAT(own) || PyTypeNum_ISCOMPLEX(own);
    return !operands->on_gpu && own != operands->descr->type_num &&
           !(is_inexact && PyTypeNum_ISINTEGER(other));
}

/* The fields of an Input of gpuadd/_interop/torch_strides.py. */
static PyObject *describe_input(const ga_operands *operands, int which)
{
    PyArrayObject *array = operands->array[which];
    const int ndim = PyArray_NDIM(array);
    npy_intp strides[GA_MAX_AXES];
    for (int i = 0; i < ndim; i++)
        strides[i] = Py_ABS(PyArray_STRIDE(array, i) / PyArray_ITEMSIZE(array));
    return Py_BuildValue("NNN", PyArray_IntTupleFromIntp(ndim, PyArray_DIMS(array)),
                         PyArray_IntTupleFromIntp(ndim, strides),
                         PyBool_FromLong(pytorch_would_copy(operands, which)));
}

/* The library of the tensor that makes the result one. */
static PyObject *pytorch_of(const ga_operands *operands)
{
    return operands->imported[ga_is_from_pytorch(&operands->imported[GA_A]) ? GA_A : GA_B].library;
}

int ga_result_lay_out(ga_request *request)
{
    const ga_operands *operands = &request->operands;
    ga_layout *layout = &request->layout;
    if (!operands->gives_tensor || request->arguments.order != NPY_KEEPORDER ||
        (has_c_strides(operands->array[GA_A]) && has_c_strides(operands->array[GA_B])))
        return 0;
    PyObject *strides =
        PyObject_CallMethod(pytorch_of(operands), "strides_of_sum", "NNN",
                            PyArray_IntTupleFromIntp(layout->ndim, layout->shape),
                            describe_input(operands, GA_A), describe_input(operands, GA_B));
    if (!strides)
        return -1;
    for (int i = 0; i < layout->ndim; i++)
        layout->strides[i] =
            PyLong_AsSsize_t(PyTuple_GetItem(strides, i)) * ga_item_bytes(operands->dtype);
    Py_DECREF(strides);
    return 0;
}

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
    if (operands->gives_tensor) {
        /* NumPy has replaced the strides with zeros if the array is empty. */
        for (int i = 0; i < request->layout.ndim; i++)
            PyArray_STRIDES((PyArrayObject *)result)[i] = request->layout.strides[i];
        return PyObject_CallMethod(pytorch_of(operands), "from_numpy", "(N)", result);
    }
    const bool as_scalar =
        request->layout.ndim == 0 && !given[GA_OUT] && !request->arguments.keep_array;
    if (operands->needs_wrap && (request->arguments.subok || given[GA_OUT]))
        return PyObject_CallMethod(ga_py.ufunc, "wrap", "NOOOO", result,
                                   as_scalar ? Py_True : Py_False, given[GA_A], given[GA_B],
                                   ga_or_none(given[GA_OUT]));
    return as_scalar ? PyArray_Return((PyArrayObject *)result) : result;
}
