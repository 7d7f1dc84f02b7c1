// Enough of OpenCL C to run a work-group as threads of the host.
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define ITEMS 4
#define kernel
#define __global
#define __local
#define __OPENCL_C_VERSION__ 200
#define CLK_LOCAL_MEM_FENCE 1
#define CLK_GLOBAL_MEM_FENCE 2
#define atomic_add(object, value) __atomic_fetch_add(object, value, __ATOMIC_SEQ_CST)
#define barrier(fences) arrive(__COUNTER__)

typedef unsigned uint;

static pthread_barrier_t group;
static _Thread_local uint own;
static _Thread_local bool is_masked;

// In masked code, all threads must arrive at the same place. Plain code runs each on its own.
static void arrive(int place)
{
    static int places[ITEMS];
    if (!is_masked)
        return;
    places[own] = place;
    pthread_barrier_wait(&group);
    if (places[(own + 1) % ITEMS] != place) {
        fputs("the group has diverged\n", stderr);
        exit(1);
    }
    pthread_barrier_wait(&group);
}

static void work_item(void);

static void *thread(void *id)
{
    own = (size_t)id;
    work_item();
    return 0;
}

int main(void)
{
    pthread_t threads[ITEMS];
    pthread_barrier_init(&group, 0, ITEMS);
    for (size_t id = 0; id < ITEMS; id++)
        pthread_create(&threads[id], 0, thread, (void *)id);
    for (size_t id = 0; id < ITEMS; id++)
        pthread_join(threads[id], 0);
}
