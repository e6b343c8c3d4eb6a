/* On Windows a shared file is a section, whose NT handle can be duplicated and closed as a GPU's can. */
#include "shared_file.h"

shared_file shared_file_new(size_t size)
{
    return (shared_file)CreateFileMappingA(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, size >> 32, size, NULL);
}

void *shared_file_map(shared_file file, size_t *size)
{
    MEMORY_BASIC_INFORMATION about;
    void *mapping = MapViewOfFile((HANDLE)file, FILE_MAP_WRITE, 0, 0, 0);
    if (mapping && VirtualQuery(mapping, &about, sizeof about))
        *size = about.RegionSize;
    return mapping;
}

void shared_file_unmap(void *mapping, size_t size) { UnmapViewOfFile(mapping); }

void shared_file_imported(shared_file file) {}

void await_change(_Atomic uint32_t *word, uint32_t seen) { Sleep(0); }

void announce_change(_Atomic uint32_t *word) { ++*word; }
