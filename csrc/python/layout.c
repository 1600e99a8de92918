#include "python/layout.h"

#include "python/allocator.h"
#include "python/promotion.h"

/* The usual sum, of C-ordered arrays of one shape or a scalar, is too quick to set up an iterator
 * for. Gives the operand whose shape is the result's, or NULL for any other sum. */
static PyArrayObject *common_shape(PyArrayObject *const arrays[GA_OPERANDS])
{
    PyArrayObject *model = arrays[GA_OUT];
    if (!model)
        model = arrays[PyArray_NDIM(arrays[GA_A]) > 0 ? GA_A : GA_B];
    for (int which = GA_A; which <= GA_B; which++) {
        PyArrayObject *input = arrays[which];
        if (PyArray_NDIM(input) > 0 &&
            !(PyArray_IS_C_CONTIGUOUS(input) && PyArray_SAMESHAPE(input, model)))
            return NULL;
    }
    return model;
}

static int broadcast(ga_operands *operands)
{
    PyArrayObject **arrays = operands->array;
    npy_uint32 uses[] = {NPY_ITER_READONLY, NPY_ITER_READONLY,
                         NPY_ITER_WRITEONLY | NPY_ITER_NO_BROADCAST | NPY_ITER_ALLOCATE |
                             NPY_ITER_NO_SUBTYPE};
    PyArray_Descr *dtypes[] = {NULL, NULL, arrays[GA_OUT] ? NULL : operands->sum};
    NpyIter *iterator = NpyIter_MultiNew(GA_OPERANDS, arrays, NPY_ITER_ZEROSIZE_OK, NPY_KEEPORDER,
                                         NPY_UNSAFE_CASTING, uses, dtypes);
    if (!iterator)
        return -1;
    if (!arrays[GA_OUT])
        arrays[GA_OUT] =
            (PyArrayObject *)Py_NewRef((PyObject *)NpyIter_GetOperandArray(iterator)[GA_OUT]);
    return NpyIter_Deallocate(iterator) == NPY_SUCCEED ? 0 : -1;
}

static int lay_out(ga_operands *operands)
{
    PyArrayObject *model = common_shape(operands->array);
    if (!model)
        return broadcast(operands);
    if (!operands->array[GA_OUT]) {
        Py_INCREF((PyObject *)operands->sum);
        operands->array[GA_OUT] =
            (PyArrayObject *)PyArray_NewFromDescr(&PyArray_Type, operands->sum, PyArray_NDIM(model),
                                                  PyArray_DIMS(model), NULL, NULL, 0, NULL);
    }
    return operands->array[GA_OUT] ? 0 : -1;
}

static npy_intp extent_from_end(PyArrayObject *array, int from_end)
{
    const int axis = PyArray_NDIM(array) - from_end;
    return axis < 0 ? 1 : PyArray_DIM(array, axis);
}

/* In floating point, since shapes can describe more bytes than an integer counts. */
static double broadcast_bytes(const ga_operands *operands)
{
    PyArrayObject *a = operands->array[GA_A], *b = operands->array[GA_B];
    double bytes = (double)PyDataType_ELSIZE(operands->sum);
    for (int i = Py_MAX(PyArray_NDIM(a), PyArray_NDIM(b)); i > 0 && bytes < 0x1p64; i--)
        bytes *=
            (double)(extent_from_end(a, i) == 1 ? extent_from_end(b, i) : extent_from_end(a, i));
    return bytes;
}

static int make_result(ga_operands *operands, const ga_settings *settings)
{
    if (operands->array[GA_OUT] ||
        broadcast_bytes(operands) < (double)settings->cached_result_bytes)
        return lay_out(operands);
    PyObject *previous = ga_allocator_begin();
    if (!previous)
        return -1;
    lay_out(operands);
    return ga_allocator_end(previous);
}

int ga_settle_out(ga_operands *operands, const ga_arguments *arguments, const ga_settings *settings)
{
    if (make_result(operands, settings) == 0)
        return 0;
    ga_note_operands(arguments);
    return -1;
}

