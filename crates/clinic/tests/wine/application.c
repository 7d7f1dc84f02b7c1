/* An OpenCL program for Windows that knows nothing of Clinic. Its argument chooses what it does,
   and after a `+` how it ends. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <locale.h>
#include <process.h>
#include <stdio.h>
#include <string.h>
#include <windows.h>

enum { ITEMS = 256 };

static const char *mode;

static int is(const char *name) { return strcmp(mode, name) == 0; }

static void check(cl_int status) {
    if (status != CL_SUCCESS) {
        printf("OpenCL error %d\n", status);
        exit(1);
    }
}

static cl_uint expected(cl_uint i) {
    return is("amd") ? i * 2654435761u >> 4 & 511 : is("comma") ? i * 5 / 2 : i * 3;
}

static void choose_options(char *options) {
    if (is("comma")) {
        setlocale(LC_ALL, "German");
        sprintf(options, "-D GAIN=%.1ff", 2.5);
    } else if (is("amd") || is("groups")) {
        strcpy(options, is("amd") ? "-D AMD" : "-D GROUPS");
    } else {
        sprintf(options, "-I \"my headers\\new\\\\\" -D SHIFT=%d", is("overrun"));
    }
}

int main(int count, char **arguments) {
    static char text[4096];
    const char *source = text;
    char options[256];
    size_t items = ITEMS, group = 64;
    cl_uint out[ITEMS], right = 0;
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;

    char *ending = strchr(mode = arguments[count - 1], '+');
    if (ending) *ending++ = 0;
    HMODULE ender = ending && strcmp(ending, "library") == 0 ? LoadLibraryA("ender.dll") : NULL;
    if (is("parent")) return _spawnl(_P_WAIT, "application.exe", "application", "amd", NULL);
    if (is("status")) return 70000;
    if (is("plug-in")) return !LoadLibraryA("plug-in.dll");
    fread(text, 1, sizeof text - 1, fopen("kernels.cl", "rb"));
    choose_options(options);

    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(clBuildProgram(program, 1, &device, options, NULL, NULL));
#ifdef PLUG_IN
    return puts("the plug-in has built its program");
#endif
    cl_kernel kernel = clCreateKernel(program, "compute", &status);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof out, NULL, &status);
    check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof out, out, 0, NULL, NULL));
    for (cl_uint i = 0; i < ITEMS; i++) right += out[i] == expected(i);
    printf("%u of %d results are right\n", right, ITEMS);
    fflush(stdout);

    if (is("wait")) Sleep(INFINITE);
    if (is("crash")) *(volatile int *)8 = 0;
    if (is("leak")) {
        for (int i = 0; i < 60; i++) {
            clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof out, NULL, &status);
            check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof out, out, 0, NULL, NULL));
        }
    }
    if (is("pending")) check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL));
    mode = ending ? ending : "return";
    /* As a program with a C runtime of its own ends. */
    if (is("ExitProcess")) ExitProcess(0);
    if (is("TerminateProcess")) TerminateProcess(GetCurrentProcess(), 0);
    if (ender) ((void (*)(cl_command_queue))GetProcAddress(ender, "end"))(queue);
    if (is("address")) ((void (*)(UINT))GetProcAddress(GetModuleHandleA("kernel32.dll"), "ExitProcess"))(0);
    return 0;
}

#ifdef PLUG_IN
BOOL WINAPI DllMain(HINSTANCE library, DWORD event, LPVOID unused) {
    return event != DLL_PROCESS_ATTACH || main(1, (char *[]){"amd"}) >= 0;
}
#endif
