// Ordinary mistakes of a host, one to a function. With an argument, each has its corrected form.
// A mark has the severity, the code and some words of a report that cites its line. A case that needs
// a feature names it in brackets.
#include "common.h"

static bool is_fixed;

#define AFTER_IF_FIXED(event) is_fixed, is_fixed ? &(event) : NULL, NULL

static void flush_for_finish(void)
{
    handle data = buffer(0, 1);
    LAUNCH(queue, doubling(data), NO_EVENTS);
    OK(is_fixed ? clFinish(queue) : clFlush(queue));
    READ(other, data, true, ones(1), NO_EVENTS); //~ error hazard reads a buffer that the kernel `scale` updates
}

static void upload_in_another_queue(void)
{
    handle in = buffer(0, 1), written;
    WRITE(other, in, false, ones(1), GIVING(written));
    LAUNCH(queue, add(buffer(0, 1), in, in), AFTER_IF_FIXED(written)); //~ error hazard that `clEnqueueWriteBuffer` writes
}

static void wait_for_the_wrong_event(void)
{
    handle first = buffer(0, 1), second = buffer(0, 1), ends[2];
    LAUNCH(queue, doubling(first), GIVING(ends[0]));
    LAUNCH(queue, doubling(second), GIVING(ends[1]));
    OK(clWaitForEvents(1, &ends[is_fixed]));
    LAUNCH(other, add(buffer(0, 1), first, second), NO_EVENTS); //~ error hazard `add` reads a buffer that the kernel `scale`
}

static void next_upload_overtakes_the_reader(void)
{
    handle in = buffer(0, 1), sum = add(buffer(0, 1), in, in), read;
    LAUNCH(queue, sum, GIVING(read));
    OK(clFlush(queue));
    WRITE(other, in, true, ones(1), AFTER_IF_FIXED(read)); //~ error hazard writes a buffer that the kernel `add` reads
}

static void sub_buffers_overlap(void)
{
    handle whole = buffer(0, 3);
    LAUNCH(queue, doubling(part(whole, 1, 1)), NO_EVENTS);
    WRITE(other, part(whole, 1 + is_fixed, 1), true, ones(1), NO_EVENTS); //~ error hazard bytes 1024 to 1027
}

static void tiles_overlap(void)
{
    handle grid = buffer(0, 1);
    size_t zero[3] = {0}, tile[] = {32, 16, 1}, right[] = {is_fixed ? 32 : 28, 0, 0};
    float *from = ones(1);
    OK(clEnqueueWriteBufferRect(queue, grid, false, zero, zero, tile, 64, 0, 0, 0, from, NO_EVENTS));
    OK(clEnqueueWriteBufferRect(other, grid, false, right, zero, tile, 64, 0, 0, 0, from, NO_EVENTS)); //~ error hazard bytes 28 to 31
}

static void store_under_a_condition(void)
{
    handle out = buffer(0, 1), end;
    LAUNCH(queue, kernel("positive", out, buffer(0, 1)), GIVING(end));
    OK(clFlush(queue));
    READ(other, out, true, ones(1), AFTER_IF_FIXED(end)); //~ warning hazard `positive` may write
}

static void marker_for_barrier(void)
{
    handle data = buffer(0, 1);
    LAUNCH(unordered, doubling(data), NO_EVENTS);
    OK((is_fixed ? clEnqueueBarrierWithWaitList : clEnqueueMarkerWithWaitList)(unordered, NO_EVENTS));
    READ(unordered, data, true, ones(1), NO_EVENTS); //~ [out-of-order] error hazard queue is out of order
}

static void one_of_two_events_is_listed(void)
{
    handle a = buffer(0, 1), b = buffer(0, 1), ends[2];
    WRITE(unordered, a, false, ones(1), GIVING(ends[0]));
    WRITE(unordered, b, false, ones(1), GIVING(ends[1]));
    LAUNCH(unordered, add(buffer(0, 1), a, b), 1 + is_fixed, ends, NULL); //~ [out-of-order] error hazard reads `b`
}

static void launch_before_the_unmap(void)
{
    handle data = buffer(0, 1);
    float *mapped = fill(MAP(queue, data, true, CL_MAP_WRITE, NO_EVENTS), 1, 3);
    if (!is_fixed)
        LAUNCH(queue, doubling(data), NO_EVENTS); //~ error hazard still mapped for writing
    UNMAP(queue, data, mapped);
    LAUNCH(queue, doubling(data), NO_EVENTS);
}

static void results_are_never_unmapped(void)
{
    handle data = buffer(0, 1), twice = doubling(data);
    for (int round = 0; round < 3; round++) {
        LAUNCH(queue, twice, NO_EVENTS); //~ error hazard still mapped for reading
        float *mapped = MAP(queue, data, true, CL_MAP_READ, NO_EVENTS);
        if (is_fixed)
            UNMAP(queue, data, mapped);
    }
}

