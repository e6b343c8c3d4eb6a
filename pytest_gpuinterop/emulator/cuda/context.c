/* Start-up, the device, its contexts, and errors. */
#include <dlfcn.h>
#include <stdio.h>

#include "exported.h"
#include "stand_in.h"

enum { PRIMARY = 0xC0DA00, MAX_CONTEXTS = 1 << 20, STACK_DEPTH = 64 };

static bool initialised;
static int users[MAX_CONTEXTS], made; /* By handle, from the primary context's on. */
static _Atomic result sticky;
static __thread handle stack[STACK_DEPTH + 1]; /* The first stays 0. */
static __thread int depth;

handle current_context(void) { return stack[depth]; }

static bool is_context(handle context) { return context - PRIMARY <= (handle)made; }

result started(void) { return initialised ? SUCCESS : NOT_INITIALIZED; }

result ready(void)
{
    TRY(started());
    REQUIRE(depth && users[stack[depth] - PRIMARY], INVALID_CONTEXT);
    return sticky;
}

void poison(result error)
{
    if (!sticky)
        sticky = error;
}

result interrupt(const struct fault *fault)
{
    result error = fault_interrupt(fault);
    if (error == ILLEGAL_ADDRESS || error == LAUNCH_TIMEOUT || (error >= 714 && error <= LAUNCH_FAILED))
        poison(error);
    return error;
}

static result check_device(int device)
{
    TRY(started());
    return device ? INVALID_DEVICE : SUCCESS;
}

/* cuda.core wants every function to exist, although it calls few. */
static result not_supported(void) { return NOT_SUPPORTED; }

API cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *status)
{
    static void *self;
    char versioned[128];
    if (!self)
        self = dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD);
    snprintf(versioned, sizeof versioned, "%s_v%d", name, strcmp(name, "cuCtxCreate") ? 2 : 4);
    *function = dlsym(self, versioned) ?: dlsym(self, name) ?: (void *)not_supported;
    if (status)
        *status = 0;
    return SUCCESS;
}

API cuGetErrorName(result error, const char **name)
{
    switch (error) {
    case SUCCESS: *name = "CUDA_SUCCESS"; return SUCCESS;
#define X(error, code) case error: *name = "CUDA_ERROR_" #error; return SUCCESS;
    ERRORS(X)
#undef X
    }
    *name = "an error that the stand-in cannot name"; /* pycuda does not survive NULL. */
    return INVALID_VALUE;
}

API cuGetErrorString(result error, const char **text) { return cuGetErrorName(error, text); }

API cuInit(unsigned flags)
{
    REQUIRE(!flags, INVALID_VALUE);
    TRY(interrupt(fault_at(ROUTE, "init", " ")));
    initialised = true;
    return SUCCESS;
}

API cuDriverGetVersion(int *version)
{
    *version = 13000;
    return SUCCESS;
}

API cuDeviceGetCount(int *count)
{
    *count = 1;
    return started();
}

API cuDeviceGet(int *device, int ordinal)
{
    *device = 0;
    return check_device(ordinal);
}

API cuDeviceGetName(char *name, int length, int device)
{
    snprintf(name, length, "Stand-in CUDA device");
    return check_device(device);
}

API cuDeviceGetUuid_v2(char uuid[16], int device)
{
    memcpy(uuid, EMULATED_UUID, 16);
    return check_device(device);
}

API cuDeviceGetAttribute(int *value, int attribute, int device)
{
    TRY(check_device(device));
    switch (attribute) {
    case 1: *value = 1024; break;                /* Threads in a block. */
    case 8: *value = 48 << 10; break;            /* Shared memory of a block. */
    case 10: *value = 32; break;                 /* Threads in a warp. */
    case 12: *value = 1 << 16; break;            /* Registers of a block. */
    case 16: *value = 1; break;                  /* Multiprocessors. */
    case 75: *value = ARCHITECTURE / 10; break;
    case 76: *value = ARCHITECTURE % 10; break;
    case 102: case 103: *value = 1; break;       /* Virtual memory, and its descriptors. */
    case 114: *value = 1; break;                 /* Timeline semaphores. */
    case 115: *value = 0; break;                 /* Memory pools. */
    default: return NOT_SUPPORTED;
    }
    return SUCCESS;
}

API cuDeviceComputeCapability(int *major, int *minor, int device)
{
    TRY(cuDeviceGetAttribute(major, 75, device));
    return cuDeviceGetAttribute(minor, 76, device);
}

API cuDevicePrimaryCtxRetain(handle *context, int device)
{
    TRY(check_device(device));
    users[0]++;
    *context = PRIMARY;
    return SUCCESS;
}

API cuDevicePrimaryCtxRelease_v2(int device)
{
    TRY(check_device(device));
    REQUIRE(users[0], INVALID_CONTEXT);
    work_wait();
    users[0]--;
    for (struct entry *entry = entries; entry && !users[0]; entry = entry->next)
        if (entry->context == PRIMARY)
            entry->context = 0; /* The last release resets it, and its handles are lost. */
    return SUCCESS;
}

API cuCtxPushCurrent_v2(handle context)
{
    TRY(started());
    REQUIRE(is_context(context) && depth < STACK_DEPTH, INVALID_CONTEXT);
    stack[++depth] = context;
    return SUCCESS;
}

API cuCtxCreate_v4(handle *context, const void *parameters, unsigned flags, int device)
{
    TRY(check_device(device));
    REQUIRE(made + 1 < MAX_CONTEXTS, OUT_OF_MEMORY);
    users[++made] = 1;
    return cuCtxPushCurrent_v2(*context = PRIMARY + made);
}

API cuCtxDestroy_v2(handle context)
{
    TRY(started());
    REQUIRE(is_context(context) && context != PRIMARY && users[context - PRIMARY], INVALID_CONTEXT);
    TRY(cuCtxPushCurrent_v2(context));
    handles_release_all();
    work_wait();
    depth--;
    users[context - PRIMARY] = 0;
    depth -= context == stack[depth];
    return SUCCESS;
}

API cuGLCtxCreate_v2(handle *context, unsigned flags, int device)
{
    return cuCtxCreate_v4(context, NULL, flags, device);
}

API cuGLInit(void) { return ready(); }

API cuCtxDetach(handle context)
{
    TRY(started());
    REQUIRE(depth && context == stack[depth] && context != PRIMARY, INVALID_CONTEXT);
    users[stack[depth--] - PRIMARY] = 0;
    return SUCCESS;
}

API cuCtxPopCurrent_v2(handle *context)
{
    TRY(started());
    REQUIRE(depth, INVALID_CONTEXT);
    if (context)
        *context = stack[depth];
    depth--;
    return SUCCESS;
}

API cuCtxSetCurrent(handle context)
{
    TRY(started());
    REQUIRE(!context || is_context(context), INVALID_CONTEXT);
    depth = MAX(depth - 1, 0);
    return context ? cuCtxPushCurrent_v2(context) : SUCCESS;
}

API cuCtxGetCurrent(handle *context)
{
    *context = stack[depth];
    return started();
}

API cuCtxGetDevice(int *device)
{
    *device = 0;
    return ready();
}

API cuCtxSynchronize(void)
{
    TRY(idle());
    resources_catch_up();
    return SUCCESS;
}
