/* Which objects a GL call uses, by the state of its context. Being bound is not enough. */
#include "watch.h"

#define SAMPLERS(shape) \
    {GL_SAMPLER_##shape, GL_INT_SAMPLER_##shape, GL_UNSIGNED_INT_SAMPLER_##shape
#define COUNT(array) (sizeof(array) / sizeof *(array))

static const struct {
    GLenum target, binding, samplers[4];
} textures[] = {
    {GL_TEXTURE_1D, GL_TEXTURE_BINDING_1D, SAMPLERS(1D)}},
    {GL_TEXTURE_2D, GL_TEXTURE_BINDING_2D, SAMPLERS(2D), GL_SAMPLER_2D_SHADOW}},
    {GL_TEXTURE_3D, GL_TEXTURE_BINDING_3D, SAMPLERS(3D)}},
    {GL_TEXTURE_1D_ARRAY, GL_TEXTURE_BINDING_1D_ARRAY, SAMPLERS(1D_ARRAY)}},
    {GL_TEXTURE_2D_ARRAY, GL_TEXTURE_BINDING_2D_ARRAY, SAMPLERS(2D_ARRAY),
     GL_SAMPLER_2D_ARRAY_SHADOW}},
    {GL_TEXTURE_RECTANGLE, GL_TEXTURE_BINDING_RECTANGLE, SAMPLERS(2D_RECT),
     GL_SAMPLER_2D_RECT_SHADOW}},
    {GL_TEXTURE_CUBE_MAP, GL_TEXTURE_BINDING_CUBE_MAP, SAMPLERS(CUBE), GL_SAMPLER_CUBE_SHADOW}},
    {GL_TEXTURE_BUFFER, GL_TEXTURE_BINDING_BUFFER, SAMPLERS(BUFFER)}},
    {0x8D65, 0x8D67, {0x8D66}}, /* Of GL_OES_EGL_image_external. */
};

#define BINDING(name) {GL_##name, GL_##name##_BINDING}
static const struct {
    GLenum target, binding;
} buffers[] = {
    BINDING(ARRAY_BUFFER),          BINDING(ELEMENT_ARRAY_BUFFER),
    BINDING(PIXEL_PACK_BUFFER),     BINDING(PIXEL_UNPACK_BUFFER),
    BINDING(COPY_READ_BUFFER),      BINDING(COPY_WRITE_BUFFER),
    BINDING(UNIFORM_BUFFER),        BINDING(SHADER_STORAGE_BUFFER),
    BINDING(TEXTURE_BUFFER),        BINDING(TRANSFORM_FEEDBACK_BUFFER),
    BINDING(DRAW_INDIRECT_BUFFER),  BINDING(DISPATCH_INDIRECT_BUFFER),
    BINDING(ATOMIC_COUNTER_BUFFER), BINDING(QUERY_BUFFER),
}, fixed_arrays[] = {
    {GL_VERTEX_ARRAY, GL_VERTEX_ARRAY_BUFFER_BINDING},
    {GL_NORMAL_ARRAY, GL_NORMAL_ARRAY_BUFFER_BINDING},
    {GL_COLOR_ARRAY, GL_COLOR_ARRAY_BUFFER_BINDING},
    {GL_TEXTURE_COORD_ARRAY, GL_TEXTURE_COORD_ARRAY_BUFFER_BINDING},
};

GLint gl_integer(GLenum name)
{
    GLint value = 0;
    gl.GetIntegerv(name, &value);
    return value;
}

bool is_es(void)
{
    return *gl.GetString(GL_VERSION) == 'O';
}

/* OpenGL ES tells only of the active unit. */
static GLint texture_in(GLuint unit, GLenum binding)
{
    GLint active = gl_integer(GL_ACTIVE_TEXTURE);
    if (unit >= (GLuint)gl_integer(GL_MAX_COMBINED_TEXTURE_IMAGE_UNITS))
        return 0;
    GLint name = 0;
    if (!is_es()) {
        gl.GetIntegeri_v(binding, unit, &name);
        return name;
    }
    gl.ActiveTexture(GL_TEXTURE0 + unit);
    name = gl_integer(binding);
    gl.ActiveTexture(active);
    return name;
}

/* 0 for an index beyond `limit`. */
static GLint indexed(GLenum name, GLuint index, GLenum limit)
{
    GLint value = 0;
    if (index < (GLuint)gl_integer(limit))
        gl.GetIntegeri_v(name, index, &value);
    return value;
}

static void use_whole(const char *call, GLenum kind, GLuint name)
{
    order_gl_used(call, (struct gl_use){kind, name, ANY, ANY});
}

static int face_of(GLenum target)
{
    GLuint face = target - GL_TEXTURE_CUBE_MAP_POSITIVE_X;
    return face < 6 ? (int)face : ANY;
}

