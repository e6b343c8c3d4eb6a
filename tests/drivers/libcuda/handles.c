#include <stdlib.h>

#include "stand_in.h"

struct entry *_Atomic entries;

handle handle_add(enum kind kind, void *object)
{
    static handle last = 0x7000000000; /* Beyond 32 bits, so that a truncated one is unknown. */
    struct entry *entry = malloc(sizeof *entry);
    *entry = (struct entry){last += 16, current_context(), kind, object, entries};
    entries = entry;
    return entry->handle;
}

static struct entry **link_to(enum kind kind, handle handle)
{
    struct entry **link = (struct entry **)&entries;
    while (*link && ((*link)->handle != handle || (*link)->kind != kind ||
                     (*link)->context != current_context()))
        link = &(*link)->next;
    return link;
}

void *handle_find(enum kind kind, handle handle)
{
    EACH(entry, kind)
        if (entry->handle == handle && entry->context == current_context())
            return entry->object;
    return NULL;
}

void *handle_remove(enum kind kind, handle handle)
{
    work_wait();
    struct entry **link = link_to(kind, handle), *entry = *link;
    if (!entry)
        return NULL;
    void *object = entry->object;
    *link = entry->next;
    free(entry);
    return object;
}

/* How many objects are alive, for tests of leaks. The name also marks results as emulated. */
__attribute__((visibility("default"))) int gpuinterop_stand_in(void)
{
    int count = 0;
    for (struct entry *entry = entries; entry; entry = entry->next)
        count += entry->kind != MODULE && entry->kind != FUNCTION;
    return count;
}
