// Correct ways to overlap commands, one to a function. None may get a report.
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>

#include "common.h"

static void expect_all(const float *floats, int chunks, float value, int line)
{
    for (int i = 0; i < chunks * N; i++)
        check(floats[i] == value, line);
}

#define EXPECT_HOST(floats, chunks, value) expect_all(floats, chunks, value, __LINE__)
#define EXPECT_BUFFER(queue, data, chunks, value) \
    do { \
        float floats[chunks * N]; \
        OK(clEnqueueReadBuffer(queue, data, true, 0, sizeof floats, floats, NO_EVENTS)); \
        EXPECT_HOST(floats, chunks, value); \
    } while (0)

// One queue moves the data of a round while another computes the one before it.
static void double_buffering(void)
{
    handle data[2], twice[2], downloaded[2];
    float *in[2], *out[2];
    for (int slot = 0; slot < 2; slot++) {
        twice[slot] = doubling(data[slot] = buffer(0, 1));
        in[slot] = ones(1), out[slot] = ones(1);
    }
    for (int round = 0; round < 100; round++) {
        int slot = round % 2;
        if (round >= 2) {
            OK(clWaitForEvents(1, &downloaded[slot]) | clReleaseEvent(downloaded[slot]));
            EXPECT_HOST(out[slot], 1, 2 * (round - 2));
        }
        handle uploaded, computed;
        WRITE(other, data[slot], false, fill(in[slot], 1, round), GIVING(uploaded));
        OK(clFlush(other));
        LAUNCH(queue, twice[slot], 1, &uploaded, &computed);
        OK(clFlush(queue));
        READ(other, data[slot], false, out[slot], 1, &computed, &downloaded[slot]);
        OK(clReleaseEvent(uploaded) | clReleaseEvent(computed));
    }
}

// The host never waits, and two queues take turns at two buffers.
static void ping_pong(void)
{
    handle a = buffer(0, 1), b = buffer(0, 1), one = buffer(CL_MEM_READ_ONLY, 1), end;
    handle steps[] = {add(b, a, one), add(a, b, one)}, queues[] = {queue, other};
    OK(clEnqueueMarkerWithWaitList(other, GIVING(end)) | clFlush(other));
    for (int round = 0; round < 100; round++) {
        handle before = end;
        LAUNCH(queues[round % 2], steps[round % 2], 1, &before, &end);
        OK(clFlush(queues[round % 2]) | clReleaseEvent(before));
    }
    EXPECT_BUFFER(other, a, 1, 101);
}

static void marker_joins_two_queues(void)
{
    handle data = buffer(0, 1), marker;
    LAUNCH(queue, doubling(data), NO_EVENTS);
    OK(clEnqueueMarkerWithWaitList(queue, GIVING(marker)) | clFlush(queue));
    OK(clEnqueueBarrierWithWaitList(other, AFTER(marker)));
    LAUNCH(other, doubling(data), NO_EVENTS);
    EXPECT_BUFFER(other, data, 1, 4);
}

// The order of the commands is the reverse of that of the calls.
static void user_event_holds_an_upload(void)
{
    handle data = buffer(0, 1), gate = clCreateUserEvent(context, NULL);
    float *in = ones(1);
    WRITE(other, data, false, in, AFTER(gate));
    LAUNCH(queue, doubling(data), NO_EVENTS);
    EXPECT_BUFFER(queue, data, 1, 2);
    fill(in, 1, 7);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EXPECT_BUFFER(other, data, 1, 7);
}

static void post(handle event, int status, void *semaphore)
{
    sem_post(semaphore);
}

static void discard(handle event, int status, void *floats)
{
    free(fill(floats, 1, -1));
}

static void callbacks_free_a_source_and_wake_the_host(void)
{
    handle data = buffer(0, 1), uploaded, computed;
    float *in = fill(malloc(CHUNK), 1, 3);
    static sem_t done;
    sem_init(&done, 0, 0);
    WRITE(queue, data, false, in, GIVING(uploaded));
    OK(clSetEventCallback(uploaded, CL_COMPLETE, discard, in) | clReleaseEvent(uploaded));
    LAUNCH(queue, doubling(data), GIVING(computed));
    OK(clSetEventCallback(computed, CL_COMPLETE, post, &done) | clFlush(queue));
    sem_wait(&done);
    EXPECT_BUFFER(other, data, 1, 6);
}

