/* Broadcasts the operands, and describes their sum as a problem: pointers, strides and dtypes. */
#include "python/call/call.h"

/* For C-ordered arrays of one shape, and scalars, setting up NumPy's iterator would cost more than
 * a small add. This gives the operand whose shape is the result's, or NULL for any other sum. */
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

int ga_broadcast(ga_layout *layout, PyArrayObject *const arrays[GA_OPERANDS], ga_dtype dtype,
                 NPY_ORDER order)
{
    PyArrayObject *given[] = {arrays[GA_A], arrays[arrays[GA_B] ? GA_B : GA_A], arrays[GA_OUT]};
    PyArrayObject *model =
        order == NPY_KEEPORDER || order == NPY_CORDER ? common_shape(given) : NULL;
    if (model) {
        layout->ndim = PyArray_NDIM(model);
        for (int i = 0; i < layout->ndim; i++)
            layout->shape[i] = PyArray_DIM(model, i);
        ga_set_c_strides(layout, dtype);
        return 0;
    }
    npy_uint32 uses[] = {NPY_ITER_READONLY, NPY_ITER_READONLY,
                         NPY_ITER_WRITEONLY | NPY_ITER_NO_BROADCAST};
    NpyIter *iterator =
        NpyIter_MultiNew(given[GA_OUT] ? 3 : 2, given,
                         NPY_ITER_ZEROSIZE_OK | NPY_ITER_MULTI_INDEX | NPY_ITER_DONT_NEGATE_STRIDES,
                         order, NPY_NO_CASTING, uses, NULL);
    if (!iterator)
        return -1;
    layout->ndim = NpyIter_GetNDim(iterator);
    bool ok = NpyIter_GetShape(iterator, layout->shape) == NPY_SUCCEED;
    double bytes = (double)ga_item_bytes(dtype);
    for (int i = 0; ok && i < layout->ndim; i++)
        bytes *= (double)Py_MAX(layout->shape[i], 1);
    if (bytes >= 0x1p63)
        PyErr_SetString(PyExc_ValueError, "array is too big: its bytes cannot be counted");
    ok = !PyErr_Occurred() && NpyIter_CreateCompatibleStrides(iterator, ga_item_bytes(dtype),
                                                              layout->strides) == NPY_SUCCEED;
    return NpyIter_Deallocate(iterator) == NPY_SUCCEED && ok ? 0 : -1;
}

void ga_set_out_strides(ga_problem *problem, const ga_layout *layout)
{
    for (int i = 0; i < layout->ndim; i++)
        problem->axis[i].stride[GA_OUT] = layout->shape[i] > 1 ? layout->strides[i] : 0;
}

void ga_problem_of(ga_problem *problem, const ga_layout *layout,
                   PyArrayObject *const arrays[GA_OPERANDS],
                   const ga_imported imported[GA_OPERANDS], ga_dtype dtype)
{
    problem->dtype = dtype;
    problem->ndim = layout->ndim;
    for (int i = 0; i < layout->ndim; i++)
        problem->axis[i] = (ga_axis){.extent = layout->shape[i]};
    ga_set_out_strides(problem, layout);
    problem->operand[GA_B] = (ga_operand){.dtype = dtype, .space = GA_ABSENT};
    problem->operand[GA_OUT] =
        (ga_operand){ga_placeholder(GA_OUT), dtype,
                     ga_is_on_gpu(&imported[GA_OUT]) ? GA_DEVICE : GA_PAGEABLE, false};

    for (int which = 0; which < GA_OPERANDS; which++) {
        PyArrayObject *array = arrays[which];
        if (!array)
            continue;
        problem->operand[which] = (ga_operand){
            .data = PyArray_BYTES(array),
            .dtype = imported[which].array.dtype == GA_BFLOAT16 ? GA_BFLOAT16
                                                                : ga_dtype_of(PyArray_DESCR(array)),
            .space = ga_is_on_gpu(&imported[which]) ? GA_DEVICE : GA_PAGEABLE,
            .swapped = PyArray_ISBYTESWAPPED(array),
        };
        for (int i = 0; i < problem->ndim; i++) {
            const int axis = i - problem->ndim + PyArray_NDIM(array);
            const bool is_broadcast = axis < 0 || PyArray_DIM(array, axis) == 1;
            problem->axis[i].stride[which] = is_broadcast ? 0 : PyArray_STRIDE(array, axis);
        }
    }
}

static bool is_host_scalar(const ga_problem *problem, int which)
{
    for (int i = 0; i < problem->ndim; i++)
        if (problem->axis[i].stride[which] != 0)
            return false;
    return ga_problem_is_on_host(problem, which);
}

/* Gives the floating-point flags. */
static unsigned cast_scalar(ga_operand scalar, ga_dtype dtype, char *value)
{
    ga_problem copy;
    copy.dtype = dtype;
    copy.ndim = 0;
    copy.operand[GA_A] = scalar;
    ga_problem_as_copy(&copy, GA_A, value, GA_PAGEABLE);
    return ga_copy(&copy, false);
}

/* A bfloat16 is the top half of a float32. */
static bool fits_bfloat16(ga_operand scalar)
{
    uint32_t bits = 0;
    cast_scalar(scalar, GA_FLOAT32, (char *)&bits);
    return (bits & 0xffff) == 0;
}

/* A host input of one value travels as a kernel's argument, in the sum's dtype. */
static void take_scalars(ga_request *request)
{
    ga_problem *problem = &request->problem;
    ga_arguments *arguments = &request->arguments;
    /* As in PyTorch, x + 0.1 is rounded to bfloat16 only once, so it is computed in float32. But
     * dtype= casts each input first. */
    const bool casts_first = arguments->dtype || ga_is_assignment(arguments);
    for (int which = GA_A; which <= GA_B && !casts_first; which++) {
        if (problem->dtype == GA_BFLOAT16 && is_host_scalar(problem, which) &&
            !fits_bfloat16(problem->operand[which])) {
            problem->dtype = GA_FLOAT32;
            arguments->options.rounds_to_bfloat16 = true;
        }
    }
    for (int which = GA_A; which <= GA_B; which++) {
        if (!is_host_scalar(problem, which))
            continue;
        char *value = request->scalars[which];
        request->fp_flags |= cast_scalar(problem->operand[which], problem->dtype, value);
        problem->operand[which] =
            (ga_operand){.data = value, .dtype = problem->dtype, .space = GA_SCALAR};
    }
}

int ga_build_problem(ga_request *request)
{
    ga_operands *operands = &request->operands;
    ga_problem *problem = &request->problem;
    request->fp_flags = 0;
    request->arguments.options.out_is_new = !operands->array[GA_OUT];
    /* The result stays on the GPU. Only a library that is stream-ordered allocates its own. */
    const ga_imported *first = &operands->imported[operands->first_on_gpu];
    if (operands->on_gpu && !operands->array[GA_OUT])
        operands->imported[GA_OUT].stream =
            first->sync == GA_STREAM_ORDERED ? first->stream : GA_LEGACY_STREAM;
    ga_problem_of(problem, &request->layout, operands->array, operands->imported, operands->dtype);
    if (!operands->on_gpu || ga_problem_size(problem) == 0)
        return 0;

    take_scalars(request);
    for (int i = 0; i < problem->ndim && problem->operand[GA_OUT].space == GA_DEVICE; i++) {
        if (problem->axis[i].extent > 1 && problem->axis[i].stride[GA_OUT] == 0) {
            PyErr_Format(
                PyExc_ValueError,
                "out is expanded along axis %d, with a stride of 0, so its elements share memory",
                i);
            return -1;
        }
    }
    return 0;
}
