/* VK_KHR_external_semaphore_win32 and VK_KHR_win32_keyed_mutex. The host waits at each of them.
 * DXVK's semaphores stay the driver's, and it does not call vkQueueSubmit. */
#include <stdlib.h>

#include "vulkan.h"

KEEP(vkCreateSemaphore); KEEP(vkDestroySemaphore); KEEP(vkQueueSubmit); KEEP(vkQueueWaitIdle);
KEEP(vkGetPhysicalDeviceExternalSemaphoreProperties);

struct own_semaphore {
    struct semaphore *shared;
    shared_file file; /* Until it is given away. */
    bool timeline;
};

static void describe(VkPhysicalDevice gpu, const VkPhysicalDeviceExternalSemaphoreInfo *info, VkExternalSemaphoreProperties *out)
{
    out->compatibleHandleTypes = info->handleType & VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_WIN32_BIT;
    out->externalSemaphoreFeatures = !out->compatibleHandleTypes ? 0 :
        VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT | VK_EXTERNAL_SEMAPHORE_FEATURE_IMPORTABLE_BIT;
}

static VkResult create(VkDevice device, const VkSemaphoreCreateInfo *info, const void *allocator, VkSemaphore *made)
{
    if (is_direct3d(device))
        return REAL(vkCreateSemaphore)(device, info, allocator, made);
    const VkSemaphoreTypeCreateInfo *type = in_chain(info, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    struct own_semaphore *own = malloc(sizeof *own);
    own->timeline = type && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE;
    own->shared = semaphore_new(own->timeline, 0, &own->file);
    *made = (VkSemaphore)own;
    return own->shared ? VK_SUCCESS : VK_ERROR_OUT_OF_HOST_MEMORY;
}

static void destroy(VkDevice device, VkSemaphore semaphore, const void *allocator)
{
    struct own_semaphore *own = (void *)semaphore;
    if (is_direct3d(device) || !own)
        return REAL(vkDestroySemaphore)(device, semaphore, allocator);
    semaphore_close(own->shared);
    CloseHandle((HANDLE)own->file);
    free(own);
}

static VkResult export(VkDevice device, const VkSemaphoreGetWin32HandleInfoKHR *info, HANDLE *handle)
{
    struct own_semaphore *own = (void *)info->semaphore;
    *handle = (HANDLE)own->file;
    own->file = 0;
    return *handle ? VK_SUCCESS : VK_ERROR_TOO_MANY_OBJECTS;
}

static VkResult import(VkDevice device, const VkImportSemaphoreWin32HandleInfoKHR *info)
{
    struct own_semaphore *own = (void *)info->semaphore;
    struct semaphore *shared = semaphore_open((shared_file)info->handle, own->timeline);
    if (!shared)
        return VK_ERROR_INVALID_EXTERNAL_HANDLE;
    semaphore_close(own->shared);
    own->shared = shared;
    return VK_SUCCESS;
}

static struct semaphore *shared_of(VkSemaphore semaphore) { return ((struct own_semaphore *)semaphore)->shared; }

static VkResult submit_one(VkQueue queue, const VkSubmitInfo *batch)
{
    const VkTimelineSemaphoreSubmitInfo *values = in_chain(batch, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    const VkWin32KeyedMutexAcquireReleaseInfoKHR *mutexes =
        in_chain(batch, VK_STRUCTURE_TYPE_WIN32_KEYED_MUTEX_ACQUIRE_RELEASE_INFO_KHR) ?: &(VkWin32KeyedMutexAcquireReleaseInfoKHR){0};
    for (uint32_t i = 0; i < batch->waitSemaphoreCount; i++) {
        uint64_t turn = semaphore_claim(shared_of(batch->pWaitSemaphores[i]), values ? values->pWaitSemaphoreValues[i] : 0);
        if (!turn)
            return VK_ERROR_UNKNOWN;
        semaphore_wait(shared_of(batch->pWaitSemaphores[i]), turn);
    }
    for (uint32_t i = 0; i < mutexes->acquireCount; i++)
        if (!mutex_acquire(memory_find((uint64_t)mutexes->pAcquireSyncs[i], 0), mutexes->pAcquireKeys[i],
                           mutexes->pAcquireTimeouts[i], "d3d11-vk"))
            return VK_TIMEOUT;
    VkSubmitInfo work = {batch->sType, .commandBufferCount = batch->commandBufferCount, .pCommandBuffers = batch->pCommandBuffers};
    VkResult result = REAL(vkQueueSubmit)(queue, 1, &work, VK_NULL_HANDLE);
    if (!result && (batch->signalSemaphoreCount || mutexes->releaseCount))
        result = REAL(vkQueueWaitIdle)(queue);
    for (uint32_t i = 0; !result && i < mutexes->releaseCount; i++)
        if (!mutex_release(memory_find((uint64_t)mutexes->pReleaseSyncs[i], 0), mutexes->pReleaseKeys[i], "d3d11-vk"))
            return VK_ERROR_UNKNOWN;
    for (uint32_t i = 0; !result && i < batch->signalSemaphoreCount; i++) {
        uint64_t turn = semaphore_promise(shared_of(batch->pSignalSemaphores[i]), values ? values->pSignalSemaphoreValues[i] : 0);
        if (!turn)
            return VK_ERROR_UNKNOWN;
        semaphore_signal(shared_of(batch->pSignalSemaphores[i]), turn);
    }
    return result;
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence)
{
    VkResult result = VK_SUCCESS;
    for (uint32_t i = 0; !result && i < count; i++)
        result = submit_one(queue, &batches[i]);
    return result ?: fence ? REAL(vkQueueSubmit)(queue, 0, NULL, fence) : VK_SUCCESS;
}

const struct hook vulkan_semaphore_hooks[] = {
    REPLACE(vkGetPhysicalDeviceExternalSemaphoreProperties, describe),
    REPLACE(vkCreateSemaphore, create),
    REPLACE(vkDestroySemaphore, destroy),
    REPLACE(vkQueueSubmit, submit),
    REPLACE(vkQueueWaitIdle, NULL),
    {"vkGetSemaphoreWin32HandleKHR", export},
    {"vkImportSemaphoreWin32HandleKHR", import},
    {NULL},
};
