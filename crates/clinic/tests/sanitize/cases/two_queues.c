// One queue fills a buffer and another reads it. With an argument, the program waits in between.
// It declares what it calls, so that it needs no header.
#include <stddef.h>

typedef void *handle;
int clGetPlatformIDs(unsigned, handle *, unsigned *);
int clGetDeviceIDs(handle, unsigned long, unsigned, handle *, unsigned *);
handle clCreateContext(void *, unsigned, handle *, void *, void *, int *);
handle clCreateCommandQueue(handle, handle, unsigned long, int *);
handle clCreateBuffer(handle, unsigned long, size_t, void *, int *);
int clEnqueueFillBuffer(handle, handle, void *, size_t, size_t, size_t, unsigned, handle *, handle *);
int clEnqueueReadBuffer(handle, handle, unsigned, size_t, size_t, void *, unsigned, handle *, handle *);
int clFinish(handle);

int main(int count, char **arguments)
{
    handle platform, device;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, 0xFFFFFFFF, 1, &device, NULL))
        return 4;
    handle context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    handle first = clCreateCommandQueue(context, device, 0, NULL);
    handle second = clCreateCommandQueue(context, device, 0, NULL);
    handle buffer = clCreateBuffer(context, 0, 64, NULL, NULL);
    int word = 7, status = 0;
    status |= clEnqueueFillBuffer(first, buffer, &word, 4, 0, 64, 0, NULL, NULL); //~ fill
    if (count > 1 && arguments[1])
        status |= clFinish(first);
    status |= clEnqueueReadBuffer(second, buffer, 1, 8, 4, &word, 0, NULL, NULL); //~ read
    return status | clFinish(first) ? 4 : 0;
}
