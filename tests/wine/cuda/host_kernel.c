/* Wine has no compiler, so the package's own kernels are built beforehand, and no others run. */
#include <stdio.h>

#include "stand_in.h"

void *compile_for_host(const void *cubin, size_t size, const char *kernel)
{
    char name[MAX_PATH];
    snprintf(name, sizeof name, "kernel_%s.dll", kernel);
    return LoadLibraryA(name);
}
