/* WGL_NV_DX_interop2. A lock copies the resource into the GL object, and an unlock copies it back. */
#include <stdio.h>
#include <stdlib.h>

#include "d3d_object.h"
#include "handles.h"

struct registered {
    struct d3d_object object;
    GLuint name;
    unsigned uses;
    bool is_locked;
};

static BOOL refuse(DWORD error) { return SetLastError(error), false; }

static const char *list_extensions(HDC window)
{
    static char names[4096];
    const char *(*ask)(HDC) = gl_function("wglGetExtensionsStringARB");
    bool is_hidden = fault_is(fault_at(NULL, "dx-interop", " "), "hide");
    snprintf(names, sizeof names, "%s%s", ask(window), is_hidden ? "" : " WGL_NV_DX_interop WGL_NV_DX_interop2");
    return names;
}

static void *open_device(void *device) { return device; }

static BOOL close_device(void *device) { return true; }

static void allocate(const struct registered *it, GLenum type)
{
    const struct d3d_object *object = &it->object;
    struct extent size = object->size;
    GLint bound;
    if (type == GL_NONE) {
        glGetIntegerv(GL_ARRAY_BUFFER_BINDING, &bound);
        GL(glBindBuffer)(GL_ARRAY_BUFFER, it->name);
        GL(glBufferData)(GL_ARRAY_BUFFER, size.width, NULL, GL_DYNAMIC_COPY);
        GL(glBindBuffer)(GL_ARRAY_BUFFER, bound);
        return;
    }
    glGetIntegerv(type == GL_TEXTURE_3D ? GL_TEXTURE_BINDING_3D
                  : object->layers > 1  ? GL_TEXTURE_BINDING_2D_ARRAY : GL_TEXTURE_BINDING_2D, &bound);
    glBindTexture(type, it->name);
    if (type != GL_TEXTURE_2D)
        GL(glTexStorage3D)(type, object->levels, object->format->internal, size.width, size.height,
                           MAX(size.depth, object->layers));
    else
        GL(glTexStorage2D)(type, object->levels, object->format->internal, size.width, size.height);
    glBindTexture(type, bound);
}

static struct registered *register_object(void *device, void *resource, GLuint name, GLenum type, GLenum access)
{
    static const GLenum types[] = {[D3D_BUFFER] = GL_NONE, [D3D_PLANE] = GL_TEXTURE_2D, [D3D_VOLUME] = GL_TEXTURE_3D};
    struct registered it = {d3d_object_hold(resource), name};
    if (it.object.device != device || !it.object.format || !it.object.is_plain ||
        type != (it.object.layers > 1 ? GL_TEXTURE_2D_ARRAY : types[it.object.shape]) || access > 2) {
        d3d_object_drop(&it.object);
        return refuse(ERROR_INVALID_DATA), NULL;
    }
    allocate(&it, type);
    return memcpy(malloc(sizeof it), &it, sizeof it);
}

static BOOL unregister_object(void *device, struct registered *it)
{
    if (it->is_locked)
        return refuse(ERROR_BUSY);
    d3d_object_drop(&it->object);
    free(it);
    return true;
}

static void move_in_gl(const struct registered *it, unsigned subresource, const struct texels *texels, bool write)
{
    unsigned level = subresource % it->object.levels, layer = subresource / it->object.levels;
    struct extent size = texels->size;
    GLenum order = it->object.is_bgra ? GL_BGRA : texels->format->transfer_format, type = texels->format->transfer_type;
    GLenum setting = write ? GL_UNPACK_ALIGNMENT : GL_PACK_ALIGNMENT;
    GLint alignment;
    glGetIntegerv(setting, &alignment);
    glPixelStorei(setting, 1);
    if (it->object.shape == D3D_BUFFER && write)
        GL(glNamedBufferSubData)(it->name, 0, size.width, texels->data);
    else if (it->object.shape == D3D_BUFFER)
        GL(glGetNamedBufferSubData)(it->name, 0, size.width, texels->data);
    else if (!write)
        GL(glGetTextureSubImage)(it->name, level, 0, 0, layer, size.width, size.height, size.depth, order, type,
                                 texels->slice_pitch * size.depth, texels->data);
    else if (it->object.shape == D3D_VOLUME || it->object.layers > 1)
        GL(glTextureSubImage3D)(it->name, level, 0, 0, layer, size.width, size.height, size.depth, order, type, texels->data);
    else
        GL(glTextureSubImage2D)(it->name, level, 0, 0, size.width, size.height, order, type, texels->data);
    glPixelStorei(setting, alignment);
}

static bool copy(const struct registered *it, unsigned subresource, bool locking)
{
    const struct fault *fault = fault_at("d3d11-gl", locking ? "lock" : "unlock", "%s use=%u",
                                         d3d_object_facts(&it->object, subresource).text, it->uses);
    if (fault_is(fault, "skip"))
        return true;
    struct texels texels = d3d_object_part(&it->object, subresource);
    texels.data = malloc(texels.slice_pitch * texels.size.depth);
    if (!locking)
        move_in_gl(it, subresource, &texels, false);
    bool moved = d3d_object_move(fault, &it->object, subresource, &texels, locking);
    if (locking)
        move_in_gl(it, subresource, &texels, true);
    free(texels.data);
    return moved;
}

static BOOL pass(GLint count, struct registered **objects, bool locking)
{
    for (GLint n = 0; n < count; n++)
        if (objects[n]->is_locked == locking)
            return refuse(locking ? ERROR_BUSY : ERROR_NOT_LOCKED);
    for (GLint n = 0; n < count; n++) {
        objects[n]->is_locked = locking;
        objects[n]->uses += locking;
        for (unsigned part = 0; part < objects[n]->object.levels * objects[n]->object.layers; part++)
            if (!copy(objects[n], part, locking))
                return refuse(ERROR_LOCK_FAILED);
    }
    return true;
}

static BOOL lock(void *device, GLint count, struct registered **objects) { return pass(count, objects, true); }

static BOOL unlock(void *device, GLint count, struct registered **objects) { return pass(count, objects, false); }

const struct hook dx_interop_hooks[] = {
    {"wglGetExtensionsStringARB", list_extensions},
    {"wglDXOpenDeviceNV", open_device},
    {"wglDXCloseDeviceNV", close_device},
    {"wglDXRegisterObjectNV", register_object},
    {"wglDXUnregisterObjectNV", unregister_object},
    {"wglDXLockObjectsNV", lock},
    {"wglDXUnlockObjectsNV", unlock},
    {NULL},
};
