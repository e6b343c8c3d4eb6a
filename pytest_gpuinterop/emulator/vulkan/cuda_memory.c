/* Memory that the stand-in CUDA driver exports, which lavapipe gets as a host pointer. */
#include <pthread.h>
#include <stdlib.h>

#include "layer.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct import {
    VkDeviceMemory handle;
    struct exported_memory memory;
    struct import *next;
} *imports;

VkResult import_memory(VkDevice device, const VkMemoryAllocateInfo *info,
                       const VkAllocationCallbacks *callbacks, VkDeviceMemory *made)
{
    const VkImportMemoryFdInfoKHR *given = in_chain(info, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR);
    struct exported_memory memory;
    if (!exported_memory_map(given->fd, WHOLE_MEMORY, &memory))
        return VK_ERROR_INVALID_EXTERNAL_HANDLE;
    if (((size_t *)memory.mapping)[2] != CUDA_MARK) {
        exported_memory_unmap(&memory);
        return NEXT(vkAllocateMemory)(device, info, callbacks, made);
    }
    VkImportMemoryHostPointerInfoEXT pointer = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, NULL,
                                                VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT, memory.data};
    VkMemoryAllocateInfo used = {info->sType, &pointer, info->allocationSize, info->memoryTypeIndex};
    /* An opaque import must state the size that the exporter allocated. */
    VkResult result = info->allocationSize != memory.size ? VK_ERROR_INVALID_EXTERNAL_HANDLE
                                                          : NEXT(vkAllocateMemory)(device, &used, callbacks, made);
    if (result) {
        exported_memory_unmap(&memory);
        return result;
    }
    shared_file_imported(given->fd);
    struct import *import = malloc(sizeof *import);
    pthread_mutex_lock(&lock);
    *import = (struct import){*made, memory, imports};
    imports = import;
    pthread_mutex_unlock(&lock);
    return VK_SUCCESS;
}

static void free_memory(VkDevice device, VkDeviceMemory handle, const VkAllocationCallbacks *callbacks)
{
    pthread_mutex_lock(&lock);
    NEXT(vkFreeMemory)(device, handle, callbacks);
    struct import **link = &imports, *import;
    while ((import = *link) && import->handle != handle)
        link = &import->next;
    if (import) {
        *link = import->next;
        exported_memory_unmap(&import->memory);
        free(import);
    }
    pthread_mutex_unlock(&lock);
}

const struct hook memory_hooks[] = {{"vkFreeMemory", free_memory}, {NULL}};
