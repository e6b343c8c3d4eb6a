#include "gl_window.h"

#include <dlfcn.h>
#include <stddef.h>

#include "gl_calls.h"

enum {
    EGL_CONFIG_ID = 0x3028,
    EGL_NONE = 0x3038,
    EGL_DRAW = 0x3059,
    EGL_READ = 0x305A,
    EGL_OPENGL_API = 0x30A2,
    GLX_SCREEN = 0x800C,
    GLX_CONTEXT_MAJOR_VERSION = 0x2091,
};

struct gl_calls gl;

static struct {
    void *(*GetProcAddress)(const char *);
    void *(*GetCurrentContext)(void);
    void *(*GetCurrentDisplay)(void);
    void *(*GetCurrentSurface)(int);
    unsigned (*QueryAPI)(void);
    unsigned (*BindAPI)(unsigned);
    unsigned (*QueryContext)(void *, void *, int, int *);
    unsigned (*ChooseConfig)(void *, const int *, void **, int, int *);
    void *(*CreateContext)(void *, void *, void *, const int *);
    unsigned (*MakeCurrent)(void *, void *, void *, void *);
    unsigned (*DestroyContext)(void *, void *);
} egl;

static struct {
    void *(*GetProcAddress)(const char *);
    void *(*GetCurrentContext)(void);
    void *(*GetCurrentDisplay)(void);
    void *(*GetCurrentDrawable)(void);
    void *(*GetCurrentReadDrawable)(void);
    int (*QueryContext)(void *, void *, int, int *);
    void **(*GetFBConfigs)(void *, int, int *);
    void *(*CreateContextAttribsARB)(void *, void *, void *, int, const int *);
    int (*MakeContextCurrent)(void *, void *, void *, void *);
    void (*DestroyContext)(void *, void *);
} glX;

static struct {
    int (*Free)(void *);
    int *(*AddExtension)(void *); /* The extension's number is the result's first field. */
    void *(*ESetCloseDisplay)(void *, int, int (*)(void *, void *));
} X;

#define LOAD(library, table, name) (table.name = dlsym(library, #table #name))

/* An application that has a context has loaded its library already, so nothing new is loaded. */
static void *loaded(const char *name)
{
    return dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
}

static bool have_egl(void)
{
    void *library;
    if (!egl.GetProcAddress && (library = loaded("libEGL.so.1"))) {
        LOAD(library, egl, GetCurrentContext);
        LOAD(library, egl, GetCurrentDisplay);
        LOAD(library, egl, GetCurrentSurface);
        LOAD(library, egl, QueryAPI);
        LOAD(library, egl, BindAPI);
        LOAD(library, egl, QueryContext);
        LOAD(library, egl, ChooseConfig);
        LOAD(library, egl, CreateContext);
        LOAD(library, egl, MakeCurrent);
        LOAD(library, egl, DestroyContext);
        LOAD(library, egl, GetProcAddress);
    }
    return egl.GetProcAddress;
}

static bool have_glx(void)
{
    void *library;
    if (!glX.GetProcAddress &&
        ((library = loaded("libGLX.so.0")) || (library = loaded("libGL.so.1")))) {
        LOAD(library, X, Free);
        LOAD(library, X, AddExtension);
        LOAD(library, X, ESetCloseDisplay);
        LOAD(library, glX, GetCurrentContext);
        LOAD(library, glX, GetCurrentDisplay);
        LOAD(library, glX, GetCurrentDrawable);
        LOAD(library, glX, GetCurrentReadDrawable);
        LOAD(library, glX, QueryContext);
        LOAD(library, glX, GetFBConfigs);
        LOAD(library, glX, MakeContextCurrent);
        LOAD(library, glX, DestroyContext);
        LOAD(library, glX, GetProcAddress);
    }
    return glX.GetProcAddress;
}

static bool current_in_egl(struct gl_context *current)
{
    if (!have_egl() || !egl.GetCurrentContext())
        return false;
    *current =
        (struct gl_context){GL_BINDING_EGL, egl.GetCurrentDisplay(), egl.GetCurrentContext(),
                            egl.GetCurrentSurface(EGL_DRAW), egl.GetCurrentSurface(EGL_READ)};
    return true;
}

