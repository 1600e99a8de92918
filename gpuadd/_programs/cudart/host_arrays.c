/* Finds where a host pointer leads: to the stack, the heap, or the executable's own data. */
#include "host_arrays.h"

#include <unistd.h>
#include <unwind.h>

#include "process.h"

typedef struct {
    uintptr_t address;
    gpuadd_place *place;
} frame_search;

/* Visits the frames from the innermost, which is the lowest. The unwinder gives each one's stack
 * pointer, which is also the base of the frame before it. */
static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *argument)
{
    const frame_search *search = argument;
    if (search->address < _Unwind_GetCFA(context)) {
        search->place->frame_base = search->place->instruction ? _Unwind_GetCFA(context) : 0;
        return _URC_NORMAL_STOP;
    }
    /* A call returns to the instruction after it, which may be in another scope. */
    const char *next = (const char *)_Unwind_GetIP(context); // NOLINT(performance-no-int-to-ptr)
    search->place->instruction = gpuadd_offset_in_executable(next) - 1;
    return _URC_NO_REASON;
}

gpuadd_place gpuadd_find_place(const void *pointer)
{
    gpuadd_place place = {.offset = gpuadd_offset_in_executable(pointer), .process = getpid()};
    _Unwind_Backtrace(visit_frame, &(frame_search){(uintptr_t)pointer, &place});
    if (!place.frame_base)
        place.block = gpuadd_find_block(pointer);
    return place;
}
