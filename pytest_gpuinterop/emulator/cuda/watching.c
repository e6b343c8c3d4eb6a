/* Naming misuse, while GPUINTEROP_MISUSE_LOG names a file. The OpenCL layer does the writing, and
 * follows GL's calls. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "stand_in.h"

enum { MAX_FORBIDDEN = 256 };

static struct { handle start; size_t size; } forbidden[MAX_FORBIDDEN];

void *watcher(const char *function)
{
#ifdef WATCHER
    static void *layer;
    if (*(getenv("GPUINTEROP_MISUSE_LOG") ?: ""))
        return dlsym(layer ?: (layer = dlopen(WATCHER, RTLD_NOW)), function);
#endif
    return NULL;
}

void report(const char *misuse, const char *problem)
{
    void (*tell)(const char *, const char *) = watcher("gpuinterop_report");
    if (tell)
        tell(misuse, problem);
}

void note_sharing(void)
{
    FILE *log = watcher("gpuinterop_report") ? fopen(getenv("GPUINTEROP_MISUSE_LOG"), "ae") : NULL;
    if (log) {
        fputs("used: the emulator\n", log);
        fclose(log);
    }
}

result cannot(result error, const char *what)
{
    fprintf(stderr, "gpuinterop emulator: the stand-in for CUDA's driver cannot run %s\n", what);
    return error;
}

/* The fixtures call it too. A size of 0 allows the memory again. */
API gpuinterop_forbid(handle start, size_t size)
{
    for (int n = 0; n < MAX_FORBIDDEN; n++)
        if (forbidden[n].start == start)
            forbidden[n].size = 0;
    for (int n = 0; size && n < MAX_FORBIDDEN; n++)
        if (!forbidden[n].size)
            forbidden[n].start = start, forbidden[n].size = size, size = 0;
    return SUCCESS;
}

void check_address(const char *user, handle address)
{
    char problem[256];
    for (int n = 0; n < MAX_FORBIDDEN; n++)
        if (address - forbidden[n].start < forbidden[n].size) {
            snprintf(problem, sizeof problem, "%s uses a shared buffer through an address that ended "
                     "when the buffer was handed back. Get a new one after each map or acquire", user);
            report("missing-acquire", problem);
        }
}
