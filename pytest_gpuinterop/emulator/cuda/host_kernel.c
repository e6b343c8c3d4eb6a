/* Gives host_kernel.py a cubin, and reads from it the path of a library. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stand_in.h"

void *compile_for_host(const void *cubin, size_t size, const char *kernel)
{
    Dl_info self;
    dladdr((void *)&entries, &self);
    char *arguments[] = {PYTHON, "-I", "-S", HOST_KERNEL_SCRIPT, (char *)self.dli_fname, (char *)kernel, NULL};
    char path[PATH_MAX] = "";
    int input = memfd_create("cubin", MFD_CLOEXEC), output = memfd_create("path", MFD_CLOEXEC);
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    posix_spawn_file_actions_adddup2(&streams, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&streams, output, STDOUT_FILENO);
    pid_t child;
    bool built = pwrite(input, cubin, size, 0) > 0 &&
                 !posix_spawn(&child, PYTHON, &streams, NULL, arguments, environ) &&
                 TEMP_FAILURE_RETRY(waitpid(child, NULL, 0)) == child &&
                 pread(output, path, sizeof path - 1, 0) > 0;
    posix_spawn_file_actions_destroy(&streams);
    close(input);
    close(output);
    return built ? dlopen(path, RTLD_NOW) : NULL;
}
