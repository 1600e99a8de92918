/* The five textbook steps, which block= asks for: allocate, copy in, launch, copy back, free.
 * examples/vector_add.cu is the same as a whole program. GA_CUDA is skipped after a failure. */

/* Work on the legacy default stream could spoil another library's capture of a graph. With this,
 * cudaMemcpy uses the thread's own default stream. */
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include <stdlib.h>

#include "cuda/internal.h"

static void *allocate(int64_t bytes, ga_run_state *call);
static void copy_array(const ga_step *step, int which, char *device, ga_run_state *call);
static void lap(ga_run_state *call, int index, int64_t *start_ns);

void ga_five_steps(const ga_step *step, ga_run_state *call)
{
    ga_error *error = call->error;
    const int64_t bytes = ga_problem_bytes(&step->problem);
    call->stream = cudaStreamPerThread;
    if (ga_stream_is_capturing(call->gpu, call->stream, error))
        ga_fail(error, GA_CAPTURING,
                "a CUDA graph is being captured on this thread's default stream, which block= "
                "needs for host arrays. Leave out block, or capture on another stream");
    int64_t start_ns = ga_clock_ns(CLOCK_MONOTONIC);

    /* 1. Allocate. The sizes are exact, so compute-sanitizer sees any access past an end. */
    void *a = allocate(bytes, call), *b = allocate(bytes, call), *out = allocate(bytes, call);
    ga_count_unpooled(out ? 3 * bytes : 0);
    lap(call, 0, &start_ns);

    /* 2. Copy the inputs, host-to-device. */
    copy_array(step, GA_A, a, call);
    copy_array(step, GA_B, b, call);
    lap(call, 1, &start_ns);

    /* 3. Launch a kernel of kernels/1_textbook.cu, wait, and fetch its floating-point flags. */
    ga_problem on_device = step->problem;
    ga_textbook_problem(&on_device, step->launch.dims, a, b, out);
    ga_run_kernel(&step->launch, &on_device, call);
    lap(call, 2, &start_ns);

    /* 4. Copy the sum, device-to-host. */
    copy_array(step, GA_OUT, out, call);
    lap(call, 3, &start_ns);

    /* 5. Free, even after a failure. */
    GA_DEVICE_GUARD (call->gpu, error) {
        GA_CUDA_ALWAYS(error, cudaFree, a);
        GA_CUDA_ALWAYS(error, cudaFree, b);
        GA_CUDA_ALWAYS(error, cudaFree, out);
        if (!out)
            ga_explain_no_memory(call->gpu, 3 * bytes, error);
    }
    ga_count_unpooled(out ? -3 * bytes : 0);
    lap(call, 4, &start_ns);
}

static void *allocate(int64_t bytes, ga_run_state *call)
{
    ga_error *error = call->error;
    void *device = NULL;
    if (!ga_ok(error))
        return NULL;
    GA_DEVICE_GUARD (call->gpu, error) {
        GA_CUDA(error, cudaMalloc, &device, bytes);
        if (error->status == GA_NO_MEMORY) { /* gpuadd's own cache may be what fills the GPU */
            ga_empty_pool(call->gpu, ga_error_init(error));
            GA_CUDA(error, cudaMalloc, &device, bytes);
        }
    }
    return device;
}

/* One cudaMemcpy for each piece of 16 MiB, so that Ctrl-C is seen soon. A piece that is strided,
 * broadcast or of another dtype goes through a buffer on the host. */
static void copy_array(const ga_step *step, int which, char *device, ga_run_state *call)
{
    ga_error *error = call->error;
    char *buffer = NULL;
    for (int64_t i = 0; i < step->split.pieces && ga_ok(error); i++) {
        ga_problem piece;
        ga_split_piece(&step->split, &step->problem, i, &piece);
        const int64_t bytes = ga_problem_bytes(&piece);
        const bool packed = !ga_problem_is_contiguous(&piece, which);
        buffer = packed && !buffer ? malloc(step->piece_bytes) : buffer;
        char *host = packed ? buffer : piece.operand[which].data;
        if (!host) {
            ga_fail_host_memory(error, "host", step->piece_bytes);
            break;
        }
        ga_problem_as_copy(&piece, which, host, GA_PAGEABLE);
        GA_DEVICE_GUARD (call->gpu, error) {
            if (which != GA_OUT) {
                call->fp_flags |= packed ? ga_copy(&piece, false) : 0;
                GA_CUDA(error, cudaMemcpy, device, host, bytes, cudaMemcpyHostToDevice);
            } else if (GA_CUDA(error, cudaMemcpy, host, device, bytes, cudaMemcpyDeviceToHost)) {
                call->fp_flags |= packed ? ga_copy(&piece, false) : 0;
            }
        }
        device += bytes;
        /* Outside the guard, since a signal handler may use CUDA itself, or never return. */
        if (ga_ok(error) && i + 1 < step->split.pieces)
            call->check_signals(call);
    }
    free(buffer);
}

/* Notes the time that one of the five took, for profile. */
static void lap(ga_run_state *call, int index, int64_t *start_ns)
{
    const int64_t now = ga_clock_ns(CLOCK_MONOTONIC);
    if (call->five_steps_ns)
        call->five_steps_ns[index] = now - *start_ns;
    *start_ns = now;
}
