/* Prepares the program's process, and records its call stack when a signal ends it.
 * A program for a real GPU is linked with NVIDIA's cudart, and with this file alone. */
#include "process.h"

#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static int crash_file = -1;
static uintptr_t executable_base, stack_top;

int gpuadd_descriptor(const char *variable)
{
    const char *number = getenv(variable);
    return number ? (int)strtol(number, NULL, 10) : -1;
}

uint64_t gpuadd_offset_in_executable(const void *address)
{
    return (uintptr_t)address - executable_base;
}

gpuadd_stack gpuadd_take_stack(void)
{
    void *frames[GPUADD_FRAMES];
    gpuadd_stack stack = {.depth = backtrace(frames, GPUADD_FRAMES)};
    for (uint64_t i = 0; i < stack.depth; i++)
        stack.addresses[i] = gpuadd_offset_in_executable(frames[i]);
    return stack;
}

static void record_crash(int number, siginfo_t *details, void *context)
{
    (void)context;
    struct {
        uint64_t signal, address, stack_top;
        gpuadd_stack stack;
    } crash = {number, (uintptr_t)details->si_addr, stack_top, gpuadd_take_stack()};
    /* Frames 0 to 2 are gpuadd_take_stack, this handler and libc's trampoline. Frame 3 is the
     * instruction that was running. Adding 1 makes it read like the other frames, whose return
     * addresses are just past their calls. */
    crash.stack.addresses[3]++;
    if (pwrite(crash_file, &crash, sizeof crash, 0) == sizeof crash && ftrylockfile(stdout) == 0)
        fflush(stdout);
    prctl(PR_SET_DUMPABLE, 0); /* leaves no core file */
    raise(number);
}

/* A callback of dl_iterate_phdr, which visits the executable first. */
static int note_executable_base(struct dl_phdr_info *object, size_t size, void *unused)
{
    executable_base = object->dlpi_addr;
    return 1;
}

/* Sets up the process. Its priority makes it run before the program's own constructors. */
__attribute__((constructor(102))) static void prepare_process(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* the program ends if gpuadd is killed */
    setvbuf(stdout, NULL, _IOLBF, 0); /* stdout is a pipe, but is flushed as a terminal is */
    crash_file = gpuadd_descriptor("GPUADD_CRASH_FILE");
    dl_iterate_phdr(note_executable_base, NULL);
    stack_top = (uintptr_t)__builtin_frame_address(0);
    gpuadd_take_stack(); /* the first backtrace loads a library, which is unsafe in a handler */

    /* The handler has a stack of its own, since the program's may have overflowed. */
    static char handlers_stack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = handlers_stack, .ss_size = sizeof handlers_stack}, NULL);
    const struct sigaction action = {.sa_sigaction = record_crash,
                                     .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND};
    /* gpuadd sends SIGXCPU at the time limit. */
    const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGXCPU};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        sigaction(fatal[i], &action, NULL);
}
