/* Makes a sum a part of the CUDA graph that is being captured, or refuses it before harm is done.
 *
 * A graph keeps addresses, and replays only what was queued on its own streams. So the sum must run
 * on one of those, and every array must be of a library that keeps its memory valid by itself. */
#include "python/call/call.h"

static bool is_on_host(const ga_request *request, int which)
{
    return ga_problem_is_on_host(&request->problem, which) &&
           ga_problem_size(&request->problem) > 0;
}

/* Tensors alone run on PyTorch's current stream, which is right whether that is capturing or not.
 * Only CuPy could be capturing on another. */
static bool needs_no_check(const ga_request *request)
{
    for (int which = 0; which < GA_OPERANDS; which++) {
        const ga_imported *imported = &request->operands.imported[which];
        if (imported->array.meta ? !ga_is_from_pytorch(imported) : is_on_host(request, which))
            return false;
    }
    return !ga_cupy_stream(request->device.gpu);
}

static const char *why_not(const ga_request *request, int which)
{
    const ga_imported *imported = &request->operands.imported[which];
    if (is_on_host(request, which))
        return "is an array on the host. Move it to the GPU before the capture";
    if (imported->array.meta && (!imported->library || imported->sync != GA_STREAM_ORDERED))
        return "is neither a tensor nor a CuPy array. Share it as one before the capture, with "
               "torch.from_dlpack or cupy.from_dlpack";
    return NULL;
}

int ga_refuse_captured_copy(const ga_imported imported[GA_OPERANDS], int gpu)
{
    ga_stream capturing = NULL;
    if (ga_find_capture(imported, gpu, &capturing) < 0)
        return -1;
    return capturing ? ga_refuse_capture("a DeviceArray", "cannot be a part of one") : 0;
}

int ga_join_capture(ga_request *request)
{
    ga_operands *operands = &request->operands;
    const int gpu = request->device.gpu;
    ga_stream capturing = NULL;
    if (ga_is_assignment(&request->arguments))
        return ga_refuse_captured_copy(operands->imported, gpu);
    if (needs_no_check(request))
        return PyErr_Occurred() ? -1 : 0;
    if (ga_find_capture(operands->imported, gpu, &capturing) < 0)
        return -1;
    if (!capturing)
        return 0;

    for (int which = 0; which < GA_OPERANDS; which++) {
        ga_imported *imported = &operands->imported[which];
        const char *why = why_not(request, which);
        if (why)
            return ga_refuse_capture(ga_operand_names[which], why);
        ga_error ignored = {0}; /* the legacy stream may be unusable, and is about to be left */
        if (!imported->array.meta || (imported->stream != GA_LEGACY_STREAM &&
                                      ga_stream_is_capturing(gpu, imported->stream, &ignored)))
            continue;
        if (which == operands->first_on_gpu && !operands->array[GA_OUT])
            return ga_refuse_capture(ga_operand_names[which],
                                     "is of a library whose current stream is not "
                                     "capturing, so the graph cannot have its result. Pass out=");
        imported->stream = capturing;
    }
    return 0;
}
