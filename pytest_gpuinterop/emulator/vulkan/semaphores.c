/* Every semaphore is the layer's own, and the driver sees none. A wait blocks the submitting
 * thread. A signal comes from another thread, once the work before it is done. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "layer.h"

struct exported_semaphore {
    struct semaphore *shared;
    shared_file descriptor;
    VkDevice device;
    VkFence fence; /* Of the signal under way, if there is one. */
    uint64_t turn;
    pthread_t signaller;
};

static VkResult create(VkDevice device, const VkSemaphoreCreateInfo *info,
                       const VkAllocationCallbacks *memory, VkSemaphore *made)
{
    const VkSemaphoreTypeCreateInfo *type = in_chain(info, VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO);
    bool timeline = type && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE;
    struct exported_semaphore *own = calloc(1, sizeof *own);
    if (!own)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    own->device = device;
    own->shared = semaphore_new(timeline, timeline ? type->initialValue : 0, &own->descriptor);
    *made = (VkSemaphore)own;
    return own->shared ? VK_SUCCESS : VK_ERROR_OUT_OF_HOST_MEMORY;
}

static void *signal_when_done(void *argument)
{
    struct exported_semaphore *own = argument;
    VkDevice device = own->device;
    NEXT(vkWaitForFences)(device, 1, &own->fence, true, UINT64_MAX);
    semaphore_signal(own->shared, own->turn);
    return NULL;
}

static void finish_signal(struct exported_semaphore *own)
{
    VkDevice device = own->device;
    if (!own->fence)
        return;
    pthread_join(own->signaller, NULL);
    NEXT(vkDestroyFence)(device, own->fence, NULL);
    own->fence = VK_NULL_HANDLE;
}

static VkResult start_signal(VkQueue queue, struct exported_semaphore *own, uint64_t value)
{
    VkDevice device = own->device;
    finish_signal(own);
    if (!(own->turn = semaphore_promise(own->shared, value)))
        return VK_ERROR_UNKNOWN;
    VkFenceCreateInfo unsignalled = {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    return NEXT(vkCreateFence)(device, &unsignalled, NULL, &own->fence)
           ?: NEXT(vkQueueSubmit)(queue, 0, NULL, own->fence)
           ?: pthread_create(&own->signaller, NULL, signal_when_done, own) ? VK_ERROR_UNKNOWN : VK_SUCCESS;
}

static void destroy(VkDevice device, VkSemaphore semaphore, const VkAllocationCallbacks *memory)
{
    struct exported_semaphore *own = (void *)semaphore;
    if (!own)
        return;
    finish_signal(own);
    semaphore_close(own->shared);
    close(own->descriptor);
    free(own);
}

static VkResult export(VkDevice device, const VkSemaphoreGetFdInfoKHR *info, int *descriptor)
{
    *descriptor = fcntl(((struct exported_semaphore *)info->semaphore)->descriptor, F_DUPFD_CLOEXEC, 0);
    return *descriptor < 0 ? VK_ERROR_TOO_MANY_OBJECTS : VK_SUCCESS;
}

static PFN_vkQueueSubmit next_submit;

static void get_queue(VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
    next_submit = NEXT(vkQueueSubmit);
    NEXT(vkGetDeviceQueue)(device, family, index, queue);
}

static VkResult submit_one(VkQueue queue, const VkSubmitInfo *batch)
{
    const VkTimelineSemaphoreSubmitInfo *values =
        in_chain(batch, VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO);
    for (uint32_t i = 0; i < batch->waitSemaphoreCount; i++) {
        struct exported_semaphore *own = (void *)batch->pWaitSemaphores[i];
        bool has_value = values && i < values->waitSemaphoreValueCount;
        uint64_t turn = semaphore_claim(own->shared, has_value ? values->pWaitSemaphoreValues[i] : 0);
        if (!turn)
            return VK_ERROR_UNKNOWN;
        semaphore_wait(own->shared, turn);
    }
    VkSubmitInfo work = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = batch->commandBufferCount,
                         .pCommandBuffers = batch->pCommandBuffers};
    VkResult result = next_submit(queue, 1, &work, VK_NULL_HANDLE);
    for (uint32_t i = 0; !result && i < batch->signalSemaphoreCount; i++) {
        bool has_value = values && i < values->signalSemaphoreValueCount;
        result = start_signal(queue, (void *)batch->pSignalSemaphores[i],
                              has_value ? values->pSignalSemaphoreValues[i] : 0);
    }
    return result;
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence)
{
    VkResult result = VK_SUCCESS;
    for (uint32_t i = 0; !result && i < count; i++)
        result = submit_one(queue, &batches[i]);
    return result ?: fence ? next_submit(queue, 0, NULL, fence) : VK_SUCCESS;
}

const struct hook semaphore_hooks[] = {
    {"vkCreateSemaphore", create}, {"vkDestroySemaphore", destroy}, {"vkGetSemaphoreFdKHR", export},
    {"vkGetDeviceQueue", get_queue}, {"vkQueueSubmit", submit},     {NULL},
};
