/* Makes sure that a program which was built for the simulator runs as a child of gpuadd.
 *
 * Under `gpuadd exec`, it may be Make or a shell that has started it. The process then turns into
 * gpuadd's checker before any of the program's code has run, and the checker starts it again. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "channel.h"
#include "process.h"

/* glibc passes main's arguments to a constructor too. This one is the first to run. */
__attribute__((constructor(101))) static void start_checker(int count, char **arguments)
{
    if (gpuadd_descriptor("GPUADD_PARENT") == getppid())
        return;
    char *script = getenv("GPUADD_EXEC");
    if (!script) {
        fprintf(stderr, "%1$s was built for gpuadd's simulator. Run it with: gpuadd exec %1$s\n",
                program_invocation_name);
        _exit(EXIT_FAILURE);
    }
    char executable[PATH_MAX], *command[3 + count + 1];
    command[0] = script;
    command[1] = "check";
    command[2] = executable;
    memcpy(command + 3, arguments, (count + 1) * sizeof *arguments);
    if (realpath("/proc/self/exe", executable))
        execv(script, command); // NOLINT(*.GenericTaint): the script is gpuadd's own
    gpuadd_fail("start its checker");
}
