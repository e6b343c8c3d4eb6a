/* A Vulkan layer for one driver at a time.
 *
 * An application that names it gets semaphores that the emulated importers understand, and the
 * UUID that those have. One that has it from VK_INSTANCE_LAYERS gets only the faults:
 *
 *   step           facts                 effects
 *   conversion     number, model, range  use-model, use-range
 *   vulkan-import  bytes                 those of fault_interrupt
 *   last-instance                        end-display
 *
 * Those three facts are Vulkan's own values, and the number is the format's. */
#pragma once

#include <vulkan/vk_layer.h>

#include "exported.h"
#include "fault.h"

/* layer.c */
extern bool adds_sharing;
extern PFN_vkGetInstanceProcAddr next_of_instance;
extern PFN_vkGetDeviceProcAddr next_of_device;
#define NEXT(name) ((PFN_##name)next_of_device(device, #name))
const void *in_chain(const void *link, VkStructureType type);

struct hook {
    const char *name;
    void *function;
};

/* Each list ends with a NULL name. */
extern const struct hook sharing_hooks[], semaphore_hooks[], memory_hooks[], fault_hooks[];

/* cuda_memory.c: vkAllocateMemory, for a descriptor. */
__typeof__(vkAllocateMemory) import_memory;

/* physical.c: remember the next layer's functions, which the loader gives only for an instance. */
void physical_prepare(VkInstance instance);
