// Non-local means for GPUs. A work-group keeps a tile of the picture in local memory and its means
// in registers while it visits every offset, so nothing but the result is written to global memory.
//
// The distance between two patches is a box sum, which is separable. For each offset a work-item
// first sums along a run of one row, then along a strip of one column, and local memory turns the
// rows into columns. A pixel thus costs about the same for any size of patch: some 19 instructions
// and 5 words of local memory for each offset.

#include "means.cl"

#ifndef COLUMNS // Of a group's results
#define COLUMNS 32
#endif
#ifndef ROWS // Of a group's row sums, which include the patches' margins
#define ROWS 64
#endif
#ifndef RUN // Row sums for each work-item; a multiple of 4 that divides COLUMNS and ROWS
#define RUN 16
#endif
#ifndef IS_RESUMABLE // A launch visits only some blocks of offsets, and leaves its means for the next
#define IS_RESUMABLE 0
#endif

#define GROUP (COLUMNS * ROWS / RUN)
#define STRIP ((ROWS - MARGIN) / (ROWS / RUN)) // Results for each work-item
#define TILE_WIDTH (COLUMNS + MARGIN + SPAN - 1)
#define TILE_HEIGHT (ROWS + SPAN - 1)
// With an odd number of accesses to a row, neither a row nor a column meets a bank twice.
#define TILE_PITCH (TILE_WIDTH | 1)
#define SUMS_PITCH (COLUMNS + 4)
#define TILE_PLANE (TILE_HEIGHT * TILE_PITCH)

INLINE pixel from_frame(global const SAMPLE *frame, int x, int y, int2 size) {
    pixel read;
    EACH_CHANNEL read.of[channel] = (frame + channel * area(size))[place(x, y, size)];
    return read;
}

INLINE pixel from_tile(local const float *at) {
    pixel read;
    EACH_CHANNEL read.of[channel] = at[channel * TILE_PLANE];
    return read;
}

// A work-item keeps to one column, so that it needs few registers for addresses.
INLINE void load_tile(local float *tile, global const SAMPLE *frame, int2 corner, int2 size) {
    const int rows_at_once = GROUP / TILE_WIDTH;
    const int x = (uint)get_local_id(0) % TILE_WIDTH, first = (uint)get_local_id(0) / TILE_WIDTH;
    if (first >= rows_at_once) return;
    local float *column = tile + first * TILE_PITCH + x;
    UNROLLED for (int y = 0; y < TILE_HEIGHT; y += rows_at_once) {
        if (y + rows_at_once > TILE_HEIGHT && y + first >= TILE_HEIGHT) continue;
        const pixel read = from_frame(frame, corner.x + x, corner.y + first + y, size);
        EACH_CHANNEL column[channel * TILE_PLANE + y * TILE_PITCH] = read.of[channel];
    }
}

INLINE void sum_run(const pixel *own, local const float *other, local float4 *to) {
    float terms[RUN + MARGIN], sums[RUN];
    UNROLLED for (int i = 0; i < RUN + MARGIN; i++) terms[i] = difference(own[i], from_tile(other + i));
    SUM_BOXES(terms, sums, RUN)
    UNROLLED for (int i = 0; i < RUN; i += 4) {
        to[i / 4] = (float4)(sums[i], sums[i + 1], sums[i + 2], sums[i + 3]);
    }
}

INLINE void sum_strip(local const float *row_sums, float *distances) {
    float terms[STRIP + MARGIN];
    UNROLLED for (int i = 0; i < STRIP + MARGIN; i++) terms[i] = row_sums[i * SUMS_PITCH];
    SUM_BOXES(terms, distances, STRIP)
}

// Fills the rows from `top` on, in the planes of `results` that begin at `first_result`.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void denoise(global const SAMPLE *values, global const SAMPLE *guides, window frames,
             global SAMPLE *restrict results, uint first_result, int2 size, int top,
             int radius, float scale, float own_share
#if IS_RESUMABLE
             , int2 steps, global mean *carried