static void polling(void)
{
    handle data = buffer(0, 1), end;
    float *in = ones(1);
    WRITE(queue, data, false, in, NO_EVENTS);
    LAUNCH(queue, doubling(data), GIVING(end));
    OK(clFlush(queue));
    for (int status = 1; status != CL_COMPLETE; sched_yield())
        OK(clGetEventInfo(end, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    fill(in, 1, 0);
    EXPECT_BUFFER(other, data, 1, 2);
}

static void *work(void *total)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    handle own = clCreateCommandQueue(context, device, 0, NULL);
    float in[N];
    for (int round = 0; round < 25; round++) {
        handle term = clCreateBuffer(context, 0, CHUNK, NULL, NULL), end;
        WRITE(own, term, false, fill(in, 1, round), GIVING(end));
        handle sum = add(total, total, term);
        pthread_mutex_lock(&turn);
        LAUNCH(own, sum, NO_EVENTS);
        OK(clFinish(own));
        pthread_mutex_unlock(&turn);
        OK(clReleaseEvent(end) | clReleaseKernel(sum) | clReleaseMemObject(term));
    }
    OK(clReleaseCommandQueue(own));
    return NULL;
}

// They also get each other's handles anew all the time.
static void threads_share_a_buffer_under_a_lock(void)
{
    handle total = buffer(0, 1);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        OK(pthread_create(&threads[i], NULL, work, total));
    for (int i = 0; i < 4; i++)
        OK(pthread_join(threads[i], NULL));
    EXPECT_BUFFER(queue, total, 1, 1 + 4 * 300);
}

// Here and in the next, Rusticl 22.3 loses some of the writes, with or without Clinic.
static void queues_take_parts_of_one_buffer(void)
{
    handle whole = buffer(0, 2), halves[] = {part(whole, 0, 1), part(whole, 1, 1)};
    LAUNCH(queue, doubling(halves[0]), NO_EVENTS);
    LAUNCH(other, doubling(halves[1]), NO_EVENTS);
    finish();
    handle twice = doubling(whole);
    LAUNCH(queue, twice, NO_EVENTS);
    OK(clEnqueueNDRangeKernel(other, twice, 1, &items, &items, &group, NO_EVENTS));
}

// Their rows interleave, on the device and in the host's memory, which is filled in between.
static void queues_take_tiles_of_one_grid(void)
{
    handle grid = buffer(0, 1), queues[] = {queue, other};
    float *from = ones(1);
    for (int side = 0; side < 2; side++) {
        size_t origin[] = {32 * side, 0, 0}, tile[] = {32, 16, 1};
        for (int i = 0; i < N / 2; i++)
            from[i / 8 * 16 + 8 * side + i % 8] = 5;
        OK(clEnqueueWriteBufferRect(queues[side], grid, false, origin, origin, tile, 64, 0, 64, 0, from, NO_EVENTS));
    }
}

static void pinned_memory_stays_mapped(void)
{
    handle pinned = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, CHUNK, NULL, NULL);
    handle data = buffer(0, 1), twice = doubling(data);
    float *staging = MAP(queue, pinned, true, CL_MAP_READ | CL_MAP_WRITE, NO_EVENTS);
    for (int round = 0; round < 5; round++) {
        WRITE(other, data, false, fill(staging, 1, round), NO_EVENTS);
        LAUNCH(other, twice, NO_EVENTS);
        READ(other, data, false, staging, NO_EVENTS);
        OK(clFinish(other));
        EXPECT_HOST(staging, 1, 2 * round);
    }
    UNMAP(queue, pinned, staging);
}

