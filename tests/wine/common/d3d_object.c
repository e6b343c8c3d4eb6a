#include "d3d_object.h"

#include <d3d11.h>
#include <stdio.h>

#define ROW(dxgi, gl) [DXGI_FORMAT_##dxgi] = GL_##gl
#define WIDE(dxgi, gl) ROW(dxgi##_FLOAT, gl##F), ROW(dxgi##_UINT, gl##UI), ROW(dxgi##_SINT, gl##I)
#define BYTES(dxgi, gl) ROW(dxgi##_UNORM, gl), ROW(dxgi##_SNORM, gl##_SNORM), ROW(dxgi##_UINT, gl##UI), ROW(dxgi##_SINT, gl##I)
#define SHORTS(dxgi, gl) BYTES(dxgi, gl), ROW(dxgi##_FLOAT, gl##F)

static const GLenum formats[256] = {
    BYTES(R8, R8), BYTES(R8G8, RG8), BYTES(R8G8B8A8, RGBA8),
    SHORTS(R16, R16), SHORTS(R16G16, RG16), SHORTS(R16G16B16A16, RGBA16),
    WIDE(R32, R32), WIDE(R32G32, RG32), WIDE(R32G32B32A32, RGBA32),
    ROW(B8G8R8A8_UNORM, RGBA8), ROW(R8G8B8A8_UNORM_SRGB, SRGB8_ALPHA8), ROW(R10G10B10A2_UNORM, RGB10_A2),
};

struct d3d_object d3d_object_hold(void *resource)
{
    struct d3d_object it = {resource, .levels = 1, .layers = 1};
    D3D11_RESOURCE_DIMENSION type;
    ID3D11Resource_AddRef((ID3D11Resource *)resource);
    ID3D11Resource_GetType((ID3D11Resource *)resource, &type);
    ID3D11Resource_GetDevice((ID3D11Resource *)resource, (ID3D11Device **)&it.device);
    if (type == D3D11_RESOURCE_DIMENSION_BUFFER) {
        D3D11_BUFFER_DESC about;
        ID3D11Buffer_GetDesc((ID3D11Buffer *)resource, &about);
        it.dxgi = DXGI_FORMAT_R8_UINT, it.is_plain = !about.Usage;
        it.size = (struct extent){about.ByteWidth, 1, 1};
    } else if (type == D3D11_RESOURCE_DIMENSION_TEXTURE2D) {
        D3D11_TEXTURE2D_DESC about;
        ID3D11Texture2D_GetDesc((ID3D11Texture2D *)resource, &about);
        it.shape = D3D_PLANE, it.dxgi = about.Format, it.is_plain = !about.Usage && about.SampleDesc.Count == 1;
        it.size = (struct extent){about.Width, about.Height, 1};
        it.levels = about.MipLevels, it.layers = about.ArraySize;
    } else if (type == D3D11_RESOURCE_DIMENSION_TEXTURE3D) {
        D3D11_TEXTURE3D_DESC about;
        ID3D11Texture3D_GetDesc((ID3D11Texture3D *)resource, &about);
        it.shape = D3D_VOLUME, it.dxgi = about.Format, it.is_plain = !about.Usage, it.levels = about.MipLevels;
        it.size = (struct extent){about.Width, about.Height, about.Depth};
    }
    it.format = gl_format_find(formats[it.dxgi]);
    it.is_bgra = it.dxgi == DXGI_FORMAT_B8G8R8A8_UNORM;
    it.has_planes = it.dxgi == DXGI_FORMAT_NV12 || it.dxgi == DXGI_FORMAT_P010;
    return it;
}

void d3d_object_drop(const struct d3d_object *object)
{
    IUnknown_Release((IUnknown *)object->resource);
    IUnknown_Release((IUnknown *)object->device);
}

