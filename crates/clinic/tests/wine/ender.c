/* A plug-in that ends its process as one with a C runtime of its own does. It is loaded before the driver,
   so the driver has shut down when it tidies up. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <windows.h>

static cl_command_queue kept;

__declspec(dllexport) void end(cl_command_queue queue) {
    kept = queue;
    ExitProcess(0);
}

BOOL WINAPI DllMain(HINSTANCE library, DWORD event, LPVOID unused) {
    if (event == DLL_PROCESS_DETACH) clFinish(kept);
    return TRUE;
}
