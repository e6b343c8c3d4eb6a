/* What the device claims once the layer has added its semaphores. */
#include <stdlib.h>

#include "layer.h"

static PFN_vkEnumerateDeviceExtensionProperties next_extensions;
static PFN_vkGetPhysicalDeviceProperties2 next_properties;

void physical_prepare(VkInstance instance)
{
    next_extensions = (void *)next_of_instance(instance, "vkEnumerateDeviceExtensionProperties");
    next_properties = (void *)next_of_instance(instance, "vkGetPhysicalDeviceProperties2");
}

static VkResult list_extensions(VkPhysicalDevice physical, const char *layer, uint32_t *count,
                                VkExtensionProperties *out)
{
    static const VkExtensionProperties added = {VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME, 1};
    if (layer)
        return next_extensions(physical, layer, count, out);
    uint32_t total = 0, place = 0;
    next_extensions(physical, NULL, &total, NULL);
    VkExtensionProperties all[total + 1];
    next_extensions(physical, NULL, &total, all);
    while (place < total && strcmp(all[place].extensionName, added.extensionName))
        place++;
    all[place] = added;
    total += place == total;
    *count = out ? MIN(*count, total) : total;
    if (out)
        memcpy(out, all, *count * sizeof *out);
    return *count < total ? VK_INCOMPLETE : VK_SUCCESS;
}

static void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *properties)
{
    next_properties(physical, properties);
    VkPhysicalDeviceIDProperties *identity =
        (void *)in_chain(properties, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES);
    if (identity && !strncmp(properties->properties.deviceName, "llvmpipe", strlen("llvmpipe")))
        memcpy(identity->deviceUUID, EMULATED_UUID, VK_UUID_SIZE);
}

static void get_semaphore_properties(VkPhysicalDevice physical,
                                     const VkPhysicalDeviceExternalSemaphoreInfo *question,
                                     VkExternalSemaphoreProperties *answer)
{
    bool opaque = question->handleType == VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT;
    answer->exportFromImportedHandleTypes = 0;
    answer->compatibleHandleTypes = opaque * question->handleType;
    answer->externalSemaphoreFeatures = opaque * VK_EXTERNAL_SEMAPHORE_FEATURE_EXPORTABLE_BIT;
}

const struct hook sharing_hooks[] = {
    {"vkEnumerateDeviceExtensionProperties", list_extensions},
    {"vkGetPhysicalDeviceProperties2", get_properties},
    {"vkGetPhysicalDeviceExternalSemaphoreProperties", get_semaphore_properties},
    {NULL},
};
