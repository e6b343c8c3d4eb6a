/* An application that shares a buffer for two frames. Its argument names a step to leave out. */
#define CL_TARGET_OPENCL_VERSION 120
#define GL_GLEXT_PROTOTYPES
#include <CL/cl_gl.h>
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <stdio.h>
#include <string.h>

#define STEP(name) if (strcmp(argv[1], name))

int main(int argc, char **argv)
{
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    eglInitialize(display, NULL, NULL);
    eglBindAPI(EGL_OPENGL_API);
    EGLContext gl = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, NULL);
    eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, gl);

    cl_platform_id platform;
    cl_device_id device;
    char extensions[4096];
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof extensions, extensions, NULL);
    cl_context_properties properties[] = {CL_GL_CONTEXT_KHR, (cl_context_properties)gl,
                                          CL_EGL_DISPLAY_KHR, (cl_context_properties)display, 0};
    cl_context context = clCreateContext(properties, 1, &device, NULL, NULL, NULL);
    if (!context)
        return 3;
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);

    GLuint buffer;
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferData(GL_ARRAY_BUFFER, sizeof(int), NULL, GL_DYNAMIC_DRAW);
    cl_mem memory = clCreateFromGLBuffer(context, CL_MEM_READ_WRITE, buffer, NULL);

    int number = 0, implicit = strstr(extensions, "cl_khr_gl_event") != NULL;
    for (int frame = 1; frame <= 2; frame++) {
        glBufferSubData(GL_ARRAY_BUFFER, 0, sizeof number, &number);
        if (!implicit)
            STEP("finish") glFinish();
        STEP("acquire") clEnqueueAcquireGLObjects(queue, 1, &memory, 0, NULL, NULL);
        clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, sizeof frame, &frame, 0, NULL, NULL);
        if (!strcmp(argv[1], "the-rest"))
            return 0;
        STEP("release") clEnqueueReleaseGLObjects(queue, 1, &memory, 0, NULL, NULL);
        if (!implicit)
            STEP("wait") clFinish(queue);
        glGetBufferSubData(GL_ARRAY_BUFFER, 0, sizeof number, &number);
    }
    printf("frame %d, %s\n", number, implicit ? "implicit" : "explicit");
    return 0;
}
