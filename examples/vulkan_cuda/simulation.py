"""The Vulkan half of an application: its device, and a buffer that it fills for CUDA."""

import vulkan as vk

OPAQUE = vk.VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT
USAGE = vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
OTHER_API = 2**32 - 2  # VK_QUEUE_FAMILY_EXTERNAL.


class Simulation:
    """`count` 32-bit cells, in memory that can be exported. Queue family 0 does the work."""

    def __init__(self, count, device_name):
        self.count = count
        application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 1, 0))
        self.instance = vk.vkCreateInstance(
            vk.VkInstanceCreateInfo(pApplicationInfo=application), None
        )
        physical = next(
            each
            for each in vk.vkEnumeratePhysicalDevices(self.instance)
            if vk.vkGetPhysicalDeviceProperties(each).deviceName == device_name
        )
        queues = [vk.VkDeviceQueueCreateInfo(queueFamilyIndex=0, pQueuePriorities=[1.0])]
        wanted = vk.VkDeviceCreateInfo(
            pQueueCreateInfos=queues, ppEnabledExtensionNames=["VK_KHR_external_memory_fd"]
        )
        self.device = vk.vkCreateDevice(physical, wanted, None)
        self.queue = vk.vkGetDeviceQueue(self.device, 0, 0)
        self.pool = vk.vkCreateCommandPool(self.device, vk.VkCommandPoolCreateInfo(), None)
        self._allocate(vk.vkGetPhysicalDeviceMemoryProperties(physical))

    def _allocate(self, memories):
        shared = vk.VkExternalMemoryBufferCreateInfo(handleTypes=OPAQUE)
        wanted = vk.VkBufferCreateInfo(pNext=shared, size=4 * self.count, usage=USAGE)
        self.buffer = vk.vkCreateBuffer(self.device, wanted, None)
        needs = vk.vkGetBufferMemoryRequirements(self.device, self.buffer)
        self.size = needs.size
        self.memory_type = next(
            n
            for n in range(memories.memoryTypeCount)
            if needs.memoryTypeBits >> n & 1
            and memories.memoryTypes[n].propertyFlags & vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
        )
        exported = vk.VkExportMemoryAllocateInfo(handleTypes=OPAQUE)
        allocation = vk.VkMemoryAllocateInfo(
            pNext=exported, allocationSize=self.size, memoryTypeIndex=self.memory_type
        )
        self.memory = vk.vkAllocateMemory(self.device, allocation, None)
        vk.vkBindBufferMemory(self.device, self.buffer, self.memory, 0)

    def reset(self, value):
        """Give every cell that value, and give the buffer up. It does not wait."""
        wanted = vk.VkCommandBufferAllocateInfo(commandPool=self.pool, commandBufferCount=1)
        commands = vk.vkAllocateCommandBuffers(self.device, wanted)[0]
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        vk.vkCmdFillBuffer(commands, self.buffer, 0, 4 * self.count, value)
        release = vk.VkBufferMemoryBarrier(
            srcAccessMask=vk.VK_ACCESS_TRANSFER_WRITE_BIT,
            dstQueueFamilyIndex=OTHER_API,
            buffer=self.buffer,
            size=4 * self.count,
        )
        stages = vk.VK_PIPELINE_STAGE_TRANSFER_BIT, vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT
        vk.vkCmdPipelineBarrier(commands, *stages, 0, 0, None, 1, [release], 0, None)
        vk.vkEndCommandBuffer(commands)
        vk.vkQueueSubmit(self.queue, 1, [vk.VkSubmitInfo(pCommandBuffers=[commands])], None)

    def close(self):
        vk.vkDeviceWaitIdle(self.device)
        vk.vkDestroyBuffer(self.device, self.buffer, None)
        vk.vkFreeMemory(self.device, self.memory, None)
        vk.vkDestroyCommandPool(self.device, self.pool, None)
        vk.vkDestroyDevice(self.device, None)
        vk.vkDestroyInstance(self.instance, None)
