#include "python/resident.h"

#include <string.h>

#include "core/resident.h"
#include "cpu/copy.h"
#include "python/device_result.h"
#include "python/layout.h"

typedef struct {
    ga_problem problem;
    ga_options options;
    unsigned fp_events;
    _Alignas(GA_MAX_ITEM_BYTES) char scalars[GA_OUT][GA_MAX_ITEM_BYTES];
} resident_sum;

static bool is_one_value(const ga_problem *problem, int which)
{
    for (int i = 0; i < problem->ndim; i++)
        if (problem->axis[i].stride[which] != 0)
            return false;
    return ga_problem_size(problem) > 0;
}

static unsigned read_value(const ga_operand *operand, ga_dtype dtype, char *value)
{
    ga_problem copy;
    copy.dtype = dtype;
    copy.ndim = 0;
    copy.operand[GA_A] = *operand;
    ga_problem_make_copy(&copy, GA_A, value, GA_PAGEABLE);
    return ga_copy(&copy);
}

/* A bfloat16 is the top half of a float32. A scalar that needs the other half too would be rounded
 * twice, so that sum is computed in float32. */
static ga_dtype take_scalar(resident_sum *sum, int which, ga_dtype dtype)
{
    ga_operand *operand = &sum->problem.operand[which];
    char *value = sum->scalars[which];
    sum->fp_events |= read_value(operand, dtype == GA_BFLOAT16 ? GA_FLOAT32 : dtype, value);
    if (dtype == GA_BFLOAT16) {
        uint32_t bits = 0;
        memcpy(&bits, value, sizeof bits);
        sum->options.rounds_to_bfloat16 = (bits & 0xffff) != 0;
        if (sum->options.rounds_to_bfloat16)
            dtype = GA_FLOAT32;
        else
            memcpy(value, &(uint16_t){bits >> 16}, sizeof(uint16_t));
    }
    *operand = (ga_operand){.data = value, .dtype = dtype, .space = GA_SCALAR};
    return dtype;
}

static void state_sum(resident_sum *sum, const ga_request *request)
{
    const ga_operands *operands = &request->operands;
    ga_problem *problem = &sum->problem;
    sum->options = request->arguments.options;
    sum->fp_events = 0;
    ga_state_problem(problem, operands->array, operands->result_dtype);
    ga_state_loans(problem, operands->loan);
    for (int which = GA_A; which <= GA_B; which++)
        if (ga_problem_is_on_host(problem, which) && is_one_value(problem, which))
            problem->dtype = take_scalar(sum, which, problem->dtype);
}

static int refuse_repeating_out(const ga_problem *problem)
{
    if (problem->operand[GA_OUT].space != GA_DEVICE || ga_problem_size(problem) == 0)
        return 0;
    for (int i = 0; i < problem->ndim; i++) {
        if (problem->axis[i].extent > 1 && problem->axis[i].stride[GA_OUT] == 0) {
            PyErr_Format(PyExc_ValueError,
                         "out is expanded along axis %d, with a stride of 0, so "
                         "its elements share memory",
                         i);
            return -1;
        }
    }
    return 0;
}

static int add(const ga_request *request)
{
    resident_sum sum;
    state_sum(&sum, request);
    if (refuse_repeating_out(&sum.problem) < 0 ||
        ga_execute_resident(request->gpu, &request->settings, &sum.problem, &sum.options,
                            request->operands.loan, &sum.fp_events) < 0)
        return -1;
    return request->operands.loan[GA_OUT].stream ? 0 : ga_report_fp_events(sum.fp_events);
}

PyObject *ga_add_resident(ga_request *request)
{
    PyObject *out = request->arguments.operand[GA_OUT];
    if (out)
        return add(request) < 0 ? NULL : Py_NewRef(out);
    PyObject *result = ga_make_device_result(request);
    if (result && add(request) < 0)
        Py_CLEAR(result);
    return result ? ga_hand_over_device_result(request, result) : NULL;
}

char *ga_imaginary_memory(int index)
{
    return (char *)((uintptr_t)(8 + index) << 57); /* NOLINT(performance-no-int-to-ptr) */
}

int ga_plan_resident_request(ga_request *request, ga_problem *stated, ga_plan *plan)
{
    if (!request->arguments.operand[GA_OUT] &&
        ga_imagine_device_result(request, ga_imaginary_memory(0)) < 0)
        return -1;
    resident_sum sum;
    state_sum(&sum, request);
    ga_problem_assign(stated, &sum.problem);
    if (refuse_repeating_out(stated) < 0)
        return -1;
    const ga_machine machine = ga_machine_of(request->gpu, &request->settings);
    ga_error error;
    for (int buffers = 1;; buffers++) {
        if (ga_raise(ga_plan_make(plan, &sum.problem, &machine, &sum.options, &error), &error) < 0)
            return -1;
        if (!plan->detour.needed)
            return 0;
        ga_problem copy;
        ga_detour_take(plan, ga_imaginary_memory(buffers), &copy, &sum.problem, &sum.options);
    }
}
