// The host program around an example's `app.c`, which holds only the lines that matter.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int status;
static size_t n = 256;
static float data[256];
static cl_mem buffer;

static void check(cl_int result) {
    if (result != CL_SUCCESS) {
        printf("OpenCL error %d\n", result);
        exit(1);
    }
}

// Builds a file that has one kernel, and returns that kernel.
static cl_kernel build(const char *file, const char *options) {
    static char text[4096];
    const char *source = text;
    size_t length = fread(text, 1, sizeof text, fopen(file, "r"));
    cl_program program = clCreateProgramWithSource(context, 1, &source, &length, NULL);
    cl_kernel kernel;
    check(clBuildProgram(program, 1, &device, options, NULL, NULL));
    check(clCreateKernelsInProgram(program, 1, &kernel, NULL));
    return kernel;
}

static void choose_device(void) {
    cl_platform_id platforms[16];
    cl_uint platform_count, device_count = 0;
    check(clGetPlatformIDs(16, platforms, &platform_count));
    for (cl_uint i = 0; i < platform_count && device_count == 0; i++) {
        platform = platforms[i];
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &device_count);
    }
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
}

int main(void) {
    choose_device();
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status);
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status);
    buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, &status);
    check(status);
#include "app.c"
}
