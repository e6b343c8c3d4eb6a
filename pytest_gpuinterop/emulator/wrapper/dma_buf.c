/* A dma-buf's description, changed on its way into the driver. */
#include "wrapper.h"

enum { FOURCC = 0x3271, SECOND_OFFSET = 0x3276, MAX_SETTINGS = 127 };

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
    int *fourcc = value_of(used, FOURCC);
    const struct fault *fault = fourcc ? fault_at("dma-buf", "import", "fourcc=%.4s", (char *)fourcc) : NULL;
    if (fault_is(fault, "use-fourcc"))
        *fourcc = fault->value;
    if (fault_is(fault, "drop-offset") && (value = value_of(used, SECOND_OFFSET)))
        *value = 0;
    return REAL(eglCreateImageKHR)(display, NULL, EGL_LINUX_DMA_BUF, NULL, used);
}