void use_bound_texture(const char *call, GLenum target, int level)
{
    int face = face_of(target);
    for (size_t i = 0; i < COUNT(textures); i++)
        if (textures[i].target == (face == ANY ? target : GL_TEXTURE_CUBE_MAP))
            order_gl_used(call,
                          (struct gl_use){GL_TEXTURE, gl_integer(textures[i].binding), level, face});
}

void use_bound_buffer(const char *call, GLenum target)
{
    for (size_t i = 0; i < COUNT(buffers); i++)
        if (buffers[i].target == target)
            use_whole(call, GL_BUFFER, gl_integer(buffers[i].binding));
}

static void use_attachment(const char *call, GLenum framebuffer, GLenum attachment)
{
    GLenum binding = framebuffer == GL_READ_FRAMEBUFFER ? GL_READ_FRAMEBUFFER_BINDING
                                                        : GL_DRAW_FRAMEBUFFER_BINDING;
    if (!attachment || !gl_integer(binding))
        return;
    GLint kind = GL_NONE, name = 0, level = 0, face = 0;
#define ASK(what, answer) \
    gl.GetFramebufferAttachmentParameteriv(framebuffer, attachment, \
                                           GL_FRAMEBUFFER_ATTACHMENT_##what, answer)
    ASK(OBJECT_TYPE, &kind);
    ASK(OBJECT_NAME, &name);
    if (kind == GL_TEXTURE) {
        ASK(TEXTURE_LEVEL, &level);
        ASK(TEXTURE_CUBE_MAP_FACE, &face);
    }
    order_gl_used(call, (struct gl_use){kind, name, level, face_of(face)});
}

static void use_depth_and_stencil(const char *call, GLenum framebuffer, GLbitfield mask)
{
    if (mask & GL_DEPTH_BUFFER_BIT)
        use_attachment(call, framebuffer, GL_DEPTH_ATTACHMENT);
    if (mask & GL_STENCIL_BUFFER_BIT)
        use_attachment(call, framebuffer, GL_STENCIL_ATTACHMENT);
}

void use_read_framebuffer(const char *call, GLbitfield mask)
{
    if (mask & GL_COLOR_BUFFER_BIT)
        use_attachment(call, GL_READ_FRAMEBUFFER, gl_integer(GL_READ_BUFFER));
    use_depth_and_stencil(call, GL_READ_FRAMEBUFFER, mask);
}

void use_draw_buffer(const char *call, GLuint index)
{
    GLboolean writes[4] = {0};
    if (index < (GLuint)gl_integer(GL_MAX_DRAW_BUFFERS))
        gl.GetBooleani_v(GL_COLOR_WRITEMASK, index, writes);
    if (writes[0] || writes[1] || writes[2] || writes[3])
        use_attachment(call, GL_DRAW_FRAMEBUFFER, gl_integer(GL_DRAW_BUFFER0 + index));
}

void use_draw_framebuffer(const char *call, GLbitfield mask)
{
    if (mask & GL_COLOR_BUFFER_BIT)
        for (GLint index = gl_integer(GL_MAX_DRAW_BUFFERS); index--;)
            use_draw_buffer(call, index);
    use_depth_and_stencil(call, GL_DRAW_FRAMEBUFFER, mask);
}

static GLint resource_count(GLuint program, GLenum interface)
{
    GLint count = 0;
    if (program)
        gl.GetProgramInterfaceiv(program, interface, GL_ACTIVE_RESOURCES, &count);
    return count;
}

static GLint property(GLuint program, GLenum interface, GLint index, GLenum name)
{
    GLint value = 0;
    gl.GetProgramResourceiv(program, interface, index, 1, &name, 1, NULL, &value);
    return value;
}

static GLenum binding_of_sampler(GLenum type)
{
    for (size_t i = 0; i < COUNT(textures); i++)
        for (size_t j = 0; j < COUNT(textures->samplers); j++)
            if (textures[i].samplers[j] == type)
                return textures[i].binding;
    return GL_NONE;
}

static void use_uniform(const char *call, GLuint program, GLint index)
{
    GLenum type = property(program, GL_UNIFORM, index, GL_TYPE), sampled = binding_of_sampler(type);
    bool is_image = GL_IMAGE_1D <= type && type <= GL_UNSIGNED_INT_IMAGE_2D_MULTISAMPLE_ARRAY;
    GLint location = sampled || is_image ? property(program, GL_UNIFORM, index, GL_LOCATION) : -1;
    if (location < 0)
        return;
    for (GLint element = property(program, GL_UNIFORM, index, GL_ARRAY_SIZE); element--;) {
        GLint unit[2] = {0}; /* A bindless one holds two numbers. */
        gl.GetUniformiv(program, location + element, unit);
        if (sampled)
            use_whole(call, GL_TEXTURE, texture_in(*unit, sampled));
        else
            order_gl_used(
                call, (struct gl_use){GL_TEXTURE,
                                      indexed(GL_IMAGE_BINDING_NAME, *unit, GL_MAX_IMAGE_UNITS),
                                      indexed(GL_IMAGE_BINDING_LEVEL, *unit, GL_MAX_IMAGE_UNITS),
                                      ANY});
    }
}

static void use_blocks(const char *call, GLuint program, GLenum interface, GLenum binding,
                       GLenum limit)
{
    for (GLint index = resource_count(program, interface); index--;)
        use_whole(call, GL_BUFFER,
                  indexed(binding, property(program, interface, index, GL_BUFFER_BINDING), limit));
}

void use_program_resources(const char *call)
{
    GLuint program = gl_integer(GL_CURRENT_PROGRAM);
    for (GLint index = resource_count(program, GL_UNIFORM); index--;)
        use_uniform(call, program, index);
    use_blocks(call, program, GL_UNIFORM_BLOCK, GL_UNIFORM_BUFFER_BINDING,
               GL_MAX_UNIFORM_BUFFER_BINDINGS);
    use_blocks(call, program, GL_SHADER_STORAGE_BLOCK, GL_SHADER_STORAGE_BUFFER_BINDING,
               GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS);
}

static void use_arrays(const char *call, GLuint program, bool compatibility)
{
    bool reads_built_ins = !program;
    for (GLint index = resource_count(program, GL_PROGRAM_INPUT); index--;) {
        GLint location = property(program, GL_PROGRAM_INPUT, index, GL_LOCATION);
        GLint enabled = 0, buffer = 0;
        reads_built_ins |= location < 0;
        if (0 <= location && location < gl_integer(GL_MAX_VERTEX_ATTRIBS))
            gl.GetVertexAttribiv(location, GL_VERTEX_ATTRIB_ARRAY_ENABLED, &enabled);
        if (enabled)
            gl.GetVertexAttribiv(location, GL_VERTEX_ATTRIB_ARRAY_BUFFER_BINDING, &buffer);
        use_whole(call, GL_BUFFER, buffer);
    }
    for (size_t i = 0; compatibility && reads_built_ins && i < COUNT(fixed_arrays); i++)
        if (gl.IsEnabled(fixed_arrays[i].target))
            use_whole(call, GL_BUFFER, gl_integer(fixed_arrays[i].binding));
}

/* Of the fixed-function pipeline, only the active unit's 2D and rectangle textures are followed. */
static void use_fixed_textures(const char *call)
{
    if (gl_integer(GL_ACTIVE_TEXTURE) - GL_TEXTURE0 >= gl_integer(GL_MAX_TEXTURE_UNITS))
        return;
    if (gl.IsEnabled(GL_TEXTURE_RECTANGLE))
        use_bound_texture(call, GL_TEXTURE_RECTANGLE, ANY);
    else if (gl.IsEnabled(GL_TEXTURE_2D))
        use_bound_texture(call, GL_TEXTURE_2D, ANY);
}

void use_in_draw(const char *call, bool reads_arrays)
{
    bool compatibility = !is_es() && gl_integer(GL_CONTEXT_PROFILE_MASK) & GL_CONTEXT_COMPATIBILITY_PROFILE_BIT;
    if (compatibility && gl_integer(GL_LIST_MODE) == GL_COMPILE)
        return;
    GLuint program = gl_integer(GL_CURRENT_PROGRAM);
    bool fixed = compatibility && !program && !gl_integer(GL_PROGRAM_PIPELINE_BINDING);
    if (fixed)
        use_fixed_textures(call);
    use_program_resources(call);
    if (reads_arrays && (program || fixed))
        use_arrays(call, program, compatibility);
    if (gl_integer(GL_TRANSFORM_FEEDBACK_ACTIVE) && !gl_integer(GL_TRANSFORM_FEEDBACK_PAUSED))
        for (GLint index = is_es() ? 1 : resource_count(program, GL_TRANSFORM_FEEDBACK_BUFFER); index--;)
            use_whole(call, GL_BUFFER,
                      indexed(GL_TRANSFORM_FEEDBACK_BUFFER_BINDING, index,
                              GL_MAX_TRANSFORM_FEEDBACK_SEPARATE_ATTRIBS));
    if (!gl.IsEnabled(GL_RASTERIZER_DISCARD))
        use_draw_framebuffer(call, GL_COLOR_BUFFER_BIT |
                                       (gl.IsEnabled(GL_DEPTH_TEST) ? GL_DEPTH_BUFFER_BIT : 0) |
                                       (gl.IsEnabled(GL_STENCIL_TEST) ? GL_STENCIL_BUFFER_BIT : 0));
}
