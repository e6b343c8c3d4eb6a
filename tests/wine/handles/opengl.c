/* GL_EXT_memory_object_win32, GL_EXT_semaphore_win32 and GL_EXT_win32_keyed_mutex.
 * MESA_EXTENSION_OVERRIDE lists them. */
#include "handles.h"

enum { MOST_SEMAPHORES = 256 };

static struct { bool exists; struct semaphore *shared; } semaphores[MOST_SEMAPHORES];

static void raise_error(void) { GL(glActiveTexture)(0); }

static struct hold *hold_of(GLuint memory) { return memory_find((uint64_t)wglGetCurrentContext(), memory); }

static int descriptor_of(HANDLE section)
{
    int descriptor = -1;
    int (*ask)(HANDLE, unsigned, int *, unsigned *) = (void *)GetProcAddress(GetModuleHandleA("ntdll"), "wine_server_handle_to_fd");
    ask(section, 0, &descriptor, NULL);
    return descriptor;
}

static void import_memory(GLuint memory, GLuint64 size, GLenum type, HANDLE handle)
{
    bool is_legacy = type == GL_HANDLE_TYPE_D3D11_IMAGE_KMT_EXT;
    bool from_direct3d = is_legacy || type == GL_HANDLE_TYPE_D3D11_IMAGE_EXT;
    GLint dedicated = 0;
    GL(glGetMemoryObjectParameterivEXT)(memory, GL_DEDICATED_MEMORY_OBJECT_EXT, &dedicated);
    struct hold *hold = from_direct3d || type == GL_HANDLE_TYPE_OPAQUE_WIN32_EXT ? memory_open(handle, is_legacy) : NULL;
    if (!hold || hold->memory->is_direct3d != from_direct3d || (from_direct3d && !dedicated) || size > memory_size(hold->memory))
        return memory_close(hold), raise_error();
    GL(glImportMemoryFdEXT)(memory, size ?: memory_size(hold->memory), GL_HANDLE_TYPE_OPAQUE_FD_EXT, descriptor_of(hold->section));
    if (from_direct3d) /* It is kept for the mutex. */
        hold->owner[0] = (uint64_t)wglGetCurrentContext(), hold->owner[1] = memory;
    else
        memory_close(hold);
}

static void delete_memory(GLsizei count, const GLuint *names)
{
    for (GLsizei n = 0; n < count; n++)
        memory_close(hold_of(names[n]));
    GL(glDeleteMemoryObjectsEXT)(count, names);
}

static GLboolean acquire_mutex(GLuint memory, GLuint64 key, GLuint milliseconds)
{
    return hold_of(memory) && mutex_acquire(hold_of(memory), key, milliseconds, "d3d11-gl");
}

static GLboolean release_mutex(GLuint memory, GLuint64 key)
{
    glFinish();
    return hold_of(memory) && mutex_release(hold_of(memory), key, "d3d11-gl");
}

static void get_bytes(GLenum name, GLubyte *out)
{
    if (name != GL_DEVICE_LUID_EXT)
        return GL(glGetUnsignedBytevEXT)(name, out);
    memcpy(out, EMULATED_LUID, GL_LUID_SIZE_EXT);
    *out += fault_is(fault_at(NULL, "luid", " "), "other");
}

static void get_indexed_bytes(GLenum name, GLuint index, GLubyte *out)
{
    GL(glGetUnsignedBytei_vEXT)(name, index, out);
    if (name == GL_DEVICE_UUID_EXT && !index)
        memcpy(out, EMULATED_UUID, GL_UUID_SIZE_EXT);
}

static void generate_semaphores(GLsizei count, GLuint *names)
{
    for (GLuint name = 1; count && name < MOST_SEMAPHORES; name++)
        if (!semaphores[name].exists)
            semaphores[names[--count] = name].exists = true;
}

static void delete_semaphores(GLsizei count, const GLuint *names)
{
    while (count--) {
        if (semaphores[names[count]].shared)
            semaphore_close(semaphores[names[count]].shared);
        memset(&semaphores[names[count]], 0, sizeof *semaphores);
    }
}

static void import_semaphore(GLuint name, GLenum type, HANDLE handle)
{
    if (type != GL_HANDLE_TYPE_OPAQUE_WIN32_EXT || !(semaphores[name].shared = semaphore_open((shared_file)handle, false)))
        raise_error();
}

static void signal_semaphore(GLuint name)
{
    uint64_t turn = semaphore_promise(semaphores[name].shared, 0);
    glFinish();
    turn ? semaphore_signal(semaphores[name].shared, turn) : raise_error();
}

static void wait_for_semaphore(GLuint name)
{
    uint64_t turn = semaphore_claim(semaphores[name].shared, 0);
    turn ? semaphore_wait(semaphores[name].shared, turn) : raise_error();
}

const struct hook opengl_hooks[] = {
    {"glImportMemoryWin32HandleEXT", import_memory},
    {"glDeleteMemoryObjectsEXT", delete_memory},
    {"glAcquireKeyedMutexWin32EXT", acquire_mutex},
    {"glReleaseKeyedMutexWin32EXT", release_mutex},
    {"glGetUnsignedBytevEXT", get_bytes},
    {"glGetUnsignedBytei_vEXT", get_indexed_bytes},
    {"glGenSemaphoresEXT", generate_semaphores},
    {"glDeleteSemaphoresEXT", delete_semaphores},
    {"glImportSemaphoreWin32HandleEXT", import_semaphore},
    {"glSignalSemaphoreEXT", signal_semaphore},
    {"glWaitSemaphoreEXT", wait_for_semaphore},
    {NULL},
};