static void map_is_not_awaited(void)
{
    handle data = buffer(0, 1);
    float *mapped = MAP(queue, data, is_fixed, CL_MAP_WRITE, NO_EVENTS); //~ [early-unmap] warning hazard has not waited for
    // Rusticl refuses this.
    if (clEnqueueUnmapMemObject(queue, data, mapped, NO_EVENTS) == 0)
        puts("early-unmap");
}

static void one_array_for_two_uploads(void)
{
    float *staging = ones(1);
    WRITE(queue, buffer(0, 1), is_fixed, staging, NO_EVENTS); //~ error hazard changes the source
    WRITE(queue, buffer(0, 1), false, fill(staging, 1, 2), NO_EVENTS);
}

static void source_is_freed(void)
{
    handle data = buffer(0, 1);
    float *staging = fill(malloc(CHUNK), 1, 1);
    WRITE(queue, data, is_fixed, staging, NO_EVENTS); //~ error hazard the source of a non-blocking
    free(staging);
}

static void download_is_uploaded_too_early(void)
{
    float *staging = ones(1);
    READ(queue, buffer(0, 1), is_fixed, staging, NO_EVENTS);
    WRITE(other, buffer(0, 1), true, staging, NO_EVENTS); //~ error hazard reads host memory
}

static void one_array_for_each_rounds_download(void)
{
    handle data = buffer(0, 1), twice = doubling(data);
    float *results = ones(1);
    for (int round = 0; round < 3; round++) {
        LAUNCH(queue, twice, NO_EVENTS);
        READ(queue, data, is_fixed, results, NO_EVENTS); //~ warning hazard overwrites the target
    }
}

static void host_pointer_is_changed_without_a_map(void)
{
    float *array = ones(1);
    handle in = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, CHUNK, array, NULL);
    handle sum = add(buffer(0, 1), in, buffer(0, 1));
    LAUNCH(queue, sum, NO_EVENTS);
    OK(clFinish(queue));
    fill(is_fixed ? MAP(queue, in, true, CL_MAP_WRITE, NO_EVENTS) : array, 1, 2);
    if (is_fixed)
        UNMAP(queue, in, array);
    LAUNCH(queue, sum, NO_EVENTS); //~ error hazard `CL_MEM_USE_HOST_PTR` that the host has changed
}

static void host_pointer_is_freed(void)
{
    float *array = fill(malloc(CHUNK), 1, 1);
    handle in = clCreateBuffer(context, is_fixed ? CL_MEM_COPY_HOST_PTR : CL_MEM_USE_HOST_PTR, CHUNK, array, NULL);
    handle sum = add(buffer(0, 1), in, in);
    free(array);
    LAUNCH(queue, sum, NO_EVENTS); //~ error hazard `CL_MEM_USE_HOST_PTR` that the host has
}

static void shared_memory_is_changed_without_a_map(void)
{
    float *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, CHUNK, 0);
    handle twice = doubling(buffer(0, 1));
    OK(clEnqueueSVMMap(queue, true, CL_MAP_WRITE, shared, CHUNK, NO_EVENTS));
    fill(shared, 1, 1);
    OK(clEnqueueSVMUnmap(queue, shared, NO_EVENTS));
    if (!is_fixed)
        shared[5] = 2;
    OK(clSetKernelArgSVMPointer(twice, 0, shared));
    LAUNCH(queue, twice, NO_EVENTS); //~ [svm] error hazard shared memory that the host has changed
}

static void image_is_filtered_in_place(void)
{
    unsigned format[] = {CL_RGBA, CL_FLOAT};
    handle images[2];
    for (int i = 0; i < 2; i++)
        images[i] = clCreateImage2D(context, CL_MEM_COPY_HOST_PTR, format, N, 1, 0, ones(4), NULL);
    LAUNCH(queue, kernel("mirror", images[0], images[is_fixed]), NO_EVENTS); //~ error hazard as both `from` and `to`
}

static void output_is_read_only(void)
{
    handle out = buffer(is_fixed ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY, 1), in = buffer(CL_MEM_READ_ONLY, 1);
    LAUNCH(queue, add(out, in, in), NO_EVENTS); //~ error access-flags writes `out`
    LAUNCH(queue, kernel("positive", out, in), NO_EVENTS); //~ warning access-flags may write `out`
}

static void accumulator_is_write_only(void)
{
    handle data = buffer(is_fixed ? CL_MEM_READ_WRITE : CL_MEM_WRITE_ONLY, 1);
    LAUNCH(queue, doubling(data), NO_EVENTS); //~ error access-flags reads `data`
}

static void store_to_a_mapping_for_reading(void)
{
    handle data = buffer(0, 1), end;
    float *mapped = MAP(queue, data, true, CL_MAP_READ | (is_fixed ? CL_MAP_WRITE : 0), GIVING(end)); //~ error access-flags `CL_MAP_READ` alone
    OK(clReleaseEvent(end));
    UNMAP(queue, data, fill(mapped, 1, 2));
}