static bool current_in_glx(struct gl_context *current)
{
    if (!have_glx() || !glX.GetCurrentContext())
        return false;
    *current = (struct gl_context){GL_BINDING_GLX, glX.GetCurrentDisplay(), glX.GetCurrentContext(),
                                   glX.GetCurrentDrawable(), glX.GetCurrentReadDrawable()};
    return true;
}

bool gl_window_current(struct gl_context *current)
{
    /* Looking for a library that is not loaded searches the disk, so ask a known one first. */
    if (glX.GetProcAddress)
        return current_in_glx(current) || current_in_egl(current);
    return current_in_egl(current) || current_in_glx(current);
}

bool gl_window_is_context(const struct gl_context *context)
{
    int value;
    if (!context->display || !context->handle)
        return false;
    if (context->binding == GL_BINDING_EGL)
        return have_egl() &&
               egl.QueryContext(context->display, context->handle, EGL_CONFIG_ID, &value);
    return have_glx(); /* GLX answers a query on a bad handle by ending the process. */
}

static void *create_in_egl(void *display, void *other)
{
    int wanted[] = {EGL_CONFIG_ID, 0, EGL_NONE}, count;
    void *config = NULL;
    egl.QueryContext(display, other, EGL_CONFIG_ID, &wanted[1]);
    if (wanted[1])
        egl.ChooseConfig(display, wanted, &config, 1, &count);
    unsigned api = egl.QueryAPI();
    egl.BindAPI(EGL_OPENGL_API);
    void *handle = egl.CreateContext(display, config, other, NULL);
    egl.BindAPI(api);
    return handle;
}

static void *create_in_glx(void *display, void *other)
{
    /* From version 3, a context can be current without a drawable. */
    const int attributes[] = {GLX_CONTEXT_MAJOR_VERSION, 3, 0};
    int screen = 0, count;
    glX.QueryContext(display, other, GLX_SCREEN, &screen);
    void **configs = glX.GetFBConfigs(display, screen, &count);
    if (!configs)
        return NULL;
    glX.CreateContextAttribsARB = glX.GetProcAddress("glXCreateContextAttribsARB");
    void *handle = glX.CreateContextAttribsARB(display, configs[0], other, true, attributes);
    X.Free(configs);
    return handle;
}

bool gl_window_create(const struct gl_context *other, struct gl_context *created)
{
    if (!gl_window_is_context(other))
        return false;
    bool in_egl = other->binding == GL_BINDING_EGL;
    *created = (struct gl_context){
        .binding = other->binding,
        .display = other->display,
        .handle = (in_egl ? create_in_egl : create_in_glx)(other->display, other->handle),
    };
    gl_window_find_calls(other);
    return created->handle;
}

void gl_window_find_calls(const struct gl_context *context)
{
    bool in_egl = context->binding == GL_BINDING_EGL;
#define FIND(name) gl.name = (in_egl ? egl.GetProcAddress : glX.GetProcAddress)("gl" #name);
    if (!gl.IsEnabled) {
        GL_CALLS(FIND)
    }
}

static bool make_current(const struct gl_context *context)
{
    if (context->binding == GL_BINDING_EGL)
        return egl.MakeCurrent(context->display, context->draw, context->read, context->handle);
    return glX.MakeContextCurrent(context->display, context->draw, context->read, context->handle);
}

bool gl_window_switch(const struct gl_context *from, const struct gl_context *to)
{
    /* A thread cannot take a context of one binding while it holds one of the other. */
    if (from && (!to || to->binding != from->binding))
        make_current(&(struct gl_context){.binding = from->binding, .display = from->display});
    if (!to || make_current(to))
        return true;
    if (from)
        make_current(from);
    return false;
}

void gl_window_destroy(const struct gl_context *context)
{
    if (context->binding == GL_BINDING_EGL)
        egl.DestroyContext(context->display, context->handle);
    else
        glX.DestroyContext(context->display, context->handle);
}

void gl_window_watch(const struct gl_context *context, int (*closed)(void *display, void *unused))
{
    if (context->binding == GL_BINDING_GLX)
        X.ESetCloseDisplay(context->display, *X.AddExtension(context->display), closed);
}