static int ask_for_layout(ga_layout *layout, PyArrayObject *const *inputs, int count,
                          ga_dtype dtype)
{
    NpyIter *iterator = NpyIter_MultiNew(
        count, (PyArrayObject **)inputs,
        NPY_ITER_ZEROSIZE_OK | NPY_ITER_MULTI_INDEX | NPY_ITER_DONT_NEGATE_STRIDES, NPY_KEEPORDER,
        NPY_NO_CASTING, (npy_uint32[]){NPY_ITER_READONLY, NPY_ITER_READONLY}, NULL);
    if (!iterator)
        return -1;
    layout->ndim = NpyIter_GetNDim(iterator);
    bool ok = NpyIter_GetShape(iterator, layout->shape) == NPY_SUCCEED;
    double bytes = (double)ga_item_bytes(dtype);
    for (int i = 0; ok && i < layout->ndim; i++)
        bytes *= (double)Py_MAX(layout->shape[i], 1);
    if (bytes >= 0x1p62)
        PyErr_SetString(PyExc_ValueError, "the array is too big: its bytes cannot be counted");
    ok = !PyErr_Occurred() && NpyIter_CreateCompatibleStrides(iterator, ga_item_bytes(dtype),
                                                              layout->strides) == NPY_SUCCEED;
    return NpyIter_Deallocate(iterator) == NPY_SUCCEED && ok ? 0 : -1;
}

int ga_lay_out_like(ga_layout *layout, PyArrayObject *const *inputs, int count, ga_dtype dtype)
{
    PyArrayObject *model = common_shape((PyArrayObject *[]){inputs[0], inputs[count - 1], NULL});
    if (!model)
        return ask_for_layout(layout, inputs, count, dtype);
    layout->ndim = PyArray_NDIM(model);
    for (int i = 0; i < layout->ndim; i++)
        layout->shape[i] = PyArray_DIM(model, i);
    ga_set_c_strides(layout, dtype);
    return 0;
}

PyArrayObject *ga_make_like(PyArrayObject *model, const ga_settings *settings)
{
    if (PyArray_NBYTES(model) < settings->cached_result_bytes)
        return (PyArrayObject *)PyArray_NewLikeArray(model, NPY_KEEPORDER, NULL, 0);
    PyObject *previous = ga_allocator_begin();
    if (!previous)
        return NULL;
    PyObject *made = PyArray_NewLikeArray(model, NPY_KEEPORDER, NULL, 0);
    if (ga_allocator_end(previous) < 0)
        Py_CLEAR(made);
    return (PyArrayObject *)made;
}

void ga_state_problem(ga_problem *problem, PyArrayObject *const arrays[GA_OPERANDS], ga_dtype sum)
{
    problem->dtype = sum;
    problem->ndim = PyArray_NDIM(arrays[GA_OUT]);
    for (int i = 0; i < problem->ndim; i++)
        problem->axis[i].extent = PyArray_DIM(arrays[GA_OUT], i);

    for (int which = 0; which < GA_OPERANDS; which++) {
        PyArrayObject *array = arrays[which];
        problem->operand[which] = (ga_operand){
            .data = PyArray_BYTES(array),
            .dtype = ga_dtype_of(PyArray_DESCR(array)),
            .space = GA_PAGEABLE,
            .swapped = PyArray_ISBYTESWAPPED(array),
        };
        for (int i = 0; i < problem->ndim; i++) {
            const int axis = i - problem->ndim + PyArray_NDIM(array);
            const bool repeats = axis < 0 || PyArray_DIM(array, axis) == 1;
            problem->axis[i].stride[which] = repeats ? 0 : PyArray_STRIDE(array, axis);
        }
    }
}

void ga_state_loans(ga_problem *problem, const ga_loan loans[GA_OPERANDS])
{
    for (int which = 0; which < GA_OPERANDS; which++) {
        if (loans[which].stream) {
            problem->operand[which].dtype = loans[which].array.dtype;
            problem->operand[which].space = GA_DEVICE;
        }
    }
}

void ga_state_copy(ga_problem *problem, PyArrayObject *from, PyArrayObject *to)
{
    ga_state_problem(problem, (PyArrayObject *[]){from, from, to}, ga_dtype_of(PyArray_DESCR(to)));
    problem->operand[GA_B] = (ga_operand){.dtype = problem->dtype, .space = GA_ABSENT};
    for (int i = 0; i < problem->ndim; i++)
        problem->axis[i].stride[GA_B] = 0;
}
