/* Written by pytest-gpuinterop 0.6.0. Start reading at the end.
 * SPDX-License-Identifier: MIT
 *
 * Case:     vk-gl/rgba32f/3d/vk.copy-to-gl.download
 * OpenGL:   llvmpipe (LLVM 15.0.6, 256 bits), 4.5 (Core Profile) Mesa 22.3.6 (Mesa/X.org)
 * Vulkan:   llvmpipe (LLVM 15.0.6, 256 bits), 1.3.230 Mesa 22.3.6 (LLVM 15.0.6) (Mesa)
 * Note:     A driver ran in software.
 * Expected: OpenGL (download) reads what Vulkan (copy) wrote.
 * Seen:     It passed.
 * Clause:   By GL_EXT_external_objects, an object in a memory object has its storage there, from the given offset.
 *
 * Build: cc -g -O1 -Wall -o vk-gl_rgba32f_3d_vk.copy-to-gl.download vk-gl_rgba32f_3d_vk.copy-to-gl.download.c -lvulkan -lEGL -lGL -lX11 -lm
 * Run:   ./vk-gl_rgba32f_3d_vk.copy-to-gl.download [egl|glx [part of the renderer's name]]
 * Exit:  0 all was as expected, 1 a driver is at fault, 125 this machine cannot judge
 */