static void host_pointers_are_mapped_or_written(void)
{
    float *array = ones(1);
    handle in = clCreateBuffer(context, CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY, CHUNK, array, NULL);
    handle out = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, CHUNK, ones(1), NULL), sum = add(out, in, in), end;
    for (int round = 0; round < 6; round++) {
        if (round % 2)
            WRITE(queue, in, true, fill(array, 1, round), NO_EVENTS);
        else
            UNMAP(queue, in, fill(MAP(queue, in, true, CL_MAP_WRITE, NO_EVENTS), 1, round));
        LAUNCH(queue, sum, NO_EVENTS);
        LAUNCH(queue, doubling(out), NO_EVENTS);
        float *results = MAP(queue, out, false, CL_MAP_READ, GIVING(end));
        OK(clWaitForEvents(1, &end));
        EXPECT_HOST(results, 1, 4 * round);
        UNMAP(queue, out, results);
    }
}

// The driver keeps what a command needs.
static void objects_are_released_once_enqueued(void)
{
    handle out = buffer(0, 1), whole = buffer(0, 2), in = part(whole, 1, 1), sum = add(out, in, in);
    OK(clReleaseMemObject(whole));
    LAUNCH(queue, sum, NO_EVENTS);
    OK(clReleaseMemObject(in) | clReleaseKernel(sum));
    EXPECT_BUFFER(queue, out, 1, 2);
}

static void transfers_are_timed_in_a_loop(void)
{
    handle data = buffer(0, 1);
    float *floats = ones(1);
    for (int round = 0; round < 20; round++)
        WRITE(queue, data, false, floats, NO_EVENTS);
    for (int round = 0; round < 20; round++)
        READ(queue, data, false, floats, NO_EVENTS);
}

static void graph_in_an_out_of_order_queue(void)
{
    handle in = buffer(0, 1), left = buffer(0, 1), right = buffer(0, 1), uploaded, branches[2], joined;
    WRITE(unordered, in, false, fill(ones(1), 1, 3), GIVING(uploaded));
    LAUNCH(unordered, add(left, in, in), 1, &uploaded, &branches[0]);
    OK(clEnqueueCopyBuffer(unordered, in, right, 0, 0, CHUNK, 1, &uploaded, &branches[1]));
    LAUNCH(unordered, add(in, left, right), 2, branches, NULL);
    OK(clEnqueueBarrierWithWaitList(unordered, NO_EVENTS));
    LAUNCH(unordered, doubling(in), NO_EVENTS);
    OK(clEnqueueMarkerWithWaitList(unordered, GIVING(joined)) | clWaitForEvents(1, &joined));
    EXPECT_BUFFER(queue, in, 1, 18);
}

static void shared_memory_is_mapped(void)
{
    float *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, CHUNK, 0);
    handle twice = doubling(buffer(0, 1));
    OK(clSetKernelArgSVMPointer(twice, 0, shared));
    for (int round = 0; round < 4; round++) {
        OK(clEnqueueSVMMap(queue, true, CL_MAP_READ | CL_MAP_WRITE, shared, CHUNK, NO_EVENTS));
        EXPECT(round == 0 || shared[9] == 4 * (round - 1));
        OK(clEnqueueSVMUnmap(queue, fill(shared, 1, round), NO_EVENTS));
        LAUNCH(queue, twice, NO_EVENTS);
        LAUNCH(queue, twice, NO_EVENTS);
    }
    OK(clFinish(queue));
    clSVMFree(context, shared);
}

#define RUN(idiom) (idiom(), finish())

int main(void)
{
    start();
    if (has_svm)
        RUN(shared_memory_is_mapped);
    RUN(double_buffering);
    RUN(ping_pong);
    RUN(marker_joins_two_queues);
    RUN(user_event_holds_an_upload);
    RUN(callbacks_free_a_source_and_wake_the_host);
    RUN(polling);
    RUN(threads_share_a_buffer_under_a_lock);
    RUN(queues_take_parts_of_one_buffer);
    RUN(queues_take_tiles_of_one_grid);
    RUN(pinned_memory_stays_mapped);
    RUN(host_pointers_are_mapped_or_written);
    RUN(objects_are_released_once_enqueued);
    RUN(transfers_are_timed_in_a_loop);
    if (unordered)
        RUN(graph_in_an_out_of_order_queue);
    return 0;
}
