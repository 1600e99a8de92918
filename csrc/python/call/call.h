/* One call of add or explain. add.c goes through the files of this folder in order. */
#pragma once

#include "python/interop/interop.h"

static const char *const ga_operand_names[GA_OPERANDS] = {"a", "b", "out"};

/* Every reference is borrowed, and NULL for an argument that is absent or None. */
typedef struct {
    PyObject *operand[GA_OPERANDS];
    PyObject *dtype;
    PyObject *casting;
    PyObject *block, *per_thread;
    PyObject *device;
    NPY_ORDER order;
    bool subok;
    bool has_out;     /* as in NumPy, out=None counts and a positional None does not */
    bool keep_array;  /* out=... asks for a 0-d array, where a scalar would come back */
    bool has_options; /* some keyword other than out is given */
    bool for_numpy;   /* there is a mask or a signature */
    ga_options options;
    PyObject *keywords, *const *keyword_values; /* as they were given */
} ga_arguments;

/* `out[...] = a` takes the same way as a sum, with no b. */
static inline bool ga_is_assignment(const ga_arguments *arguments)
{
    return !arguments->operand[GA_B];
}

/* Every reference is owned. */
typedef struct {
    PyArrayObject *array[GA_OPERANDS]; /* a meta array if on a GPU; NULL for an out not given */
    ga_imported imported[GA_OPERANDS];
    bool on_gpu;          /* some operand is */
    int first_on_gpu;     /* which decides the result's library and the stream */
    PyArray_Descr *descr; /* of the sum */
    ga_dtype dtype;       /* the same, unless it is bfloat16 */
    bool gives_tensor;    /* the result is a new tensor of PyTorch's */
    bool needs_wrap;      /* an operand is of a class that may want the result to be one too */
    /* If either of these is set, the fields above mean nothing. */
    bool for_numpy;    /* only NumPy can add these */
    bool for_operator; /* PyTorch is recording the call */
} ga_operands;

/* What a call's plan depends on, and its operands' addresses. */
typedef struct {
    const ga_library *library; /* of every array; NULL if the call is not for the launch cache */
    int gpu, words;
    char *data[GA_OPERANDS];
    int64_t word[GA_OPERANDS * (1 + 2 * GA_CACHED_AXES) + 4];
    bool has_launched;
} ga_cache_key;

typedef struct {
    ga_arguments arguments;
    ga_cache_key key;
    ga_operands operands;
    ga_device device;
    ga_layout layout; /* of the result */
    ga_problem problem;
    _Alignas(GA_MAX_ITEM_BYTES) char scalars[2][GA_MAX_ITEM_BYTES]; /* for inputs of GA_SCALAR */
    unsigned fp_flags;
} ga_request;

/* arguments.c */
int ga_arguments_parse(ga_arguments *arguments, PyObject *const *values, Py_ssize_t positional,
                       PyObject *keywords);
/* The keywords that were given, as a new dict. It has out too, however that was passed. */
PyObject *ga_arguments_keywords(const ga_arguments *arguments);
/* Either may be NULL. */
int ga_read_launch(ga_options *options, PyObject *block, PyObject *per_thread);
/* Adds a note that shows every operand to the exception that is set, and gives -1. */
int ga_note_operands(const ga_arguments *arguments);

/* promotion.c: each of `types` is a dtype, ga_py.bfloat16, a weak Python scalar, or NULL for no
 * out. Gives the dtypes to store a and b in and the sum's, as a tuple, or raises what NumPy would.
 */
PyObject *ga_resolve_dtypes(PyObject *const types[GA_OPERANDS], PyObject *dtype, PyObject *casting);

/* operands.c. Start from zeroed operands, and release them whatever happens. */
int ga_operands_read(ga_operands *operands, const ga_arguments *arguments, ga_purpose purpose);
/* The GPU that holds the device operands, or GA_ANY_GPU. ValueError if they are on two. */
int ga_operands_find_gpu(const ga_operands *operands, int *gpu);
void ga_operands_release(ga_operands *operands);

/* build_problem.c. A NULL out is a new result, and a NULL b makes the problem a copy of a. */
/* Checks that the shapes broadcast, and finds the layout that NumPy would give the result. */
int ga_broadcast(ga_layout *layout, PyArrayObject *const arrays[GA_OPERANDS], ga_dtype dtype,
                 NPY_ORDER order);
void ga_problem_of(ga_problem *problem, const ga_layout *layout,
                   PyArrayObject *const arrays[GA_OPERANDS],
                   const ga_imported imported[GA_OPERANDS], ga_dtype dtype);
/* Gives out the strides of a new result's layout. */
void ga_set_out_strides(ga_problem *problem, const ga_layout *layout);
int ga_build_problem(ga_request *request);

/* tensor_strides.c: replaces the strides that NumPy would give the result with PyTorch's. */
void ga_set_tensor_strides(ga_layout *sum, const ga_operands *operands);

/* graphs.c: if a CUDA graph is being captured, makes the sum a part of it or else raises. */
int ga_join_capture(ga_request *request);
/* A copy into a DeviceArray can join none, so this raises if there is one. */
int ga_refuse_captured_copy(const ga_imported imported[GA_OPERANDS], int gpu);

/* result.c: allocates the result and gives the problem its address; and later takes the reference
 * to it, and gives what add must return. */
PyObject *ga_result_new(ga_request *request);
PyObject *ga_result_wrap(const ga_request *request, PyObject *result);

/* run.c. A plan may be for GA_ANY_GPU, which need not be present. */
int ga_plan_for(ga_plan *plan, ga_problem *problem, const ga_options *options, int gpu);
/* Adds the floating-point flags to *fp_flags, unless that is NULL. */
int ga_run(ga_plan *plan, const ga_imported imported[GA_OPERANDS], int gpu, unsigned *fp_flags,
           int64_t *five_steps_ns);

/* launch_cache.c. The first gives false if the call is still to be made; else it has set the
 * result, or an exception. The second keeps a call's launch if it can, given the address of its
 * result. */
bool ga_add_from_cache(ga_request *request, PyObject **result);
int ga_cache_launch(const ga_request *request, const ga_plan *plan, PyObject *result,
                    const char *out);

/* autograd.c: gives false if the call is still to be made; else it has set the result, or an
 * exception. */
bool ga_add_for_autograd(ga_request *request, PyObject **result);

/* add.c */
/* What add and explain share, once the arguments are read. It chooses no device. The operands must
 * be released, whatever this returns. */
int ga_prepare(ga_request *request, ga_purpose purpose);
int ga_choose_device(ga_request *request);
/* Hands operands that gpuadd does not add itself to that function of the package's delegates. */
PyObject *ga_delegate(const ga_request *request, const char *function);
/* All of a call whose arguments are read. The last is for profile, and may be NULL. */
PyObject *ga_add(ga_request *request, ga_purpose purpose, int64_t *five_steps_ns);

ga_fast_function ga_py_add, ga_py_add_directly, ga_py_forward;
ga_fast_function ga_py_explain, ga_py_add_traced, ga_py_time_steps;
ga_function ga_py_plan, ga_py_time_on_gpu, ga_py_launch_cache_info;
ga_function ga_py_upload, ga_py_copy_on_gpu, ga_py_to_host, ga_py_assign;
