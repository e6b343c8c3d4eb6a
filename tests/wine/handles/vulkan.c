/* VK_KHR_external_memory_win32, and the keyed mutexes that DXVK asks Wine for. */
#include "vulkan.h"

KEEP(vkEnumerateDeviceExtensionProperties); KEEP(vkCreateDevice); KEEP(vkGetPhysicalDeviceProperties2);
KEEP(vkGetPhysicalDeviceImageFormatProperties2); KEEP(vkGetPhysicalDeviceExternalBufferProperties);
KEEP(vkCreateImage); KEEP(vkAllocateMemory); KEEP(vkFreeMemory); KEEP(vkQueueSubmit2);

#define HANDLE_TYPE(name) VK_EXTERNAL_MEMORY_HANDLE_TYPE_##name##_BIT
#define FEATURE(name) VK_EXTERNAL_MEMORY_FEATURE_##name##_BIT
#define FIND(structure, type) ((void *)in_chain(structure, VK_STRUCTURE_TYPE_##type))

enum {
    OPAQUE_TYPES = HANDLE_TYPE(OPAQUE_WIN32) | HANDLE_TYPE(OPAQUE_WIN32_KMT),
    DIRECT3D_TYPES = HANDLE_TYPE(D3D11_TEXTURE) | HANDLE_TYPE(D3D11_TEXTURE_KMT),
    LEGACY_TYPES = HANDLE_TYPE(OPAQUE_WIN32_KMT) | HANDLE_TYPE(D3D11_TEXTURE_KMT),
    MOST_EXTENSIONS = 512,
};

static const char *const added[] = {"VK_KHR_external_memory_win32", "VK_KHR_external_semaphore_win32",
                                    "VK_KHR_win32_keyed_mutex"};
static VkDevice direct3d_device;
static __thread VkImageCreateInfo newest_image; /* Its memory is allocated next. */

bool is_direct3d(VkDevice device) { return device == direct3d_device; }

static VkResult list_extensions(VkPhysicalDevice gpu, const char *layer, uint32_t *count, VkExtensionProperties *out)
{
    uint32_t room = *count, extra = ARRAYSIZE(added) - fault_is(fault_at(NULL, "keyed-mutex", " "), "hide");
    VkResult result = REAL(vkEnumerateDeviceExtensionProperties)(gpu, layer, count, out);
    for (uint32_t n = 0; n < extra && (!out || *count < room); n++, ++*count)
        if (out) {
            strcpy(out[*count].extensionName, added[n]);
            out[*count].specVersion = 1;
        }
    return result;
}

static VkResult create_device(VkPhysicalDevice gpu, const VkDeviceCreateInfo *info, const void *allocator, VkDevice *made)
{
    const char *names[MOST_EXTENSIONS] = {"VK_EXT_external_memory_host"};
    VkDeviceCreateInfo own = *info;
    bool by_dxvk = false;
    own.ppEnabledExtensionNames = names, own.enabledExtensionCount = 1;
    for (uint32_t n = 0; n < info->enabledExtensionCount; n++) {
        const char *name = info->ppEnabledExtensionNames[n];
        by_dxvk |= !strcmp(name, "VK_KHR_swapchain");
        if (!strstr(name, "win32"))
            names[own.enabledExtensionCount++] = name;
    }
    VkResult result = REAL(vkCreateDevice)(gpu, &own, allocator, made);
    if (!result && (by_dxvk || is_direct3d(*made)))
        direct3d_device = by_dxvk ? *made : NULL;
    return result;
}

static void describe_gpu(VkPhysicalDevice gpu, VkPhysicalDeviceProperties2 *out)
{
    REAL(vkGetPhysicalDeviceProperties2)(gpu, out);
    for (int n = 0; n < 2; n++) { /* Both structures begin alike. DXVK asks with the second. */
        VkPhysicalDeviceIDProperties *ids = n ? FIND(out, PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES)
                                              : FIND(out, PHYSICAL_DEVICE_ID_PROPERTIES);
        if (!ids)
            continue;
        memcpy(ids->deviceUUID, EMULATED_UUID, VK_UUID_SIZE);
        memcpy(ids->deviceLUID, EMULATED_LUID, VK_LUID_SIZE);
        ids->deviceLUID[0] += !n && fault_is(fault_at(NULL, "luid", " "), "other");
        ids->deviceLUIDValid = ids->deviceNodeMask = 1;
    }
}

