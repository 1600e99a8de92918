/* Gives a result that is a tensor the strides of PyTorch's a + b, as its TensorIterator chooses
 * them. gpuadd/_interop/torch_strides.py has the same rule for torch.compile's symbolic sizes.
 *
 * Here strides are in elements, and a list of axes starts with the fastest. */
#include "python/call/call.h"

static void list_c_order(int axes[], int ndim)
{
    for (int i = 0; i < ndim; i++)
        axes[i] = ndim - 1 - i;
}

/* Gives it the strides that leave no gaps. Only in C order does PyTorch count an axis of 0 as 1. */
static void make_dense(ga_layout *x, const int axes[])
{
    bool is_c_order = true;
    for (int i = 0; i < x->ndim; i++)
        is_c_order &= axes[i] == x->ndim - 1 - i;
    npy_intp step = 1;
    for (int i = 0; i < x->ndim; i++) {
        x->strides[axes[i]] = step;
        step *= is_c_order ? Py_MAX(x->shape[axes[i]], 1) : x->shape[axes[i]];
    }
}

/* Whether it has no gaps, with its axes in that order. An axis of 1 may have any stride. */
static bool is_dense(const ga_layout *x, const int axes[])
{
    bool matches = true;
    npy_intp step = 1;
    for (int i = 0; i < x->ndim; i++) {
        matches &= x->shape[axes[i]] == 1 || x->strides[axes[i]] == step;
        step *= x->shape[axes[i]];
    }
    return matches || step == 0;
}

static npy_intp broadcast_stride(const ga_layout *input, const ga_layout *sum, int axis)
{
    const int own = axis - (sum->ndim - input->ndim);
    const bool has_axis = own >= 0 && own < input->ndim;
    return has_axis && input->shape[own] == sum->shape[axis] ? input->strides[own] : 0;
}

/* Positive if the one axis is slower than the other, and 0 if no input tells them apart. */
static int compare_axes(const ga_layout *sum, const ga_layout inputs[], int count, int one,
                        int other)
{
    for (const ga_layout *input = inputs; input < inputs + count; input++) {
        const npy_intp x = broadcast_stride(input, sum, one);
        const npy_intp y = broadcast_stride(input, sum, other);
        if (x && y && x != y)
            return x > y ? 1 : -1;
        if (x && y && sum->shape[one] > sum->shape[other])
            return 1;
    }
    return 0;
}

/* An insertion sort by stride. The first input that tells two axes apart decides for them. */
static void sort_axes(int axes[], const ga_layout *sum, const ga_layout inputs[], int count)
{
    list_c_order(axes, sum->ndim);
    for (int start = 1; start < sum->ndim; start++) {
        const int moving = axes[start];
        for (int place = start, before = start - 1; before >= 0; before--) {
            const int order = compare_axes(sum, inputs, count, axes[before], moving);
            if (order < 0)
                break;
            if (order > 0) {
                axes[place] = axes[before];
                axes[before] = moving;
                place = before;
            }
        }
    }
}

/* On the CPU, PyTorch casts an input by making a dense copy of it. In float32 + int64 it casts only
 * the integers, though NumPy's float64 would need both cast. */
static bool is_copied(const ga_operands *operands, int which)
{
    const int own = PyArray_TYPE(operands->array[which]);
    const int other = PyArray_TYPE(operands->array[which == GA_A ? GA_B : GA_A]);
    const bool is_inexact = PyTypeNum_ISFLOAT(own) || PyTypeNum_ISCOMPLEX(own);
    return !operands->on_gpu && own != operands->descr->type_num &&
           !(is_inexact && PyTypeNum_ISINTEGER(other));
}

static void read_input(ga_layout *input, const ga_operands *operands, int which)
{
    PyArrayObject *array = operands->array[which];
    input->ndim = PyArray_NDIM(array);
    for (int i = 0; i < input->ndim; i++) {
        input->shape[i] = PyArray_DIM(array, i);
        input->strides[i] = Py_ABS(PyArray_STRIDE(array, i) / PyArray_ITEMSIZE(array));
    }
    if (!is_copied(operands, which))
        return;
    int axes[GA_MAX_AXES];
    sort_axes(axes, input, input, 1);
    if (!is_dense(input, axes))
        make_dense(input, axes);
}

/* If both inputs are dense and alike, gives the sum their strides and returns true. The sort would
 * differ only for an empty sum and an axis of 1, but the stride of such an axis decides whether a
 * convolution sees channels_last. */
static bool follow_like_inputs(ga_layout *sum, const ga_layout *a, const ga_layout *b)
{
    static const int channels_last[] = {1, 3, 2, 0};
    if (a->ndim != b->ndim || !PyArray_CompareLists(a->shape, b->shape, a->ndim))
        return false;
    int axes[GA_MAX_AXES] = {0};
    list_c_order(axes, sum->ndim);
    const int *formats[] = {axes, channels_last};
    for (int i = 0; i < (sum->ndim == 4 ? 2 : 1); i++) {
        if (is_dense(a, formats[i]) && is_dense(b, formats[i])) {
            make_dense(sum, formats[i]);
            return true;
        }
    }
    sort_axes(axes, a, a, 1);
    if (!PyArray_CompareLists(a->strides, b->strides, a->ndim) || !is_dense(a, axes))
        return false;
    for (int i = 0; i < sum->ndim; i++)
        sum->strides[i] = a->strides[i];
    return true;
}

void ga_set_tensor_strides(ga_layout *sum, const ga_operands *operands)
{
    ga_layout inputs[2];
    read_input(&inputs[GA_A], operands, GA_A);
    read_input(&inputs[GA_B], operands, GA_B);
    if (!follow_like_inputs(sum, &inputs[GA_A], &inputs[GA_B])) {
        int axes[GA_MAX_AXES];
        sort_axes(axes, sum, inputs, 2);
        make_dense(sum, axes);
    }
    for (int i = 0; i < sum->ndim; i++)
        sum->strides[i] *= ga_item_bytes(operands->dtype);
}