struct texels d3d_object_part(const struct d3d_object *object, unsigned subresource)
{
    const struct gl_format *format = object->format;
    unsigned halvings = subresource % object->levels;
    if (object->has_planes) {
        format = gl_format_colour(KIND_UNORM, 1 + subresource, object->dxgi == DXGI_FORMAT_NV12 ? 1 : 2);
        halvings = subresource;
    }
    struct extent size = object->size;
    return texels_packed(NULL, format, (struct extent){MAX(size.width >> halvings, 1), MAX(size.height >> halvings, 1),
                                                       MAX(size.depth >> halvings, 1)});
}

struct facts d3d_object_facts(const struct d3d_object *object, unsigned subresource)
{
    static const char *const targets[] = {"buffer", "2d", "3d"};
    struct facts facts;
    bool is_named = object->format && object->shape != D3D_BUFFER && !object->is_bgra;
    snprintf(facts.text, sizeof facts.text, "format=%s target=%s level=%u width=%u",
             is_named ? object->format->name : "other", object->layers > 1 ? "2d-array" : targets[object->shape],
             subresource % object->levels, (unsigned)object->size.width);
    return facts;
}

static ID3D11Resource *new_staging(const struct d3d_object *object, struct extent size)
{
    ID3D11Device *device = object->device;
    UINT access = D3D11_CPU_ACCESS_READ | D3D11_CPU_ACCESS_WRITE;
    D3D11_BUFFER_DESC buffer = {size.width, D3D11_USAGE_STAGING, 0, access};
    D3D11_TEXTURE2D_DESC plane = {size.width, size.height, 1, 1, object->dxgi, {1}, D3D11_USAGE_STAGING, 0, access};
    D3D11_TEXTURE3D_DESC volume = {size.width, size.height, size.depth, 1, object->dxgi, D3D11_USAGE_STAGING, 0, access};
    void *made = NULL;
    if (object->shape == D3D_BUFFER)
        ID3D11Device_CreateBuffer(device, &buffer, NULL, (void *)&made);
    else if (object->shape == D3D_PLANE)
        ID3D11Device_CreateTexture2D(device, &plane, NULL, (void *)&made);
    else
        ID3D11Device_CreateTexture3D(device, &volume, NULL, (void *)&made);
    return made;
}

bool d3d_object_move(const struct fault *fault, const struct d3d_object *object, unsigned subresource,
                     const struct texels *texels, bool out_of_direct3d)
{
    if (fault_is(fault, "skip"))
        return true;
    if (fault_is(fault, "other-layer"))
        subresource = (subresource + object->levels) % (object->levels * object->layers);
    unsigned plane = object->has_planes ? subresource : 0;
    subresource -= plane;
    ID3D11Resource *staging = new_staging(object, object->has_planes ? object->size : texels->size);
    if (!staging)
        return false;
    ID3D11DeviceContext *context;
    D3D11_MAPPED_SUBRESOURCE mapping;
    ID3D11Device_GetImmediateContext((ID3D11Device *)object->device, &context);
    if (out_of_direct3d || object->has_planes)
        ID3D11DeviceContext_CopySubresourceRegion(context, staging, 0, 0, 0, 0, object->resource, subresource, NULL);
    bool is_mapped = !ID3D11DeviceContext_Map(context, staging, 0, D3D11_MAP_READ_WRITE, 0, &mapping);
    if (is_mapped) {
        struct texels theirs = {(unsigned char *)mapping.pData + plane * object->size.height * mapping.RowPitch,
                                texels->format, texels->size, mapping.RowPitch, mapping.DepthPitch};
        const struct texels *to = out_of_direct3d ? texels : &theirs;
        texels_copy(to, out_of_direct3d ? &theirs : texels);
        fault_distort(fault, to);
        ID3D11DeviceContext_Unmap(context, staging, 0);
    }
    if (is_mapped && !out_of_direct3d)
        ID3D11DeviceContext_CopySubresourceRegion(context, object->resource, subresource, 0, 0, 0, staging, 0, NULL);
    ID3D11Resource_Release(staging);
    ID3D11DeviceContext_Release(context);
    return is_mapped;
}
