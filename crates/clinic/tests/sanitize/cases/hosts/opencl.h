// The part of OpenCL that these programs use, so that they need no headers from Khronos.
#include <stddef.h>

typedef void *handle;
typedef unsigned long long flags;
typedef const size_t *sizes;

enum {
    CL_COMPLETE = 0,
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE = 1,
    CL_QUEUE_PROFILING_ENABLE = 2,
    CL_MAP_READ = 1,
    CL_MAP_WRITE = 2,
    CL_MEM_READ_WRITE = 1,
    CL_MEM_WRITE_ONLY = 2,
    CL_MEM_READ_ONLY = 4,
    CL_MEM_USE_HOST_PTR = 8,
    CL_MEM_ALLOC_HOST_PTR = 16,
    CL_MEM_COPY_HOST_PTR = 32,
    CL_DEVICE_QUEUE_PROPERTIES = 0x102A,
    CL_DEVICE_SVM_CAPABILITIES = 0x1053,
    CL_RGBA = 0x10B5,
    CL_FLOAT = 0x10DE,
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3,
    CL_BUFFER_CREATE_TYPE_REGION = 0x1220,
};

int clGetPlatformIDs(unsigned, handle *, unsigned *);
int clGetDeviceIDs(handle, flags, unsigned, handle *, unsigned *);
int clGetDeviceInfo(handle, unsigned, size_t, void *, size_t *);
int clGetEventInfo(handle, unsigned, size_t, void *, size_t *);

handle clCreateContext(void *, unsigned, handle *, void *, void *, int *);
handle clCreateCommandQueue(handle, handle, flags, int *);
handle clCreateBuffer(handle, flags, size_t, void *, int *);
handle clCreateSubBuffer(handle, flags, unsigned, sizes, int *);
handle clCreateImage2D(handle, flags, unsigned *, size_t, size_t, size_t, void *, int *);
handle clCreateProgramWithSource(handle, unsigned, const char **, sizes, int *);
handle clCreateKernel(handle, const char *, int *);
handle clCreateUserEvent(handle, int *);
void *clSVMAlloc(handle, flags, size_t, unsigned);
void clSVMFree(handle, void *);
int clRetainEvent(handle), clReleaseEvent(handle), clReleaseMemObject(handle);
int clReleaseKernel(handle), clReleaseCommandQueue(handle);

int clBuildProgram(handle, unsigned, handle *, const char *, void *, void *);
int clSetKernelArg(handle, unsigned, size_t, const void *);
int clSetKernelArgSVMPointer(handle, unsigned, const void *);
int clSetUserEventStatus(handle, int);
int clSetEventCallback(handle, int, void (*)(handle, int, void *), void *);
int clFlush(handle), clFinish(handle), clWaitForEvents(unsigned, handle *);

#define EVENTS unsigned, handle *, handle *
int clEnqueueNDRangeKernel(handle, handle, unsigned, sizes, sizes, sizes, EVENTS);
int clEnqueueReadBuffer(handle, handle, unsigned, size_t, size_t, void *, EVENTS);
int clEnqueueWriteBuffer(handle, handle, unsigned, size_t, size_t, const void *, EVENTS);
int clEnqueueWriteBufferRect(handle, handle, unsigned, sizes, sizes, sizes, size_t, size_t, size_t,
                             size_t, const void *, EVENTS);
int clEnqueueCopyBuffer(handle, handle, handle, size_t, size_t, size_t, EVENTS);
void *clEnqueueMapBuffer(handle, handle, unsigned, flags, size_t, size_t, EVENTS, int *);
int clEnqueueUnmapMemObject(handle, handle, void *, EVENTS);
int clEnqueueSVMMap(handle, unsigned, flags, void *, size_t, EVENTS);
int clEnqueueSVMUnmap(handle, void *, EVENTS);
int clEnqueueMarkerWithWaitList(handle, EVENTS), clEnqueueBarrierWithWaitList(handle, EVENTS);
