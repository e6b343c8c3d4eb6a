#include <stdatomic.h>
#include <stdlib.h>

#include "stand_in.h"

struct entry *_Atomic entries;

handle handle_add(enum kind kind, void *object)
{
    static _Atomic handle last = 0x7000000000; /* Beyond 32 bits, so that a truncated one is unknown. */
    struct entry *entry = malloc(sizeof *entry);
    *entry = (struct entry){last += 16, current_context(), kind, object, entries};
    while (!atomic_compare_exchange_weak(&entries, &entry->next, entry))
        continue;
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

API cuSurfObjectDestroy(handle), cuTexObjectDestroy(handle), cuGraphicsUnregisterResource(handle),
    cuMipmappedArrayDestroy(handle), cuMemFree_v2(handle), cuDestroyExternalMemory(handle);

void handles_release_all(void)
{
    static const struct { enum kind kind; result (*release)(handle); } order[] = {
        {SURFACE, cuSurfObjectDestroy},  {TEXTURE, cuTexObjectDestroy}, {RESOURCE, cuGraphicsUnregisterResource},
        {CHAIN, cuMipmappedArrayDestroy}, {MEMORY, cuMemFree_v2},       {IMPORT, cuDestroyExternalMemory},
    };
    for (size_t n = 0; n < sizeof order / sizeof *order; n++)
        for (struct entry *entry = entries; entry;) {
            bool is_due = entry->kind == order[n].kind && entry->context == current_context();
            handle name = entry->kind == MEMORY ? (handle)((struct memory *)entry->object)->data : entry->handle;
            entry = is_due && !order[n].release(name) ? entries : entry->next;
        }
}

/* How many objects are alive, for tests of leaks. The name also marks results as emulated. */
__attribute__((visibility("default"))) int gpuinterop_stand_in(void)
{
    int count = 0;
    for (struct entry *entry = entries; entry; entry = entry->next)
        count += entry->kind != MODULE && entry->kind != FUNCTION;
    return count;
}
