#include "python/device_result.h"

#include "python/device_array.h"
#include "python/layout.h"
#include "python/tensors.h"

static int lay_out(const ga_request *request, ga_layout *layout)
{
    const ga_operands *operands = &request->operands;
    if (ga_lay_out_like(layout, operands->array, GA_OUT, operands->result_dtype) == 0)
        return 0;
    ga_note_operands(&request->arguments);
    return -1;
}

static int enter_as_out(ga_request *request, const ga_layout *layout, void *data, ga_stream stream)
{
    ga_loan *loan = &request->operands.loan[GA_OUT];
    loan->array = (ga_resident_array){.dtype = request->operands.result_dtype, .gpu = request->gpu};
    loan->stream = stream;
    if (ga_make_ghost(&loan->array, layout, data, true) < 0)
        return -1;
    request->operands.array[GA_OUT] = (PyArrayObject *)Py_NewRef((PyObject *)loan->array.ghost);
    return 0;
}

int ga_imagine_device_result(ga_request *request, void *address)
{
    ga_layout layout;
    return lay_out(request, &layout) < 0
               ? -1
               : enter_as_out(request, &layout, address, GA_LEGACY_STREAM);
}

static PyObject *make_own(ga_request *request, const ga_layout *layout)
{
    ga_device_array *made =
        ga_device_array_new(request->gpu, request->operands.result_dtype, layout);
    if (!made)
        return NULL;
    ga_loan *loan = &request->operands.loan[GA_OUT];
    ga_borrow(loan, &made->base, true);
    request->operands.array[GA_OUT] = (PyArrayObject *)Py_NewRef((PyObject *)loan->array.ghost);
    return &made->base;
}

/* The library gives (array, address), or else the order of a DeviceArray to make: "K" or "C". */
static PyObject *make_in_library(ga_request *request, ga_layout *layout, PyObject *model)
{
    const ga_loan *lead = &request->operands.loan[request->operands.lead];
    const ga_dtype dtype = request->operands.result_dtype;
    PyObject *room = PyObject_CallMethod(lead->library, "empty", "ONNs", model,
                                         PyArray_IntTupleFromIntp(layout->ndim, layout->shape),
                                         PyArray_IntTupleFromIntp(layout->ndim, layout->strides),
                                         ga_dtype_name(dtype));
    PyObject *result = NULL;
    if (room && PyTuple_Check(room)) {
        void *address = PyLong_AsVoidPtr(PyTuple_GetItem(room, 1));
        if (!PyErr_Occurred() && enter_as_out(request, layout, address, lead->stream) == 0)
            result = Py_NewRef(PyTuple_GetItem(room, 0));
    } else if (room) {
        if (PyUnicode_CompareWithASCIIString(room, "C") == 0)
            ga_set_c_strides(layout, dtype);
        result = make_own(request, layout);
    }
    Py_XDECREF(room);
    return result;
}

PyObject *ga_make_device_result(ga_request *request)
{
    const ga_loan *lead = &request->operands.loan[request->operands.lead];
    PyObject *model = request->arguments.operand[request->operands.lead];
    ga_layout layout;
    if (lay_out(request, &layout) < 0)
        return NULL;
    if (!lead->library)
        return make_own(request, &layout);

    void *address = NULL;
    PyObject *tensor = lead->array.dtype == request->operands.result_dtype
                           ? ga_make_tensor(model, &lead->array, &layout, &address)
                           : NULL;
    if (!tensor)
        return make_in_library(request, &layout, model);
    if (enter_as_out(request, &layout, address, lead->stream) < 0)
        Py_CLEAR(tensor);
    return tensor;
}

PyObject *ga_hand_over_device_result(const ga_request *request, PyObject *result)
{
    PyObject *library = request->operands.loan[request->operands.lead].library;
    if (!library || !ga_is_device_array(result))
        return result;
    return PyObject_CallMethod(library, "adopt", "(N)", result);
}
