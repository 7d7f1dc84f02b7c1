// A driver with one platform, called NAME, and no device. With UNRESOLVED it cannot be loaded.
#include <stdio.h>
#include <string.h>

enum { PLATFORM_VERSION = 0x901, PLATFORM_NAME = 0x902, DEVICE_NOT_FOUND = -1 };

#ifdef UNRESOLVED
extern int from_a_newer_library;
int *needed = &from_a_newer_library;
#endif

static int platform_info(void *platform, unsigned name, size_t room, char *value, size_t *size) {
    (void)platform;
    const char *text = name == PLATFORM_NAME      ? NAME
                       : name == PLATFORM_VERSION ? "OpenCL 1.2 "
                                                  : "cl_khr_icd";
    if (size) *size = strlen(text) + 1;
    if (value) snprintf(value, room, "%s", text);
    return 0;
}

static int devices(void) { return DEVICE_NOT_FOUND; }

static void *table[150] = {[1] = platform_info, [2] = devices};
static void **the_platform = table;

static int platforms(unsigned room, void **list, unsigned *count) {
    if (room) *list = &the_platform;
    if (count) *count = 1;
    return 0;
}

void *clGetExtensionFunctionAddress(const char *name) {
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return platforms;
    return strcmp(name, "clGetPlatformInfo") ? NULL : platform_info;
}
