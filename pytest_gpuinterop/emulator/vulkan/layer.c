/* The entry points for the loader, and the links to the next layer. */
#include "layer.h"

#define EXPORT __attribute__((visibility("default")))

bool adds_sharing;
PFN_vkGetInstanceProcAddr next_of_instance;
PFN_vkGetDeviceProcAddr next_of_device;
static PFN_vkCreateDevice next_create_device;
static PFN_vkDestroyInstance next_destroy_instance;
static _Atomic int instances;

const void *in_chain(const void *link, VkStructureType type)
{
    const VkBaseInStructure *each = link;
    while (each && each->sType != type)
        each = each->pNext;
    return each;
}

static VkResult create_instance(const VkInstanceCreateInfo *info, const VkAllocationCallbacks *memory,
                                VkInstance *made)
{
    VkLayerInstanceCreateInfo *link = (void *)info;
    do
        link = (void *)in_chain(link->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    while (link->function != VK_LAYER_LINK_INFO);
    next_of_instance = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    adds_sharing = false;
    for (uint32_t i = 0; i < info->enabledLayerCount; i++)
        adds_sharing |= !strcmp(info->ppEnabledLayerNames[i], "VK_LAYER_GPUINTEROP_emulator");
    VkResult result = ((PFN_vkCreateInstance)next_of_instance(NULL, "vkCreateInstance"))(info, memory, made);
    if (result == VK_SUCCESS) {
        next_create_device = (void *)next_of_instance(*made, "vkCreateDevice");
        next_destroy_instance = (void *)next_of_instance(*made, "vkDestroyInstance");
        physical_prepare(*made);
        instances++;
    }
    return result;
}

static void destroy_instance(VkInstance instance, const VkAllocationCallbacks *memory)
{
    next_destroy_instance(instance, memory);
    if (!--instances && fault_is(fault_at(NULL, "last-instance", " "), "end-display"))
        ask_wrapper("end_display", 0);
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *memory, VkDevice *made)
{
    VkLayerDeviceCreateInfo *link = (void *)info;
    do
        link = (void *)in_chain(link->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    while (link->function != VK_LAYER_LINK_INFO);
    next_of_device = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    return next_create_device(physical, info, memory, made);
}

static void *find(const struct hook *hook, const char *name)
{
    while (hook->name && strcmp(hook->name, name))
        hook++;
    return hook->function;
}

static PFN_vkVoidFunction device_function(VkDevice device, const char *name)
{
    if (!strcmp(name, "vkGetDeviceProcAddr"))
        return (void *)device_function;
    void *own = find(fault_hooks, name) ?: adds_sharing ? find(semaphore_hooks, name) ?: find(memory_hooks, name) : NULL;
    return own ?: next_of_device(device, name);
}

static PFN_vkVoidFunction instance_function(VkInstance instance, const char *name)
{
    static const struct hook links[] = {
        {"vkCreateInstance", create_instance},
        {"vkDestroyInstance", destroy_instance},
        {"vkCreateDevice", create_device},
        {"vkGetInstanceProcAddr", instance_function},
        {"vkGetDeviceProcAddr", device_function},
        {NULL},
    };
    void *own = find(links, name) ?: adds_sharing ? find(sharing_hooks, name) : NULL;
    return own ?: instance ? next_of_instance(instance, name) : NULL;
}

EXPORT VkResult vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *agreed)
{
    agreed->loaderLayerInterfaceVersion = MIN(agreed->loaderLayerInterfaceVersion, 2);
    agreed->pfnGetInstanceProcAddr = instance_function;
    agreed->pfnGetDeviceProcAddr = device_function;
    agreed->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
