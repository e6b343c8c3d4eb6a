/* The GL functions in use, found at run time so that no GL library is linked. */
#pragma once

#define GL_GLEXT_PROTOTYPES
#include <GL/gl.h>
#include <GL/glext.h>

#define GL_CALLS(X)                                                                               \
    X(ActiveTexture) X(BindBuffer) X(BindFramebuffer) X(BindRenderbuffer) X(BindTexture)          \
    X(BindVertexArray) X(BlitFramebuffer) X(ClampColor) X(ClientWaitSync)                         \
    X(CopyBufferSubData) X(BufferData) X(DeleteBuffers) X(DeleteFramebuffers) X(DeleteSync)       \
    X(DeleteTextures) X(DeleteVertexArrays) X(FenceSync) X(Finish) X(FramebufferRenderbuffer)     \
    X(FramebufferTexture2D) X(GenBuffers) X(GenFramebuffers) X(GenTextures) X(GenVertexArrays)    \
    X(GetBufferParameteri64v) X(GetBufferSubData) X(GetError) X(GetIntegerv)                      \
    X(GetRenderbufferParameteriv) X(GetTexImage) X(GetTexLevelParameteriv) X(GetTexParameteriv)   \
    X(IsBuffer) X(IsRenderbuffer) X(IsSync) X(IsTexture) X(PixelStorei) X(ReadPixels)             \
    X(TexImage2D) X(TexSubImage1D) X(TexSubImage2D) X(TexSubImage3D)                              \
    X(GetBooleani_v) X(GetFramebufferAttachmentParameteriv) X(GetIntegeri_v)                      \
    X(GetProgramInterfaceiv) X(GetProgramResourceiv) X(GetString) X(GetUniformiv)                 \
    X(GetVertexAttribiv) X(IsEnabled)

/* Filled by `gl_window_find_calls`. */
extern struct gl_calls {
#define X(name) __typeof__(&gl##name) name;
    GL_CALLS(X)
#undef X
} gl;
