/* A preloaded stand-in for the two kernel devices without which rusticl does not share on a CPU.
 *
 * lavapipe exports memory through /dev/udmabuf. Here a dma-buf is the memfd behind it, and its
 * fences are always signalled. rusticl lists zink only for a render node, so there is an idle one.
 * No texel passes through this file. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <linux/udmabuf.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_or_pretend(const char *path, int flags, int mode)
{
    int absent = !strcmp(path, "/dev/udmabuf") || !strcmp(path, "/dev/dri/renderD128");
    return syscall(SYS_openat, AT_FDCWD, absent ? "/dev/null" : path, flags, mode);
}

int open(const char *path, int flags, ...)
{
    va_list more;
    va_start(more, flags);
    int mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(more, int) : 0;
    va_end(more);
    return open_or_pretend(path, flags, mode);
}
int open64(const char *, int, ...) __attribute__((alias("open")));

/* What a fortified build calls where there is no mode. */
int __open_2(const char *path, int flags) { return open_or_pretend(path, flags, 0); }
int __open64_2(const char *, int) __attribute__((alias("__open_2")));

enum { DMA_BUF_COMMANDS = 'b', EXPORT_SYNC_FILE = 2 };

int ioctl(int descriptor, unsigned long request, ...)
{
    va_list more;
    va_start(more, request);
    void *argument = va_arg(more, void *);
    va_end(more);
    int answer = syscall(SYS_ioctl, descriptor, request, argument);
    if (answer != -1 || errno != ENOTTY)
        return answer;
    if ((uint32_t)request == UDMABUF_CREATE)
        return fcntl(((struct udmabuf_create *)argument)->memfd, F_DUPFD_CLOEXEC, 0);
    if (_IOC_TYPE(request) != DMA_BUF_COMMANDS || fcntl(descriptor, F_GET_SEALS) == -1) {
        errno = ENOTTY;
        return -1;
    }
    if (_IOC_NR(request) != EXPORT_SYNC_FILE)
        return 0;
    int32_t *fence = (int32_t *)argument + 1; /* It follows the flags. */
    *fence = eventfd(1, EFD_CLOEXEC);
    return *fence == -1 ? -1 : 0;
}

/* libdrm's drmDevice for a platform device, in one block, since libdrm frees it as one. */
struct render_node {
    const char **nodes;
    int available_nodes, bus_type;
    char *bus_name;
    char ***compatible;
    struct {
        const char *nodes[3];
        char bus_name[512];
        char **compatible;
    } storage;
};

int drmGetDevice2(int descriptor, uint32_t flags, struct render_node **out)
{
    enum { RENDER = 2, PLATFORM_BUS = 2 };
    struct render_node *node = *out = calloc(1, sizeof *node);
    if (!node)
        return -ENOMEM;
    node->nodes = node->storage.nodes;
    node->nodes[0] = node->nodes[1] = node->nodes[RENDER] = "/dev/null";
    node->available_nodes = 1 << RENDER;
    node->bus_type = PLATFORM_BUS;
    node->bus_name = strcpy(node->storage.bus_name, "/stand-in");
    node->compatible = &node->storage.compatible;
    *node->compatible = calloc(1, sizeof(char *));
    return 0;
}
