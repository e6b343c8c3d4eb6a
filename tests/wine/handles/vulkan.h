#pragma once

#define VK_USE_PLATFORM_WIN32_KHR
#include <vulkan/vulkan.h>

#include "handles.h"

/* A function of that name takes the driver's place, and REAL calls the driver's. */
#define KEEP(name) static PFN_##name real_##name
#define REAL(name) real_##name
#define REPLACE(name, function) {#name, function, (void **)&real_##name}

bool is_direct3d(VkDevice device); /* Whether DXVK made it. */
