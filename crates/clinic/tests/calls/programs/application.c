// An application that plays the scene which its argument names. Like many, it prints only a status.
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FAILED = 4, ITEMS = 256 };

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_mem buffer;
static cl_int status;
static cl_uint values[ITEMS];

static void check(cl_int result) {
    if (result != CL_SUCCESS) {
        printf("OpenCL error %d\n", result);
        exit(FAILED);
    }
}

// As `--device` does: by a number, or by part of a name.
static void choose_device(void) {
    const char *wanted = getenv("CLINIC_TEST_DEVICE") ?: "";
    cl_platform_id platforms[16];
    cl_uint platform_count, seen = 0;
    check(clGetPlatformIDs(16, platforms, &platform_count));
    for (cl_uint i = 0; i < platform_count; i++) {
        cl_device_id devices[16];
        cl_uint count = 0;
        clGetDeviceIDs(platform = platforms[i], CL_DEVICE_TYPE_ALL, 16, devices, &count);
        for (cl_uint j = 0; j < count; j++) {
            char names[3][256];
            clGetPlatformInfo(platform, CL_PLATFORM_NAME, 256, names[0], NULL);
            clGetDeviceInfo(device = devices[j], CL_DEVICE_NAME, 256, names[1], NULL);
            sprintf(names[2], "%u", seen++);
            int is_named = strcasestr(names[0], wanted) || strcasestr(names[1], wanted);
            if (strspn(wanted, "0123456789") ? !strcmp(names[2], wanted) : is_named) return;
        }
    }
    abort();
}

static void start(void) {
    static char text[4096];
    const char *source = text;
    if (!fread(text, 1, sizeof text - 1, fopen("kernels.cl", "r"))) abort();
    choose_device();
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
}

static cl_kernel kernel(const char *name) {
    cl_kernel made = clCreateKernel(program, name, NULL);
    float gain = 2.5f;
    clSetKernelArg(made, 0, sizeof buffer, &buffer);
    if (!strcmp(name, "number")) clSetKernelArg(made, 1, sizeof gain, &gain);
    return made;
}

static cl_int launch(cl_kernel which, size_t group) {
    size_t items = ITEMS;
    return clEnqueueNDRangeKernel(queue, which, 1, NULL, &items, &group, 0, NULL, NULL);
}

static cl_int read_back(void) {
    return clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
}

static void work(void) {
    check(launch(kernel("number"), 32));
    check(read_back());
    if (values[ITEMS - 2] != 635) abort();
}

static void wrong_group(void) { check(launch(kernel("blur"), 64)); }

static void fresh_kernel(void) {
    kernel("blur");
    check(launch(clCreateKernel(program, "blur", NULL), 32));
}

static void absent_type(void) {
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ACCELERATOR, 1, &device, NULL));
}

static void probes(void) {
    cl_device_id other;
    cl_kernel number = kernel("number");
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ACCELERATOR, 1, &other, NULL);
    clGetDeviceInfo(device, 0x7777, sizeof values, values, NULL);
    clCreateBuffer(context, 0, (size_t)1 << 50, NULL, NULL);
    clCreateKernel(program, "faster", NULL);
    if (launch(number, 48) == CL_SUCCESS) abort();
    work();
    // A tuner goes on after a success, and reads its results in between.
    if (launch(number, 1 << 20) == CL_SUCCESS) abort();
    check(read_back());
}

static void probes_then_fails(void) {
    probes();
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 8, sizeof values, values, 0, NULL, NULL));
}

static void probes_then_is_stopped(void) {
    probes();
    work();
    raise(SIGTERM);
}

static void ignores_a_launch(void) {
    launch(kernel("blur"), 64);
    work();
}

static void ignores_an_argument(void) {
    cl_kernel number = clCreateKernel(program, "number", NULL);
    double gain = 2.5;
    clSetKernelArg(number, 0, sizeof buffer, &buffer);
    clSetKernelArg(number, 1, sizeof gain, &gain);
    launch(number, 32);
    check(read_back());
}

static void ignores_launches_for_long(void) {
    cl_kernel blur = kernel("blur");
    for (int frame = 0; frame < 32; frame++, usleep(110000)) launch(blur, 64);
    fputs("still running\n", stderr);
}

static void asserts(void) {
    check(launch(kernel("number"), 32));
    clCreateKernel(program, "numbre", &status);
    if (status != CL_SUCCESS) abort();
}

static void strays(void) {
    work();
    check(launch(kernel("stray"), 32));
    check(clFinish(queue));
    check(read_back());
}

// Some drivers refuse this, and the others crash sooner or later.
static void omits_an_ampersand(void) {
    cl_kernel blur = clCreateKernel(program, "blur", NULL);
    check(clSetKernelArg(blur, 0, sizeof buffer, buffer));
    check(launch(blur, 32));
    check(read_back());
}

// A sub-buffer keeps the buffer alive, so that only the kernel's own fault ends the program.
static void releases_an_argument(void) {
    cl_kernel stray = kernel("stray");
    clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 4}, NULL);
    clReleaseMemObject(buffer);
    check(launch(stray, 32));
    clFinish(queue);
    abort();
}

// PoCL and others hang in the child, so an alarm ends it.
static void forks(void) {
    for (int child = 0; child < 2; child++) {
        if (fork() == 0) {
            alarm(1);
            clFinish(queue);
            _exit(0);
        }
    }
    while (wait(NULL) > 0) {}
}

static void forks_a_helper(void) {
    if (fork() == 0) _exit(clRetainMemObject(buffer));
    wait(NULL);
    work();
}

static void CL_CALLBACK hear(const char *message, const void *data, size_t size, void *own) {
    printf("%s heard: %s\n", (const char *)own, message);
}

static void listens(void) {
    context = clCreateContext(NULL, 1, &device, hear, "the application", NULL);
    clCreateBuffer(context, 0, 0, NULL, &status);
    check(status);
}

int main(int count, char **arguments) {
#define SCENE(name) {#name, name}
    const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        SCENE(work), SCENE(wrong_group), SCENE(fresh_kernel), SCENE(absent_type), SCENE(probes),
        SCENE(probes_then_fails), SCENE(probes_then_is_stopped), SCENE(ignores_a_launch),
        SCENE(ignores_an_argument), SCENE(ignores_launches_for_long), SCENE(asserts), SCENE(strays),
        SCENE(forks), SCENE(forks_a_helper), SCENE(listens), SCENE(omits_an_ampersand),
        SCENE(releases_an_argument),
    };
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++) {
        if (count == 2 && !strcmp(arguments[1], scenes[i].name)) {
            start();
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
