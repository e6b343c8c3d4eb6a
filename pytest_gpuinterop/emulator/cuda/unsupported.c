/* pycuda links these directly, and cannot be imported unless they all exist. */
#include <dlfcn.h>

#include "stand_in.h"

#define NO(name) API cu##name(void) { return NOT_SUPPORTED; }

NO(CtxAttach) NO(CtxDisablePeerAccess) NO(CtxEnablePeerAccess) NO(CtxGetApiVersion)
NO(CtxGetCacheConfig) NO(CtxGetLimit) NO(CtxGetSharedMemConfig) NO(CtxSetCacheConfig)
NO(CtxSetLimit) NO(CtxSetSharedMemConfig) NO(DeviceCanAccessPeer) NO(DeviceGetByPCIBusId)
NO(DeviceGetPCIBusId) NO(DeviceTotalMem_v2) NO(FuncGetAttribute) NO(FuncSetAttribute)
NO(FuncSetCacheConfig) NO(FuncSetSharedSize) NO(GLMapBufferObject_v2) NO(GLRegisterBufferObject)
NO(GLUnmapBufferObject) NO(GLUnregisterBufferObject) NO(IpcCloseMemHandle) NO(IpcGetEventHandle)
NO(IpcGetMemHandle) NO(IpcOpenEventHandle) NO(IpcOpenMemHandle_v2) NO(Launch) NO(LaunchGrid)
NO(LaunchGridAsync) NO(LinkAddData_v2) NO(LinkAddFile_v2) NO(LinkComplete) NO(LinkCreate_v2)
NO(LinkDestroy) NO(MemAllocManaged) NO(MemGetAddressRange_v2)
NO(MemHostGetDevicePointer_v2) NO(MemHostGetFlags) NO(MemHostRegister_v2) NO(MemHostUnregister)
NO(Memcpy3DPeer) NO(Memcpy3DPeerAsync) NO(MemcpyAtoA_v2) NO(MemcpyAtoD_v2) NO(MemcpyAtoH_v2)
NO(MemcpyDtoA_v2) NO(MemcpyHtoA_v2) NO(MemcpyPeer) NO(MemcpyPeerAsync) NO(MemsetD16Async)
NO(MemsetD16_v2) NO(MemsetD2D16Async) NO(MemsetD2D16_v2) NO(MemsetD2D32Async) NO(MemsetD2D32_v2)
NO(MemsetD2D8Async) NO(MemsetD2D8_v2) NO(ModuleGetGlobal_v2)
NO(ModuleGetSurfRef) NO(ModuleGetTexRef) NO(ModuleLoad) NO(ParamSetSize) NO(ParamSetTexRef)
NO(ParamSetf) NO(ParamSeti) NO(ParamSetv) NO(ProfilerInitialize) NO(ProfilerStart) NO(ProfilerStop)
NO(StreamAttachMemAsync) NO(SurfRefGetArray) NO(SurfRefSetArray) NO(TexRefCreate) NO(TexRefDestroy)
NO(TexRefGetAddressMode) NO(TexRefGetAddress_v2) NO(TexRefGetArray) NO(TexRefGetFilterMode)
NO(TexRefGetFlags) NO(TexRefGetFormat) NO(TexRefSetAddress2D_v3) NO(TexRefSetAddressMode)
NO(TexRefSetAddress_v2) NO(TexRefSetArray) NO(TexRefSetFilterMode) NO(TexRefSetFlags)
NO(TexRefSetFormat)

/* NVRTC asks the driver for its cache this way, and does without. The runtime cannot. */
API cuGetExportTable(void)
{
#ifndef _WIN32
    static bool has_said;
    Dl_info caller;
    if (dladdr(__builtin_return_address(0), &caller) && !strstr(caller.dli_fname, "nvrtc") && !has_said) {
        has_said = true;
        cannot(NOT_SUPPORTED, "the runtime API, and so neither PyTorch nor CuPy. It has the driver API");
    }
#endif
    return NOT_SUPPORTED;
}
