/* OpenCL contexts that are made from a GL context. */
#include <stdlib.h>

#include "watch.h"

enum { MAX_PROPERTIES = 64, MAX_DEVICES = 64 };

struct request {
    cl_context_properties given[MAX_PROPERTIES + 1]; /* Both lists end with 0. */
    cl_context_properties for_driver[MAX_PROPERTIES + 1];
    size_t given_size;
    cl_platform_id platform;
    struct gl_context gl;
};

struct context {
    struct record record;
    struct request request;
    struct gl_group *group;
    bool has_depth_images;
};

static struct registry contexts;

static cl_int parse(const cl_context_properties *properties, struct request *request)
{
    *request = (struct request){0};
    size_t count = 0, kept = 0, displays = 0;
    bool other_binding = false, user_sync = false;
    for (; properties && properties[count]; count += 2) {
        cl_context_properties name = properties[count], value = properties[count + 1];
        if (count == MAX_PROPERTIES)
            return CL_INVALID_PROPERTY;
        for (size_t earlier = 0; earlier < count; earlier += 2)
            if (properties[earlier] == name)
                return CL_INVALID_PROPERTY;
        if (name == CL_GL_CONTEXT_KHR) {
            request->gl.handle = (void *)value;
        } else if (name == CL_EGL_DISPLAY_KHR || name == CL_GLX_DISPLAY_KHR) {
            if (!value)
                continue;
            displays++;
            request->gl.display = (void *)value;
            request->gl.binding = name == CL_EGL_DISPLAY_KHR ? GL_BINDING_EGL : GL_BINDING_GLX;
        } else if (name == CL_WGL_HDC_KHR || name == CL_CGL_SHAREGROUP_KHR) {
            other_binding |= value != 0;
        } else {
            user_sync |= name == CL_CONTEXT_INTEROP_USER_SYNC;
            if (name == CL_CONTEXT_PLATFORM)
                request->platform = (cl_platform_id)value;
            request->for_driver[kept++] = name;
            request->for_driver[kept++] = value;
        }
    }
    if (properties)
        memcpy(request->given, properties, request->given_size = (count + 1) * sizeof *properties);
    if (other_binding || displays > 1)
        return CL_INVALID_OPERATION;
    if (!request->gl.handle)
        return CL_SUCCESS;
    if (user_sync)
        return CL_INVALID_PROPERTY;
    if (!gl_window_is_context(&request->gl))
        return CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR;
    const char *binding = request->gl.binding == GL_BINDING_EGL ? "egl" : "glx";
    return fault_interrupt(fault_at(ROUTE, "context", "binding=%s", binding));
}

static void forget(cl_context handle, void *unused)
{
    struct context *context = registry_release(&contexts, handle);
    if (context) {
        order_remove_group(context->group);
        gl_group_release(context->group);
    }
    free(context);
}

static bool tells_of_destruction(cl_device_id device)
{
    cl_version version;
    return !next.clGetDeviceInfo(device, CL_DEVICE_NUMERIC_VERSION, sizeof version, &version,
                                 NULL) &&
           CL_VERSION_MAJOR(version) >= 3;
}

static cl_context adopt(cl_context handle, const struct request *request, cl_int *error)
{
    /* Before OpenCL 3.0, a context's end shows only when its handle comes back. */
    forget(handle, NULL);
    if (!handle || !request->gl.handle)
        return handle;
    struct context *context = malloc(sizeof *context);
    if (!context || !(context->group = gl_group_open(&request->gl))) {
        free(context);
        next.clReleaseContext(handle);
        return fail(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, error);
    }
    cl_device_id devices[MAX_DEVICES] = {0};
    next.clGetContextInfo(handle, CL_CONTEXT_DEVICES, sizeof devices, devices, NULL);
    context->request = *request;
    context->has_depth_images = has_depth_images(devices[0]);
    watch_gl(context->group);
    fault_interrupt(fault_at(ROUTE, "create-context", " "));
    registry_add(&contexts, &context->record, handle);
    if (tells_of_destruction(devices[0]))
        next.clSetContextDestructorCallback(handle, forget, NULL);
    return handle;
}

static const cl_context_properties *for_driver(const struct request *request)
{
    bool needs_list = request->for_driver[0] || request->given_size == sizeof *request->given;
    return needs_list ? request->for_driver : NULL;
}

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices, notify_function notify, void *data,
                                 cl_int *error)
{
    struct request request;
    cl_int code = parse(properties, &request);
    if (code)
        return fail(code, error);
    return adopt(next.clCreateContext(for_driver(&request), count, devices, notify, data, error),
                 &request, error);
}

static cl_context create_context_from_type(const cl_context_properties *properties,
                                           cl_device_type type, notify_function notify, void *data,
                                           cl_int *error)
{
    struct request request;
    cl_int code = parse(properties, &request);
    if (code)
        return fail(code, error);
    return adopt(next.clCreateContextFromType(for_driver(&request), type, notify, data, error),
                 &request, error);
}

static cl_int get_context_info(cl_context handle, cl_context_info name, size_t capacity, void *out,
                               size_t *size)
{
    struct context *context =
        name == CL_CONTEXT_PROPERTIES ? registry_find(&contexts, handle) : NULL;
    if (context)
        return answer(context->request.given, context->request.given_size, capacity, out, size);
    return next.clGetContextInfo(handle, name, capacity, out, size);
}

/* Every device can share, since sharing is a copy. The first counts as the one behind GL. */
static cl_int get_gl_context_info(const cl_context_properties *properties, cl_gl_context_info name,
                                  size_t capacity, void *out, size_t *size)
{
    struct request request;
    cl_int code = parse(properties, &request);
    if (code)
        return code == CL_INVALID_PROPERTY ? CL_INVALID_VALUE : code;
    if (!request.gl.handle)
        return CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR;
    if (name != CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR && name != CL_DEVICES_FOR_GL_CONTEXT_KHR)
        return CL_INVALID_VALUE;
    if (!request.platform)
        next.clGetPlatformIDs(1, &request.platform, NULL);
    cl_device_id devices[MAX_DEVICES];
    cl_uint count = 0;
    code = next.clGetDeviceIDs(request.platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count);
    if (code && code != CL_DEVICE_NOT_FOUND)
        return code;
    count = MIN(count, name == CL_DEVICES_FOR_GL_CONTEXT_KHR ? MAX_DEVICES : 1);
    return answer(devices, count * sizeof *devices, capacity, out, size);
}

struct gl_group *context_group(cl_context handle)
{
    struct context *context = registry_find(&contexts, handle);
    return context ? context->group : NULL;
}

bool context_has_depth_images(cl_context handle)
{
    struct context *context = registry_find(&contexts, handle);
    return context && context->has_depth_images;
}

void install_contexts(cl_icd_dispatch *table)
{
    table->clCreateContext = create_context;
    table->clCreateContextFromType = create_context_from_type;
    table->clGetContextInfo = get_context_info;
    table->clGetGLContextInfoKHR = get_gl_context_info;
}
