// What the programs share: a context with the kernels of kernels.cl, and short forms of calls.
// Those that a report may cite are macros, so that it has the line of the case.
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "opencl.h"

// A launch has N work-items, and a chunk is their floats. It is aligned for any device's sub-buffers.
enum { N = 256, CHUNK = N * sizeof(float) };

// The last three arguments of a command.
#define NO_EVENTS 0, NULL, NULL
#define GIVING(event) 0, NULL, &(event)
#define AFTER(event) 1, &(event), NULL

#define OK(call) check((call) == 0, __LINE__)
#define EXPECT(condition) check(condition, __LINE__)
#define SET(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof(value), &(value)))
#define LAUNCH(queue, kernel, ...) \
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, __VA_ARGS__))
#define READ(queue, buffer, blocks, to, ...) \
    OK(clEnqueueReadBuffer(queue, buffer, blocks, 0, CHUNK, to, __VA_ARGS__))
#define WRITE(queue, buffer, blocks, from, ...) \
    OK(clEnqueueWriteBuffer(queue, buffer, blocks, 0, CHUNK, from, __VA_ARGS__))
#define MAP(queue, buffer, blocks, flags, ...) \
    clEnqueueMapBuffer(queue, buffer, blocks, flags, 0, CHUNK, __VA_ARGS__, NULL)
#define UNMAP(queue, buffer, pointer) OK(clEnqueueUnmapMemObject(queue, buffer, pointer, NO_EVENTS))

static const size_t items = N, group = 16;
// `unordered` is null if the device has no out-of-order queues.
static handle device, context, program, queue, other, unordered;
static bool has_svm;

static void check(bool holds, int line)
{
    if (!holds) {
        printf("failed at line %d\n", line);
        exit(4);
    }
}

static void start(void)
{
    static char text[4096];
    const char *source = text;
    EXPECT(fread(text, 1, sizeof text - 1, fopen("kernels.cl", "r")) > 0);
    handle platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, 0xFFFFFFFF, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    queue = clCreateCommandQueue(context, device, 0, NULL);
    other = clCreateCommandQueue(context, device, 0, NULL);

    flags properties = 0, capabilities = 0;
    OK(clGetDeviceInfo(device, CL_DEVICE_QUEUE_PROPERTIES, sizeof properties, &properties, NULL));
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        unordered = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof capabilities, &capabilities, NULL);
    has_svm = capabilities != 0;
    printf("%s %s\n", unordered ? "out-of-order" : "", has_svm ? "svm" : "");
}

static float *fill(float *floats, int chunks, float value)
{
    for (int i = 0; i < chunks * N; i++)
        floats[i] = value;
    return floats;
}

// Memory of the host's that is full of ones, and is never freed.
static float *ones(int chunks)
{
    return fill(aligned_alloc(CHUNK, chunks * CHUNK), chunks, 1);
}

// It begins full of ones.
static handle buffer(flags access, int chunks)
{
    return clCreateBuffer(context, access | CL_MEM_COPY_HOST_PTR, chunks * CHUNK, ones(chunks), NULL);
}

static handle part(handle whole, int first, int chunks)
{
    size_t region[] = {first * CHUNK, chunks * CHUNK};
    return clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, region, NULL);
}

static handle kernel(const char *name, handle first, handle second)
{
    handle made = clCreateKernel(program, name, NULL);
    SET(made, 0, first);
    if (second)
        SET(made, 1, second);
    return made;
}

static handle add(handle out, handle a, handle b)
{
    handle made = kernel("add", out, a);
    SET(made, 2, b);
    SET(made, 3, (int){N});
    return made;
}

static handle doubling(handle data)
{
    handle made = kernel("scale", data, NULL);
    SET(made, 1, (float){2});
    return made;
}

static void finish(void)
{
    handle all[] = {queue, other, unordered};
    for (int i = 0; i < 3 && all[i]; i++)
        OK(clFlush(all[i]));
    for (int i = 0; i < 3 && all[i]; i++)
        OK(clFinish(all[i]));
}
