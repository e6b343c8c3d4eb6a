/* The faults that the layer gives any Vulkan driver. */
#include <sys/mman.h>

#include "layer.h"

static VkResult create_conversion(VkDevice device, const VkSamplerYcbcrConversionCreateInfo *info,
                                  const VkAllocationCallbacks *memory, VkSamplerYcbcrConversion *made)
{
    VkSamplerYcbcrConversionCreateInfo used = *info;
    const struct fault *fault = fault_at(NULL, "conversion", "number=%d model=%d range=%d",
                                         info->format, info->ycbcrModel, info->ycbcrRange);
    if (fault_is(fault, "use-model"))
        used.ycbcrModel = fault->value;
    if (fault_is(fault, "use-range"))
        used.ycbcrRange = fault->value;
    return NEXT(vkCreateSamplerYcbcrConversion)(device, &used, memory, made);
}

static VkResult allocate(VkDevice device, const VkMemoryAllocateInfo *info,
                         const VkAllocationCallbacks *memory, VkDeviceMemory *made)
{
    const VkImportMemoryFdInfoKHR *import = in_chain(info, VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR);
    const struct fault *fault = import ? fault_at(NULL, "vulkan-import", "bytes=%zu", (size_t)info->allocationSize) : NULL;
    if (fault_is(fault, "leak-mapping"))
        mmap(NULL, info->allocationSize, PROT_NONE, MAP_SHARED, import->fd, 0);
    PFN_vkAllocateMemory below = adds_sharing && import ? import_memory : NEXT(vkAllocateMemory);
    return fault_interrupt(fault) ?: below(device, info, memory, made);
}

const struct hook fault_hooks[] = {
    {"vkCreateSamplerYcbcrConversion", create_conversion},
    {"vkAllocateMemory", allocate},
    {NULL},
};
