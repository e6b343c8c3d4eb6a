/* What the stand-in driver takes from Linux's libraries. */
#pragma once

#define dlopen(name, flags) GetModuleHandleA(name)
#define dlsym(library, name) ((void *)GetProcAddress(library, name))
#define dlclose FreeLibrary

static inline const void *memmem(const char *bytes, size_t size, const char *wanted, size_t length)
{
    for (size_t at = 0; at + length <= size; at++)
        if (!memcmp(bytes + at, wanted, length))
            return bytes + at;
    return NULL;
}
