/* Which textures are shared, and reaching their texels. */
#include <pthread.h>

#include "wrapper.h"

__thread struct context *current;
struct texture *textures;
static struct context *contexts;
static struct storage *storages;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

int lock_lists(void) { return pthread_mutex_lock(&lock); }
void unlock_lists(int *unused) { pthread_mutex_unlock(&lock); }

GLuint bound_texture(void)
{
    GLint name = 0;
    REAL(glGetIntegerv)(GL_TEXTURE_BINDING_2D, &name);
    return name;
}

bool is_es(void)
{
    return strstr((const char *)REAL(glGetString)(GL_VERSION), "OpenGL ES");
}

void context_add(void *handle, void *shares_with)
{
    static unsigned groups;
    struct context *other = context_find(shares_with);
    PREPEND(contexts, handle, other ? other->group : ++groups);
}

struct context *context_find(void *handle)
{
    return FIND(contexts, it->handle == handle);
}

void context_remove(void *handle)
{
    REMOVE(contexts, it->handle == handle && it != current);
}

struct storage *storage_add(uintptr_t handle, bool is_memory)
{
    GLint format = 0, width = 0, height = 0, levels = 0;
    REAL(glGetTexLevelParameteriv)(GL_TEXTURE_2D, 0, GL_TEXTURE_INTERNAL_FORMAT, &format);
    REAL(glGetTexLevelParameteriv)(GL_TEXTURE_2D, 0, GL_TEXTURE_WIDTH, &width);
    REAL(glGetTexLevelParameteriv)(GL_TEXTURE_2D, 0, GL_TEXTURE_HEIGHT, &height);
    REAL(glGetTexParameteriv)(GL_TEXTURE_2D, GL_TEXTURE_IMMUTABLE_LEVELS, &levels);
    return PREPEND(storages, handle, is_memory, gl_format_find(format), {width, height, 1}, levels);
}

struct storage *storage_find(uintptr_t handle, bool is_memory)
{
    return FIND(storages, it->handle == handle && it->is_memory == is_memory);
}

void storage_remove(uintptr_t handle, bool is_memory)
{
    struct storage *storage = storage_find(handle, is_memory);
    REMOVE(textures, it->storage == storage);
    if (storage)
        free(storage->at_last_wait);
    REMOVE(storages, it == storage);
}

struct texture *texture_add(GLuint name, const char *role, struct storage *storage)
{
    storage->textures_made++;
    return PREPEND(textures, current->group, name, role, storage);
}

struct texture *texture_find(GLuint name)
{
    return FIND(textures, it->group == current->group && it->name == name);
}

void texture_remove(GLuint name)
{
    REMOVE(textures, it->group == current->group && it->name == name);
}

bool texture_is_alone(const struct texture *texture)
{
    return !FIND(textures, it != texture && it->storage == texture->storage);
}

const char *route_of(const struct storage *storage)
{
    if (is_es())
        return storage->is_memory ? "vk-gles" : "egl-image-es";
    return storage->is_memory ? "vk-gl" : "egl-image";
}

const struct fault *texture_fault(const struct texture *texture, const char *step, const char *facts)
{
    if (!texture || !texture->storage->format)
        return NULL;
    const struct storage *storage = texture->storage;
    return fault_at(route_of(storage), step, "format=%s width=%zu height=%zu levels=%d role=%s %s",
                    storage->format->name, storage->size.width, storage->size.height, storage->levels,
                    texture->role, facts);
}

static struct texels download(const struct texture *texture)
{
    const struct gl_format *format = texture->storage->format;
    struct texels texels = texels_packed(NULL, format, texture->storage->size);
    if (!(texels.data = malloc(texels.slice_pitch)))
        abort();
    REAL(glPixelStorei)(GL_PACK_ALIGNMENT, 1);
    REAL(glGetTextureImage)(texture->name, 0, format->transfer_format, format->transfer_type, texels.slice_pitch,
                            texels.data);
    return texels;
}

static void upload(const struct texture *texture, const void *data)
{
    const struct storage *storage = texture->storage;
    GLint pixel_buffer = 0;
    REAL(glGetIntegerv)(GL_PIXEL_UNPACK_BUFFER_BINDING, &pixel_buffer);
    REAL(glBindBuffer)(GL_PIXEL_UNPACK_BUFFER, 0);
    REAL(glPixelStorei)(GL_UNPACK_ALIGNMENT, 1);
    REAL(glTextureSubImage2D)(texture->name, 0, 0, 0, storage->size.width, storage->size.height,
                              storage->format->transfer_format, storage->format->transfer_type, data);
    REAL(glBindBuffer)(GL_PIXEL_UNPACK_BUFFER, pixel_buffer);
}

void texture_distort(const struct texture *texture, const struct fault *fault)
{
    if (!fault)
        return;
    struct texels texels = download(texture);
    fault_distort(fault, &texels);
    upload(texture, texels.data);
    free(texels.data);
}

void texture_exchange(const struct texture *texture, bool go_back)
{
    unsigned char *earlier = texture->storage->at_last_wait;
    texture->storage->at_last_wait = download(texture).data;
    if (earlier && go_back)
        upload(texture, earlier);
    free(earlier);
}
