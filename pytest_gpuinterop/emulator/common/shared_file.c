#include "shared_file.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

shared_file shared_file_new(size_t size)
{
    int descriptor = memfd_create("emulated sharing", MFD_CLOEXEC);
    return ftruncate(descriptor, size) ? -1 : descriptor;
}

void *shared_file_map(shared_file file, size_t *size)
{
    struct stat about;
    if (fstat(file, &about))
        return NULL;
    void *mapping = mmap(NULL, *size = about.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    return mapping == MAP_FAILED ? NULL : mapping;
}

void shared_file_unmap(void *mapping, size_t size) { munmap(mapping, size); }

void shared_file_imported(shared_file file) { close(file); }

void await_change(_Atomic uint32_t *word, uint32_t seen)
{
    syscall(SYS_futex, word, FUTEX_WAIT, seen, NULL);
}

void announce_change(_Atomic uint32_t *word)
{
    ++*word;
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}