static VkExternalMemoryProperties abilities(VkExternalMemoryHandleTypeFlags type)
{
    VkFlags more = type & OPAQUE_TYPES ? FEATURE(EXPORTABLE) : FEATURE(DEDICATED_ONLY);
    return (VkExternalMemoryProperties){type & (OPAQUE_TYPES | DIRECT3D_TYPES) ? FEATURE(IMPORTABLE) | more : 0, type, type};
}

static VkResult describe_image(VkPhysicalDevice gpu, const VkPhysicalDeviceImageFormatInfo2 *info, VkImageFormatProperties2 *out)
{
    VkPhysicalDeviceExternalImageFormatInfo *asked = FIND(info, PHYSICAL_DEVICE_EXTERNAL_IMAGE_FORMAT_INFO);
    VkExternalImageFormatProperties *answer = FIND(out, EXTERNAL_IMAGE_FORMAT_PROPERTIES);
    VkExternalMemoryHandleTypeFlagBits type = asked ? asked->handleType : 0;
    if (type)
        asked->handleType = HANDLE_TYPE(OPAQUE_FD);
    VkResult result = REAL(vkGetPhysicalDeviceImageFormatProperties2)(gpu, info, out);
    if (type)
        asked->handleType = type;
    if (type && answer)
        answer->externalMemoryProperties = abilities(type);
    return result;
}

static void describe_buffer(VkPhysicalDevice gpu, const VkPhysicalDeviceExternalBufferInfo *info, VkExternalBufferProperties *out)
{
    out->externalMemoryProperties = abilities(info->handleType & OPAQUE_TYPES);
}

static VkResult create_image(VkDevice device, const VkImageCreateInfo *info, const void *allocator, VkImage *made)
{
    newest_image = *info;
    return REAL(vkCreateImage)(device, info, allocator, made);
}

static struct hold *export(VkDevice device, const VkMemoryAllocateInfo *info, VkFlags type)
{
    struct hold *hold = type & OPAQUE_TYPES ? memory_new(info->allocationSize) : NULL;
    if (!hold)
        return NULL;
    const VkImageCreateInfo *image = &newest_image;
    hold->memory->is_legacy = type & LEGACY_TYPES;
    if ((hold->memory->is_direct3d = is_direct3d(device)))
        hold->memory->image = (__typeof__(hold->memory->image)){
            image->format == VK_FORMAT_R8G8B8A8_UNORM, image->imageType == VK_IMAGE_TYPE_3D, image->mipLevels,
            {image->extent.width, image->extent.height, image->extent.depth * image->arrayLayers}};
    return hold;
}

static struct hold *import(const VkMemoryAllocateInfo *info, const VkImportMemoryWin32HandleInfoKHR *given)
{
    const VkMemoryDedicatedAllocateInfo *dedicated = FIND(info, MEMORY_DEDICATED_ALLOCATE_INFO);
    struct hold *hold = memory_open(given->handle, given->handleType & LEGACY_TYPES);
    if (!hold || (info->allocationSize <= memory_size(hold->memory) &&
                  given->handleType & (hold->memory->is_direct3d ? DIRECT3D_TYPES : OPAQUE_TYPES) &&
                  (!hold->memory->is_direct3d || (dedicated && dedicated->image))))
        return hold;
    memory_close(hold);
    return NULL;
}

static VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *info, const void *allocator, VkDeviceMemory *made)
{
    const VkExportMemoryAllocateInfo *exported = FIND(info, EXPORT_MEMORY_ALLOCATE_INFO);
    const VkImportMemoryWin32HandleInfoKHR *imported = FIND(info, IMPORT_MEMORY_WIN32_HANDLE_INFO_KHR);
    if (!exported && !imported)
        return REAL(vkAllocateMemory)(device, info, allocator, made);
    struct hold *hold = imported ? import(info, imported) : export(device, info, exported->handleTypes);
    if (!hold)
        return VK_ERROR_INVALID_EXTERNAL_HANDLE;
    VkImportMemoryHostPointerInfoEXT pages = {VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT, NULL,
                                              VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT, memory_data(hold->memory)};
    VkMemoryAllocateInfo own = {info->sType, &pages, memory_size(hold->memory), info->memoryTypeIndex};
    VkResult result = REAL(vkAllocateMemory)(device, &own, allocator, made);
    if (result)
        memory_close(hold);
    else
        hold->owner[0] = (uint64_t)*made;
    return result;
}

static void free_memory(VkDevice device, VkDeviceMemory memory, const void *allocator)
{
    struct hold *hold = memory_find((uint64_t)memory, 0);
    if (hold)
        hold->owner[0] = 0; /* Another thread may get the same handle at once. */
    REAL(vkFreeMemory)(device, memory, allocator);
    memory_close(hold);
}

/* Vulkan and Direct3D each give one NT handle for a resource. DXVK takes another for itself. */
static VkResult get_handle(VkDevice device, const VkMemoryGetWin32HandleInfoKHR *info, HANDLE *handle)
{
    struct hold *hold = memory_find((uint64_t)info->memory, 0);
    if (!hold || (!hold->memory->is_legacy && hold->handles_given > is_direct3d(device)))
        return VK_ERROR_TOO_MANY_OBJECTS;
    *handle = memory_handle(hold);
    return VK_SUCCESS;
}

static VkResult describe_handle(VkDevice device, VkFlags type, HANDLE handle, VkMemoryWin32HandlePropertiesKHR *out)
{
    struct hold *hold = type & DIRECT3D_TYPES ? memory_open(handle, type & LEGACY_TYPES) : NULL;
    memory_close(hold);
    out->memoryTypeBits = 1;
    return hold ? VK_SUCCESS : VK_ERROR_INVALID_EXTERNAL_HANDLE;
}

static VkResult acquire_for_direct3d(VkDevice device, VkDeviceMemory memory, uint64_t key, uint32_t milliseconds)
{
    return mutex_acquire(memory_find((uint64_t)memory, 0), key, milliseconds, NULL) ? VK_SUCCESS : VK_TIMEOUT;
}

static VkResult release_for_direct3d(VkDevice device, VkDeviceMemory memory, uint64_t key)
{
    return mutex_release(memory_find((uint64_t)memory, 0), key, NULL) ? VK_SUCCESS : VK_ERROR_UNKNOWN;
}

static VkResult submit_for_direct3d(VkQueue queue, uint32_t count, const VkSubmitInfo2 *batches, VkFence fence)
{
    static unsigned number;
    return fault_interrupt(fault_at(NULL, "submit", "number=%u", ++number)) ?: REAL(vkQueueSubmit2)(queue, count, batches, fence);
}

const struct hook vulkan_hooks[] = {
    REPLACE(vkEnumerateDeviceExtensionProperties, list_extensions),
    REPLACE(vkCreateDevice, create_device),
    REPLACE(vkGetPhysicalDeviceProperties2, describe_gpu),
    REPLACE(vkGetPhysicalDeviceImageFormatProperties2, describe_image),
    REPLACE(vkGetPhysicalDeviceExternalBufferProperties, describe_buffer),
    REPLACE(vkCreateImage, create_image),
    REPLACE(vkAllocateMemory, allocate),
    REPLACE(vkFreeMemory, free_memory),
    REPLACE(vkQueueSubmit2, submit_for_direct3d),
    {"vkGetMemoryWin32HandleKHR", get_handle},
    {"vkGetMemoryWin32HandlePropertiesKHR", describe_handle},
    {"wine_vkAcquireKeyedMutex", acquire_for_direct3d},
    {"wine_vkReleaseKeyedMutex", release_for_direct3d},
    {NULL},
};
