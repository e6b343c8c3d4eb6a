/* A dma-buf's description, changed on its way into the driver or out of it. */
#include "wrapper.h"

enum { FOURCC = 0x3271, FIRST_PITCH = 0x3274, SECOND_OFFSET = 0x3276, MAX_SETTINGS = 127 };

unsigned eglExportDMABUFImageQueryMESA(void *display, void *image, int *fourcc, int *planes,
                                       uint64_t *modifiers);

static const struct fault *fault_of(const char *step, const int *fourcc)
{
    return fourcc ? fault_at("dma-buf", step, "fourcc=%.4s", (const char *)fourcc) : NULL;
}

static int *value_of(int *settings, int name)
{
    while (*settings != EGL_NONE && *settings != name)
        settings += 2;
    return *settings == name ? settings + 1 : NULL;
}

void *import_dma_buf(void *display, const int *settings)
{
    int used[MAX_SETTINGS], count = 0, *value;
    while (settings[count] != EGL_NONE && count + 2 < MAX_SETTINGS)
        count += 2;
    memcpy(used, settings, count * sizeof *used);
    used[count] = EGL_NONE;
    const struct fault *fault = fault_of("import", value_of(used, FOURCC));
    if (fault_is(fault, "use-fourcc"))
        *value_of(used, FOURCC) = fault->value;
    if (fault_is(fault, "drop-offset") && (value = value_of(used, SECOND_OFFSET)))
        *value = 0;
    if (fault_is(fault, "shorten-pitch") && (value = value_of(used, FIRST_PITCH)))
        *value -= fault->value;
    return REAL(eglCreateImageKHR)(display, NULL, EGL_LINUX_DMA_BUF, NULL, used);
}

unsigned describe_export(void *display, void *image, int *fourcc, int *planes, uint64_t *modifiers)
{
    unsigned done = REAL(eglExportDMABUFImageQueryMESA)(display, image, fourcc, planes, modifiers);
    const struct fault *fault = done ? fault_of("export", fourcc) : NULL;
    if (fault_is(fault, "use-fourcc"))
        *fourcc = fault->value;
    return done;
}