#endif
             ) {
    local float tile[CHANNELS * TILE_PLANE];
    // Offsets take turns with the two, which saves each a barrier.
    local float4 row_sums[2][ROWS * SUMS_PITCH / 4];

    const uint item = get_local_id(0);
    const int run_x = item / ROWS * RUN, run_y = item % ROWS;
    const int strip_x = item % COLUMNS, strip_y = item / COLUMNS * STRIP;
    const int2 group = (int2)(get_group_id(0), get_group_id(1));
    const int2 origin = group * (int2)(COLUMNS, ROWS / RUN * STRIP) + (int2)(0, top);
    const int x = origin.x + strip_x, y = origin.y + strip_y;
    // At the tile's least offset.
    local const float *run = tile + run_y * TILE_PITCH + run_x;
    local const float *strip = tile + (strip_y + PATCH_RADIUS) * TILE_PITCH + strip_x + PATCH_RADIUS;

    pixel own_run[RUN + MARGIN];
    mean means[STRIP];
    UNROLLED for (int i = 0; i < RUN + MARGIN; i++) own_run[i] = no_neighbours().sum;
    UNROLLED for (int i = 0; i < STRIP; i++) means[i] = no_neighbours();

#if IS_RESUMABLE
    carried += ((group.y * get_num_groups(0) + group.x) * GROUP + item) * STRIP;
    if (steps.lo > 0) {
        global const SAMPLE *own = guides + frame_start(frames, frames.own, size);
        const int2 start = origin + (int2)(run_x, run_y) - PATCH_RADIUS;
        UNROLLED for (int i = 0; i < RUN + MARGIN; i++) own_run[i] = from_frame(own, start.x + i, start.y, size);
        UNROLLED for (int i = 0; i < STRIP; i++) means[i] = carried[i];
    }
#else
    const int2 steps = (int2)(0, count_blocks(frames, radius));
#endif

    int turn = 0;
    for (int step = steps.lo; step < steps.hi; step++) {
        const block offsets = nth_block(step, frames, radius);
        const size_t frame = frame_start(frames, offsets.frame, size);
        barrier(CLK_LOCAL_MEM_FENCE);
        load_tile(tile, guides + frame, origin + offsets.least - PATCH_RADIUS, size);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (step == 0) {
            local const float *own = run - offsets.least.y * TILE_PITCH - offsets.least.x;
            UNROLLED for (int i = 0; i < RUN + MARGIN; i++) own_run[i] = from_tile(own + i);
        }

        ROLLED for (int down = 0; down < SPAN; down++) {
            ROLLED for (int right = 0; right < SPAN; right++) {
                const int2 offset = offsets.least + (int2)(right, down);
                if (!is_neighbour(offset, offsets.frame, frames, radius)) continue;
                const int shift = down * TILE_PITCH + right;
                local float4 *sums = row_sums[turn ^= 1];

                sum_run(own_run, run + shift, sums + (run_y * SUMS_PITCH + run_x) / 4);
                barrier(CLK_LOCAL_MEM_FENCE);
                float distances[STRIP];
                sum_strip((local const float *)sums + strip_y * SUMS_PITCH + strip_x, distances);
                UNROLLED for (int i = 0; i < STRIP; i++) {
                    const pixel value = HAS_GUIDE
                        ? from_frame(values + frame, x + offset.x, y + offset.y + i, size)
                        : from_tile(strip + shift + i * TILE_PITCH);
                    add_neighbour(&means[i], value, distances[i], scale);
                }
            }
        }
    }

#if IS_RESUMABLE
    if (steps.hi < count_blocks(frames, radius)) {
        UNROLLED for (int i = 0; i < STRIP; i++) carried[i] = means[i];
        return;
    }
#endif

    // All loads come before any store, so that they wait for memory together.
    global const SAMPLE *own_frame = values + frame_start(frames, frames.own, size);
    pixel done[STRIP];
    UNROLLED for (int i = 0; i < STRIP; i++) {
        done[i] = conclude(means[i], from_frame(own_frame, x, y + i, size), own_share);
    }
    if (x >= size.x) return;
    EACH_CHANNEL {
        global SAMPLE *column = results + first_result + channel * area(size) + x;
        UNROLLED for (int i = 0; i < STRIP; i++) {
            if (y + i < size.y) column[(y + i) * size.x] = to_sample(done[i].of[channel]);
        }
    }
}
