/* Makes sure that a program which was built for the simulator runs as a child of gpuadd.
 *
 * Under `gpuadd exec`, Make or a shell may have started it. Before any of the program's code runs,
 * the process then executes the `check` task of ../exec_tasks.py, which starts it as a child. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "channel.h"
#include "process.h"

/* Creates and locks a file that holds the program's path. The `check` task deletes it at its end.
 * So if ../exec_command.py finds such a file unlocked, the process was killed before that. */
static bool leave_mark(const char *script, const char *executable)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s.%d", script, getpid());
    const int mark = open(path, O_WRONLY | O_CREAT, 0600);
    return mark >= 0 && flock(mark, LOCK_EX) == 0 && dprintf(mark, "%s", executable) > 0;
}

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
    if (realpath("/proc/self/exe", executable) && leave_mark(script, executable))
        execv(script, command); // NOLINT(*.GenericTaint): the script is gpuadd's own
    gpuadd_fail("reach gpuadd exec, which may have ended");
}