static void argument_is_released_before_the_launch(void)
{
    handle data = buffer(0, 1), twice = doubling(data);
    if (!is_fixed)
        OK(clReleaseMemObject(data));
    clEnqueueNDRangeKernel(queue, twice, 1, NULL, &items, &group, NO_EVENTS); //~ error use-after-release for `data`
}

static void buffer_is_released_twice(void)
{
    handle data = buffer(0, 1);
    OK(clReleaseMemObject(data));
    if (!is_fixed)
        clReleaseMemObject(data); //~ error use-after-release `clReleaseMemObject` is given a memory object
}

static void event_is_released_before_the_wait(void)
{
    handle end;
    LAUNCH(queue, doubling(buffer(0, 1)), GIVING(end));
    if (!is_fixed)
        OK(clReleaseEvent(end));
    clWaitForEvents(1, &end); //~ error use-after-release is given an event
}

static void kernel_is_released_in_the_loop(void)
{
    handle twice = doubling(buffer(0, 1));
    for (int round = 0; round < 2; round++) {
        clEnqueueNDRangeKernel(queue, twice, 1, NULL, &items, &group, NO_EVENTS); //~ error use-after-release is given a kernel
        if (round == is_fixed)
            OK(clReleaseKernel(twice));
    }
}

static void queue_is_finished_after_its_release(void)
{
    handle own = clCreateCommandQueue(context, device, 0, NULL);
    OK(is_fixed ? clFinish(own) : clReleaseCommandQueue(own));
    is_fixed ? clReleaseCommandQueue(own) : clFinish(own); //~ error use-after-release is given a queue
}

static void numbers_of_another_type(void)
{
    handle data = buffer(0, 1), scale = doubling(data), sum = add(data, data, data);
    int whole = 100;
    float real = 100;
    OK(clSetKernelArg(scale, 1, 4, is_fixed ? (void *)&real : &whole)); //~ error argument-type looks like the `int` 100
    OK(clSetKernelArg(sum, 3, 4, is_fixed ? (void *)&whole : &real)); //~ error argument-type looks like the `float` 100.0
}

static void array_for_a_buffer(void)
{
    handle data = buffer(0, 1), twice = doubling(data);
    float *array = ones(1);
    clSetKernelArg(twice, 0, sizeof data, is_fixed ? (void *)&data : &array); //~ error argument-type is no memory object
    clSetKernelArg(twice, 0, sizeof data, is_fixed ? &data : data); //~ error argument-type is no memory object
}

static void structure_has_other_padding(void)
{
    LAUNCH(queue, kernel("weigh", buffer(0, 1), buffer(0, is_fixed ? 8 : 5)), NO_EVENTS);
}

static void objects_of_each_round_are_kept(void)
{
    float *results = ones(1);
    for (int round = 0; round < 100; round++) {
        handle end, data = clCreateBuffer(context, 0, CHUNK, NULL, NULL); //~ error leak memory objects
        WRITE(queue, data, true, results, GIVING(end)); //~ error leak events
        if (is_fixed)
            OK(clReleaseEvent(end) | clReleaseMemObject(data));
    }
}

// A wait for its queue would make up for this one, so it comes last.
static void results_are_not_awaited(void)
{
    READ(queue, buffer(0, 1), is_fixed, ones(1), NO_EVENTS); //~ warning hazard ends without waiting
}

#define RUN(mistake) (mistake(), finish())

int main(int count, char **arguments)
{
    start();
    is_fixed = count > 1;
    RUN(flush_for_finish);
    RUN(upload_in_another_queue);
    RUN(wait_for_the_wrong_event);
    RUN(next_upload_overtakes_the_reader);
    RUN(sub_buffers_overlap);
    RUN(tiles_overlap);
    RUN(store_under_a_condition);
    if (unordered) {
        RUN(marker_for_barrier);
        RUN(one_of_two_events_is_listed);
    }
    RUN(launch_before_the_unmap);
    RUN(results_are_never_unmapped);
    RUN(map_is_not_awaited);
    RUN(one_array_for_two_uploads);
    RUN(source_is_freed);
    RUN(download_is_uploaded_too_early);
    RUN(one_array_for_each_rounds_download);
    RUN(host_pointer_is_changed_without_a_map);
    RUN(host_pointer_is_freed);
    if (has_svm)
        RUN(shared_memory_is_changed_without_a_map);
    RUN(image_is_filtered_in_place);
    RUN(output_is_read_only);
    RUN(accumulator_is_write_only);
    RUN(store_to_a_mapping_for_reading);
    RUN(argument_is_released_before_the_launch);
    RUN(buffer_is_released_twice);
    RUN(event_is_released_before_the_wait);
    RUN(kernel_is_released_in_the_loop);
    RUN(queue_is_finished_after_its_release);
    RUN(numbers_of_another_type);
    RUN(array_for_a_buffer);
    RUN(structure_has_other_padding);
    RUN(objects_of_each_round_are_kept);
    results_are_not_awaited();
    return 0;
}