#define _GNU_SOURCE
#define GL_GLEXT_PROTOTYPES
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glx.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define CALL(...) (note(#__VA_ARGS__), __VA_ARGS__)
#define EXT(name) (note(#name), (__typeof__(name) *)eglGetProcAddress(#name)) /* No library need export these. */
typedef unsigned char bytes;
#ifndef TIMEOUT
#define TIMEOUT 60 /* Seconds for one call. Build with -DTIMEOUT=0 to debug. */
#endif
enum verdict { INTACT = 0, FAULT = 1, CANNOT_JUDGE = 125 };
static char **arguments;
static const char *window = "egl", *wanted_renderer = "", *volatile last_call = "the start";
static volatile bool testing, may_decline; /* Before the test, or in optional calls, a failure is no verdict. */

__attribute__((noreturn, format(printf, 2, 3))) static void finish(enum verdict verdict, const char *format, ...) {
    va_list values;
    va_start(values, format);
    printf("%s: ", verdict == INTACT ? "PASS" : verdict == FAULT ? "FAIL" : "CANNOT JUDGE");
    vprintf(format, values), printf("\n"), alarm(0);
    if (!testing && !arguments[1] && getenv("DISPLAY")) /* Some drivers share with only one window system. */
        execl("/proc/self/exe", arguments[0], "glx", (char *)NULL);
    _exit(verdict);
}

__attribute__((noreturn)) static void refused(const char *error, int code) {
    finish(testing && !may_decline ? FAULT : CANNOT_JUDGE, "%.*s failed with %s (%d)", (int)strcspn(last_call, "("), last_call, error, code);
}

static void note(const char *call) {
    size_t first_word = strcspn(call, " (");
    last_call = call[first_word] == ' ' && call[first_word + 1] == '=' ? call + first_word + 3 : call;
    alarm(TIMEOUT);
}

static void on_signal(int number) { /* A death by signal would make `git bisect run` give up. */
    dprintf(STDOUT_FILENO, "%s: %s (signal %d) in or after %.*s\n", testing ? "FAIL" : "CANNOT JUDGE",
            number == SIGALRM ? "a hang" : "a crash", number, (int)strcspn(last_call, "("), last_call);
    _exit(testing ? FAULT : CANNOT_JUDGE);
}

static void start(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    arguments = argv, window = argc > 1 ? argv[1] : window, wanted_renderer = argc > 2 ? argv[2] : "";
    if (argc > 3 || (strcasecmp(window, "egl") && strcasecmp(window, "glx")))
        finish(CANNOT_JUDGE, "usage: %s [egl|glx [part of the renderer's name]]", argv[0]);
    for (const int *fatal = (int[]){ SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL, SIGALRM, 0 }; *fatal; fatal++)
        signal(*fatal, on_signal);
    printf("%s on %s\n", "vk-gl/rgba32f/3d/vk.copy-to-gl.download", window);
}

#define expect_answer(answer, right) if ((answer) != right) \
    finish(FAULT, "line %d: the driver says %lld, not %s", __LINE__, (long long)(answer), #right)

static void repeat_into(bytes *array, size_t size, const char *hex) {
    for (size_t at = 0, period = strlen(hex) / 2; at < size; at++)
        array[at] = at < period ? strtol((char[]){ hex[2 * at], hex[2 * at + 1], 0 }, NULL, 16) : array[at - period];
}

struct field { int bit, width; char kind; }; /* A channel: unsigned, integer or float. */

static double value_of(const bytes *texel, struct field field) {
    union { uint64_t wide; float real; } bits = { 0 };
    memcpy(&bits, texel + field.bit / 8, (field.bit % 8 + field.width + 7) / 8);
    bits.wide = bits.wide >> field.bit % 8 & ((1ull << field.width) - 1);
    int64_t sign = field.kind == 'i' ? 1ll << (field.width - 1) : 0;
    return field.kind == 'f' ? (double)bits.real : (double)(((int64_t)bits.wide ^ sign) - sign);
}

/* Each channel of each texel must lie between those of `low` and `high`. */
static void expect_texels(const char *what, bytes *got, const bytes *low, const bytes *high, size_t count, size_t size,
                          const struct field *fields) {
    size_t wrong = 0;
    for (size_t at = 0; at < count * size; at += size)
        for (const struct field *it = fields; it->width; it++) {
            double value = value_of(got + at, *it), least = value_of(low + at, *it), most = value_of(high + at, *it);
            if (least <= value && value <= most)
                continue;
            if (wrong++ < 3)
                printf("texel %zu, channel %td: expected %.9g to %.9g, read %.9g\n", at / size, it - fields, least, most, value);
            break;
        }
    if (wrong)
        finish(FAULT, "%zu of %zu texels of %s are wrong", wrong, count, what);
    memset(got, 0, count * size);
}
#define EXPECT_TEXELS(what, got, low, high, count, size, ...) \
    expect_texels(what, got, low, high, count, size, (struct field[]){ __VA_ARGS__, { 0 } })

enum profile { ES, CORE, COMPATIBILITY }; /* The last two are also the bits that EGL and GLX take. */
static EGLDisplay egl_display; static Display *x_display; static GLXPbuffer x_surface;

static bool make_current(void *context) {
    return x_display ? glXMakeContextCurrent(x_display, context ? x_surface : 0, context ? x_surface : 0, context)
                     : (int)eglMakeCurrent(egl_display, EGL_NO_SURFACE, EGL_NO_SURFACE, context);
}

static bool is_usable(void *context) {
    return context && make_current(context) && strcasestr((const char *)glGetString(GL_RENDERER), wanted_renderer);
}

static void *egl_context(enum profile profile, void *share) {
    EGLint wanted[] = { EGL_SURFACE_TYPE, 0, EGL_RENDERABLE_TYPE, profile ? EGL_OPENGL_BIT : EGL_OPENGL_ES3_BIT, EGL_NONE };
    EGLint count, settings[] = { EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, profile ? 3 : 0,
                                 profile ? EGL_CONTEXT_OPENGL_PROFILE_MASK : EGL_NONE, profile, EGL_NONE };
    EGLConfig config = NULL;
    bool ready = eglInitialize(egl_display, NULL, NULL) && eglBindAPI(profile ? EGL_OPENGL_API : EGL_OPENGL_ES_API) &&
                 eglChooseConfig(egl_display, wanted, &config, 1, &count);
    return ready ? eglCreateContext(egl_display, config, share, settings) : NULL;
}

static void *first_egl_context(enum profile profile) {
    PFNEGLQUERYDEVICESEXTPROC list = (void *)eglGetProcAddress("eglQueryDevicesEXT");
    EGLDeviceEXT devices[64];
    EGLint count = 0;
    count = list && list(COUNT(devices), devices, &count) ? count : 0;
    for (int n = 0; n <= count; n++) { /* Drivers list their GPUs first. */
        egl_display = n < count ? eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, devices[n], NULL)
                                : eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
        void *context = egl_context(profile, NULL);
        if (is_usable(context))
            return context;
    }
    return NULL;
}

static int ignore_x_error(Display *display, XErrorEvent *error) { return (void)display, (void)error, 0; }

static void *glx_context(enum profile profile, void *share) {
    PFNGLXCREATECONTEXTATTRIBSARBPROC create = (void *)glXGetProcAddress((const GLubyte *)"glXCreateContextAttribsARB");
    int count = 0, wanted[] = { GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, None }, settings[] = {
        GLX_CONTEXT_MAJOR_VERSION_ARB, 3, GLX_CONTEXT_MINOR_VERSION_ARB, 3, GLX_CONTEXT_PROFILE_MASK_ARB, profile, None };
    XSetErrorHandler(ignore_x_error); /* Xlib's own would exit with 1, which here means a fault. */
    if (!x_display && !(x_display = XOpenDisplay(NULL)))
        finish(CANNOT_JUDGE, "GLX needs a display: set DISPLAY, or run under xvfb-run");
    GLXFBConfig *configs = glXChooseFBConfig(x_display, DefaultScreen(x_display), wanted, &count);
    if (count && !x_surface)
        x_surface = glXCreatePbuffer(x_display, configs[0], (int[]){ GLX_PBUFFER_WIDTH, 16, GLX_PBUFFER_HEIGHT, 16, None });
    void *context = count ? create(x_display, configs[0], share, True, settings) : NULL;
    return XFree(configs), context;
}

static void *open_context(enum profile profile, void *share) { /* It is made current. */
    static bool told;
    note("opening a GL context");
    void *context = strcasecmp(window, "egl") ? glx_context(profile, share)
                    : told ? egl_context(profile, share) : first_egl_context(profile);
    if (!is_usable(context) && profile == COMPATIBILITY)
        return open_context(CORE, share);
    if (!is_usable(context))
        finish(CANNOT_JUDGE, "%s gave no such GL context%s%s", window, *wanted_renderer ? " on " : "", wanted_renderer);
    if (!told)
        told = printf("OpenGL: %s, %s\n", glGetString(GL_RENDERER), glGetString(GL_VERSION));
    return context;
}

static inline void check_gl(void) {
    static const char *const names[] = { "GL_INVALID_ENUM", "GL_INVALID_VALUE", "GL_INVALID_OPERATION",
        "GL_STACK_OVERFLOW", "GL_STACK_UNDERFLOW", "GL_OUT_OF_MEMORY", "GL_INVALID_FRAMEBUFFER_OPERATION" };
    GLenum error = glGetError(), index = error - GL_INVALID_ENUM;
    if (error)
        refused(index < (GLenum)COUNT(names) ? names[index] : "an error", error);
}
#define GL(...) (note(#__VA_ARGS__), __VA_ARGS__, check_gl())

static void need_gl(const char *extension) {
    const char *each;
    for (GLuint n = 0; (each = (const char *)glGetStringi(GL_EXTENSIONS, n)); n++)
        if (!strcmp(each, extension))
            return;
    finish(CANNOT_JUDGE, "OpenGL lacks %s", extension);
}

#include <vulkan/vulkan.h>
static VkPhysicalDevice gpu; static VkPhysicalDeviceMemoryProperties gpu_memory; static VkResult result;
static VkPhysicalDeviceIDProperties gpu_ids = { .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES };
#define NEW(type, tag, ...) &(type){ .sType = VK_STRUCTURE_TYPE_##tag, __VA_ARGS__ }
#define VK(...) ((result = CALL(__VA_ARGS__)) < 0 ? refused("an error", result) : (void)0)
#define FROM_DEVICE(device, name) (note(#name), (PFN_##name)vkGetDeviceProcAddr(device, #name))

static VkPhysicalDevice choose_gpu(VkInstance instance) {
    VkPhysicalDevice all[16];
    uint32_t count = COUNT(all);
    GLubyte uuid[VK_UUID_SIZE] = { 0 }, unknown[VK_UUID_SIZE] = { 0 }; /* Not every driver tells. */
    EXT(glGetUnsignedBytei_vEXT)(GL_DEVICE_UUID_EXT, 0, uuid), glGetError();
    VK(vkEnumeratePhysicalDevices(instance, &count, all));
    for (uint32_t n = 0; n < count; n++) {
        VkPhysicalDeviceProperties2 about = { .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &gpu_ids };
        vkGetPhysicalDeviceProperties2(all[n], &about), vkGetPhysicalDeviceMemoryProperties(all[n], &gpu_memory);
        if (!memcmp(gpu_ids.deviceUUID, uuid, sizeof uuid) || !memcmp(unknown, uuid, sizeof uuid))
            return all[n];
    }
    finish(CANNOT_JUDGE, "Vulkan has no device with OpenGL's UUID");
}

static VkResult open_device(VkInstance instance, uint32_t family, VkDevice *device) {
    gpu = choose_gpu(instance);
    const char *extensions[] = { "VK_KHR_external_memory_fd" };
    VkPhysicalDeviceFeatures2 features = { .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2 };
    vkGetPhysicalDeviceFeatures2(gpu, &features), features.features.robustBufferAccess = false;
    result = vkCreateDevice(gpu, NEW(VkDeviceCreateInfo, DEVICE_CREATE_INFO, &features, 0, 1, NEW(VkDeviceQueueCreateInfo, DEVICE_QUEUE_CREATE_INFO,
        .queueFamilyIndex = family, .queueCount = 1, .pQueuePriorities = &(float){ 1 }), 0, NULL, COUNT(extensions), extensions, NULL), NULL, device);
    if (result == VK_ERROR_EXTENSION_NOT_PRESENT)
        finish(CANNOT_JUDGE, "Vulkan lacks an extension that these calls need");
    return result;
}

static const VkImageCreateInfo *claimed(const VkImageCreateInfo *it) { /* To make any other image is undefined. */
    const VkExternalMemoryImageCreateInfo *shared = it->pNext;
    VkExternalImageFormatProperties sharing = { .sType = VK_STRUCTURE_TYPE_EXTERNAL_IMAGE_FORMAT_PROPERTIES };
    VkImageFormatProperties2 answer = { .sType = VK_STRUCTURE_TYPE_IMAGE_FORMAT_PROPERTIES_2, .pNext = shared ? &sharing : NULL };
    if (vkGetPhysicalDeviceImageFormatProperties2(gpu, NEW(VkPhysicalDeviceImageFormatInfo2, PHYSICAL_DEVICE_IMAGE_FORMAT_INFO_2,
        shared ? NEW(VkPhysicalDeviceExternalImageFormatInfo, PHYSICAL_DEVICE_EXTERNAL_IMAGE_FORMAT_INFO, NULL, shared->handleTypes) : NULL,
        it->format, it->imageType, it->tiling, it->usage, it->flags), &answer) || !(answer.imageFormatProperties.sampleCounts & it->samples) ||
        (shared && !sharing.externalMemoryProperties.externalMemoryFeatures))
        finish(CANNOT_JUDGE, "Vulkan does not claim such an image");
    return it;
}

static uint32_t memory_type(uint32_t allowed, VkMemoryPropertyFlags wanted) {
    for (uint32_t n = 0; n < gpu_memory.memoryTypeCount; n++)
        if (allowed >> n & 1 && (gpu_memory.memoryTypes[n].propertyFlags & wanted) == wanted)
            return n;
    return __builtin_ctz(allowed);
}

/* ---- The calls ---- */
static void *context1; static VkInstance instance1; static VkDevice device1; static VkQueue queue1; static VkCommandPool command_pool1;
static VkCommandBuffer commands1[64]; static VkBuffer buffer1; static VkMemoryRequirements needs1, needs2;
static VkDeviceMemory device_memory1, device_memory2; static _Alignas(16) bytes *mapped1, data1[16720], data2[16720], got1[16720];
static VkImage image1; static GLuint memory1, texture1; static int fd1; static GLint answer6, answer11, answer12, answer13;

static void set_up(void) {
    repeat_into(data1, sizeof data1,
        "9dd02f3ffae8958e1e3eb47cb651c2f8d7a8968c9178ba98291e332987c99e8c86480a111ebcc65cd97e378f38e8846a57693a3dfa11b7a4b8a2186912e7a0da"
        "88dbac1af967a67c129a5809c46b7143701d68ff8fca169df7b653e1b9c86e035e2f259111980451ee85e404765a4429262545ef62b9f3c888620185e1a696de"
        "7adcad02db176b014a9062e98aa7981a18f34139b74401c318961f5100eb148f2e7b681533c022ffc672ccf48357495b525966c5df18f3f891bfb8965a9203db"
        "f5cd975a9221381f0b5c17eda4cef09cffff7fff0000800000000000ffff7f7fffff7f7fffff7fff000080000000000000000000ffff7f7fffff7fff00008000"
        "0000800000000000ffff7f7fffff7fff7b5aaed6d1adb5f263efe47e4289b33cbe74d9d44c5a2bbb4eaa53bdd85b9afe12eb47cbb9b6311b60af7631a37f7eb3"
        "9c52617f8ac0fe10a12c21a3a2b8f62095cca5ee9f7e5e3d391c50d1c70d770b63cfc224aa8bdc4a6fdf893e0c168b26bd400e37db93c5309f0c4efddc7c8756"
        "326fdbb4e24d7a0987f58feaaa31b31a3e843cc9bcdf96cc5667395518751e837eefae9c98117889344d06b5bb134df72f02e84cd7828da80819187157c8e8da"
        "84fb85a844faffc02b7b6987dd48323d");
    repeat_into(data2, sizeof data2,
        "0cb7d8c278a64a0bb6375bf3ac28a74c20cdb7c021ccac04ef4e02f70796b21418f75d3d71e7408b291c76897417902a544a2a5bacbbdf5e42a4ce60c7c4b350"
        "67fe3793647efa5e66e3f1eae27b16451916c4260d1c2d894bff9d5ca5d2c796925dd10a150ee7f661c630ed1568f992954ce212a11896b6cc8ea622c92e81e6"
        "d842b8bc7d1587c6c699b1f47ec9b8b6d87272574b380bcf167c4ad96060d27cd34b2ccd4bb0879ec90a1079dde7abf017a81671f293d6b60db1f96c4765b86e"
        "bbb5f17474450a5b0a67197d5761277fe997d2ba6dccbe123003fa208a45c7cc5c6341096bc5d5008a0feedea25e3c55fa97de42e4e2a29265fc39930178c1d0"
        "ffff7fff0000800000000000ffff7f7fffff7f7fffff7fff000080000000000000000000ffff7f7fffff7fff000080000000800000000000ffff7f7fffff7fff"
        "dbc78700c20331d74a218a82a59c53a5b364378994d90da53a5c7b875cdc5f317554b6347a8f58c594427be9c86122370e9f5e57dcc9aa926c39c9c048253f01"
        "fa31892a9a2af32c06693327862333d59184138f1ebed70ae95d3bc5c3355af73a09bf440396047548530c83ad10178d5e64497fb385a35858063f9955f0d6e6"
        "39003f8b040886f2a06cf61eec2c717d");
    context1 = open_context(CORE, NULL);
    VK(vkCreateInstance(NEW(VkInstanceCreateInfo, INSTANCE_CREATE_INFO, .pApplicationInfo = NEW(VkApplicationInfo, APPLICATION_INFO,
        .apiVersion = 0x401000)), NULL, &instance1));
    VK(open_device(instance1, 0, &device1));
    CALL(vkGetDeviceQueue(device1, 0, 0, &queue1));
    VK(vkCreateCommandPool(device1, NEW(VkCommandPoolCreateInfo, COMMAND_POOL_CREATE_INFO), NULL, &command_pool1));
    VK(vkAllocateCommandBuffers(device1, NEW(VkCommandBufferAllocateInfo, COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = command_pool1,
        .commandBufferCount = 64), commands1));
    VK(vkCreateBuffer(device1, NEW(VkBufferCreateInfo, BUFFER_CREATE_INFO, .size = 0x400000, .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
        VK_BUFFER_USAGE_TRANSFER_DST_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT), NULL, &buffer1));
    CALL(vkGetBufferMemoryRequirements(device1, buffer1, &needs1));
    VK(vkAllocateMemory(device1, NEW(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .allocationSize = needs1.size,
        .memoryTypeIndex = memory_type(needs1.memoryTypeBits, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT)),
        NULL, &device_memory1));
    VK(vkBindBufferMemory(device1, buffer1, device_memory1, 0));
    VK(vkMapMemory(device1, device_memory1, 0, 0x400000, 0, (void **)&mapped1));
}

static void PipelineBarrierToResetCommandPool1(VkCommandBuffer commands) {
    CALL(vkCmdPipelineBarrier(commands, 0x10000, 0x14000, 0, 1, NEW(VkMemoryBarrier, MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT, .dstAccessMask = VK_ACCESS_HOST_READ_BIT | VK_ACCESS_MEMORY_READ_BIT |
        VK_ACCESS_MEMORY_WRITE_BIT), 0, NULL, 0, NULL));
    CALL(vkCmdPipelineBarrier(commands, 0x10000, 0x10000, 0, 0, NULL, 0, NULL, 1, NEW(VkImageMemoryBarrier, IMAGE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT, .oldLayout = VK_IMAGE_LAYOUT_GENERAL, .newLayout = VK_IMAGE_LAYOUT_GENERAL,
        .dstQueueFamilyIndex = ~1u, .image = image1, .subresourceRange = { .aspectMask = VK_IMAGE_ASPECT_COLOR_BIT, .levelCount = ~0u,
        .layerCount = ~0u })));
    CALL(vkCmdPipelineBarrier(commands, 0x10000, 0x14000, 0, 1, NEW(VkMemoryBarrier, MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT, .dstAccessMask = VK_ACCESS_HOST_READ_BIT | VK_ACCESS_MEMORY_READ_BIT |
        VK_ACCESS_MEMORY_WRITE_BIT), 0, NULL, 0, NULL));
    VK(vkEndCommandBuffer(commands));
    VK(vkQueueSubmit(queue1, 1, NEW(VkSubmitInfo, SUBMIT_INFO, .pWaitDstStageMask = (uint32_t[]){ 0x10000 }, .commandBufferCount = 1,
        .pCommandBuffers = &commands), NULL));
    VK(vkQueueWaitIdle(queue1));
    VK(vkResetCommandPool(device1, command_pool1, 0)); }
static void BeginCommandBufferToPipelineBarrier2(VkCommandBuffer commands) {
    VK(vkBeginCommandBuffer(commands, NEW(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO, .flags = 1)));
    CALL(vkCmdPipelineBarrier(commands, 0x10000, 0x10000, 0, 0, NULL, 0, NULL, 1, NEW(VkImageMemoryBarrier, IMAGE_MEMORY_BARRIER,
        .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT, .oldLayout = VK_IMAGE_LAYOUT_GENERAL,
        .newLayout = VK_IMAGE_LAYOUT_GENERAL, .srcQueueFamilyIndex = ~1u, .image = image1, .subresourceRange = {
        .aspectMask = VK_IMAGE_ASPECT_COLOR_BIT, .levelCount = ~0u, .layerCount = ~0u }))); }

static void test(void) {
    may_decline = true;
    VK(vkCreateImage(device1, claimed(NEW(VkImageCreateInfo, IMAGE_CREATE_INFO, .pNext = NEW(VkExternalMemoryImageCreateInfo,
        EXTERNAL_MEMORY_IMAGE_CREATE_INFO, .handleTypes = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT),
        .flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT, .imageType = VK_IMAGE_TYPE_3D, .format = VK_FORMAT_R32G32B32A32_SFLOAT, .extent = { 19,
        11, 5 }, .mipLevels = 1, .arrayLayers = 1, .samples = VK_SAMPLE_COUNT_1_BIT, .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
        VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT |
        VK_IMAGE_USAGE_INPUT_ATTACHMENT_BIT)), NULL, &image1));
    CALL(vkGetImageMemoryRequirements(device1, image1, &needs2));
    VK(vkAllocateMemory(device1, NEW(VkMemoryAllocateInfo, MEMORY_ALLOCATE_INFO, .pNext = NEW(VkExportMemoryAllocateInfo,
        EXPORT_MEMORY_ALLOCATE_INFO, .handleTypes = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT), .allocationSize = needs2.size,
        .memoryTypeIndex = memory_type(needs2.memoryTypeBits, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT)), NULL, &device_memory2));
    VK(vkBindImageMemory(device1, image1, device_memory2, 0));
    VK(vkBeginCommandBuffer(commands1[0], NEW(VkCommandBufferBeginInfo, COMMAND_BUFFER_BEGIN_INFO, .flags = 1)));
    CALL(vkCmdPipelineBarrier(commands1[0], 0x10000, 0x10000, 0, 0, NULL, 0, NULL, 1, NEW(VkImageMemoryBarrier, IMAGE_MEMORY_BARRIER,
        .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT, .newLayout = VK_IMAGE_LAYOUT_GENERAL,
        .srcQueueFamilyIndex = ~0u, .dstQueueFamilyIndex = ~0u, .image = image1, .subresourceRange = {
        .aspectMask = VK_IMAGE_ASPECT_COLOR_BIT, .levelCount = ~0u, .layerCount = ~0u })));
    need_gl("GL_EXT_memory_object");
    GL(EXT(glCreateMemoryObjectsEXT)(1, &memory1));
    GL(EXT(glMemoryObjectParameterivEXT)(memory1, GL_DEDICATED_MEMORY_OBJECT_EXT, &(GLint){ 0 }));
    VK(FROM_DEVICE(device1, vkGetMemoryFdKHR)(device1, NEW(VkMemoryGetFdInfoKHR, MEMORY_GET_FD_INFO_KHR, .memory = device_memory2,
        .handleType = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT), &fd1));
    need_gl("GL_EXT_memory_object_fd");
    GL(EXT(glImportMemoryFdEXT)(memory1, needs2.size, GL_HANDLE_TYPE_OPAQUE_FD_EXT, fd1));
    GL(glGenTextures(1, &texture1));
    GL(glBindTexture(GL_TEXTURE_3D, texture1));
    GL(glTexParameteri(GL_TEXTURE_3D, GL_TEXTURE_TILING_EXT, GL_OPTIMAL_TILING_EXT));
    GL(EXT(glTexStorageMem3DEXT)(GL_TEXTURE_3D, 1, GL_RGBA32F, 19, 11, 5, memory1, 0));
    GL(glGetTexLevelParameteriv(GL_TEXTURE_3D, 0, GL_TEXTURE_WIDTH, &answer6));
    expect_answer(answer6, 19);
    GL(glTexParameteri(GL_TEXTURE_3D, GL_TEXTURE_MIN_FILTER, GL_NEAREST));
    GL(glTexParameteri(GL_TEXTURE_3D, GL_TEXTURE_MAG_FILTER, GL_NEAREST));
    GL(glBindTexture(GL_TEXTURE_3D, 0));
    may_decline = false;
    PipelineBarrierToResetCommandPool1(commands1[0]);

    /* Round 0: write 19x11x5 texels of level 0, by upload. */
    GL(glPixelStorei(GL_UNPACK_ALIGNMENT, 1));
    GL(glBindTexture(GL_TEXTURE_3D, texture1));
    GL(glTexSubImage3D(GL_TEXTURE_3D, 0, 0, 0, 0, 19, 11, 5, GL_RGBA, GL_FLOAT, data1));
    GL(glBindTexture(GL_TEXTURE_3D, 0));
    GL(glFinish());
    BeginCommandBufferToPipelineBarrier2(commands1[0]);

    /* Round 1: write 19x11x5 texels of level 0, by copy. */
    memcpy(mapped1, data2, 16720);
    CALL(vkCmdPipelineBarrier(commands1[0], 0x10000, 0x14000, 0, 1, NEW(VkMemoryBarrier, MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT, .dstAccessMask = VK_ACCESS_HOST_READ_BIT | VK_ACCESS_MEMORY_READ_BIT |
        VK_ACCESS_MEMORY_WRITE_BIT), 0, NULL, 0, NULL));
    CALL(vkCmdCopyBufferToImage(commands1[0], buffer1, image1, VK_IMAGE_LAYOUT_GENERAL, 1, &(VkBufferImageCopy){ .imageSubresource = {
        .aspectMask = VK_IMAGE_ASPECT_COLOR_BIT, .layerCount = 1 }, .imageExtent = { 19, 11, 5 } }));
    PipelineBarrierToResetCommandPool1(commands1[0]);

    /* Read 19x11x5 texels of level 0, by download. */
    GL(glPixelStorei(GL_PACK_ALIGNMENT, 1));
    GL(glBindTexture(GL_TEXTURE_3D, texture1));
    GL(glGetTexLevelParameteriv(GL_TEXTURE_3D, 0, GL_TEXTURE_WIDTH, &answer11));
    GL(glGetTexLevelParameteriv(GL_TEXTURE_3D, 0, GL_TEXTURE_HEIGHT, &answer12));
    GL(glGetTexLevelParameteriv(GL_TEXTURE_3D, 0, GL_TEXTURE_DEPTH, &answer13));
    expect_answer(answer11, 19);
    expect_answer(answer12, 11);
    expect_answer(answer13, 5);
    GL(glGetTexImage(GL_TEXTURE_3D, 0, GL_RGBA, GL_FLOAT, got1));
    GL(glBindTexture(GL_TEXTURE_3D, 0));
    EXPECT_TEXELS("level 0 in round 1", got1, data2, data2, 1045, 16, {0,32,'f'}, {32,32,'f'}, {64,32,'f'}, {96,32,'f'});
    GL(glFinish());
    BeginCommandBufferToPipelineBarrier2(commands1[0]);
    GL(glFinish());
    GL(glDeleteTextures(1, &texture1));
    GL(EXT(glDeleteMemoryObjectsEXT)(1, &memory1));
    PipelineBarrierToResetCommandPool1(commands1[0]);
    CALL(vkDestroyImage(device1, image1, NULL));
    CALL(vkFreeMemory(device1, device_memory2, NULL));
}

int main(int argc, char **argv) {
    start(argc, argv);
    set_up();
    testing = true;
    for (int left = getenv("REPEAT") ? atoi(getenv("REPEAT")) - 1 : 0; left > 0; left--) test(); /* For a rare fault. */
    test();
    finish(INTACT, "all was as expected");
}
