// Non-local means for GPUs. A work-group keeps a tile of the picture in local memory and its means
// in registers while it visits every offset, so nothing but the result is written to global memory.
//
// The distance between two patches is a box sum, which is separable. For each offset a work-item
// first sums along a run of one row, then along a strip of one column, and local memory turns the
// rows into columns. A pixel thus costs about the same for any size of patch.

#include "../samples.cl"

typedef float real;
#define larger fmax

INLINE real power_of_2(real x) {
#ifdef __NV_CL_C_VERSION
    // NVIDIA's native_exp2 spends three more instructions on denormals, whatever the options say.
    real power;
    __asm__("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
#else
    return native_exp2(x);
#endif
}

#include "means.cl"

#ifndef COLUMNS // Of a group's results
#define COLUMNS 32
#endif
#ifndef ROWS // Of a group's row sums, which include the patches' margins
#define ROWS 64
#endif
#ifndef RUN // Row sums for each work-item; it divides COLUMNS and ROWS
#define RUN 16
#endif
#ifndef BUFFERS // Of row sums; a second one saves a barrier for each offset
#define BUFFERS 1
#endif
#ifndef ABREAST
#define ABREAST SPAN
#endif
#ifndef LOADS
#define LOADS UNROLLED
#endif

#define GROUP (COLUMNS * ROWS / RUN)
#define STRIP ((ROWS - MARGIN) / (ROWS / RUN)) // Results for each work-item
#define TILE_WIDTH (COLUMNS + MARGIN + SPAN - 1)
#define TILE_HEIGHT (ROWS + SPAN - 1)
// With odd pitches, neither a row nor a column meets a bank twice.
#define TILE_PITCH (TILE_WIDTH | 1)
#define SUMS_PITCH (COLUMNS | 1)
#define TILE_PLANE (TILE_HEIGHT * TILE_PITCH)

INLINE pixel from_frame(global const SAMPLE *frame, int x, int y, int2 size) {
    pixel read;
    EACH_CHANNEL read.of[channel] = (frame + (size_t)channel * size.x * size.y)[place(x, y, size)];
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
    LOADS for (int y = 0; y < TILE_HEIGHT; y += rows_at_once) {
        if (y + rows_at_once > TILE_HEIGHT && y + first >= TILE_HEIGHT) continue;
        const pixel read = from_frame(frame, corner.x + x, corner.y + first + y, size);
        EACH_CHANNEL column[channel * TILE_PLANE + y * TILE_PITCH] = read.of[channel];
    }
}

// Fills the rows from `top` on, in the planes of `results` that begin at `first_result`.
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
void denoise(global const SAMPLE *values, global const SAMPLE *guides, window frames,
             global SAMPLE *restrict results, uint first_result, int2 size, int top,
             int radius, float scale, float own_share) {
    local float tile[CHANNELS * TILE_PLANE];
    local float row_sums[BUFFERS * ROWS * SUMS_PITCH];

    const uint item = get_local_id(0);
    const int run_x = item / ROWS * RUN, run_y = item % ROWS;
    const int strip_x = item % COLUMNS, strip_y = item / COLUMNS * STRIP;
    const int2 origin = (int2)(get_group_id(0) * COLUMNS, top + get_group_id(1) * (ROWS / RUN * STRIP));
    const int x = origin.x + strip_x, y = origin.y + strip_y;

    pixel own_run[RUN + MARGIN];
    mean means[STRIP];
    UNROLLED for (int i = 0; i < RUN + MARGIN; i++) own_run[i] = no_neighbours().sum;
    UNROLLED for (int i = 0; i < STRIP; i++) means[i] = no_neighbours();

    int buffer = 0;
    for (int step = 0; step < count_blocks(frames, radius); step++) {
        const block offsets = nth_block(step, frames, radius);
        const size_t frame = frame_start(frames, offsets.frame, size);
        if (BUFFERS > 1) barrier(CLK_LOCAL_MEM_FENCE);
        load_tile(tile, guides + frame, origin + offsets.least - PATCH_RADIUS, size);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (step == 0) {
            local const float *own = tile + (run_y - offsets.least.y) * TILE_PITCH + run_x - offsets.least.x;
            UNROLLED for (int i = 0; i < RUN + MARGIN; i++) own_run[i] = from_tile(own + i);
        }

        ROLLED for (int down = 0; down < min(SPAN, radius + 1 - offsets.least.y); down++)
        ROLLED for (int left = 0; left < SPAN; left += ABREAST) {
            // Offsets that differ only in x share this row.
            pixel other_run[RUN + MARGIN + ABREAST - 1];
            local const float *other = tile + (run_y + down) * TILE_PITCH + run_x + left;
            UNROLLED for (int i = 0; i < RUN + MARGIN + ABREAST - 1; i++) other_run[i] = from_tile(other + i);
            local const float *strip = tile + (strip_y + PATCH_RADIUS + down) * TILE_PITCH + strip_x + PATCH_RADIUS + left;

            UNROLLED for (int right = 0; right < ABREAST; right++) {
                const int2 offset = offsets.least + (int2)(left + right, down);
                const bool counts = is_neighbour(offset, offsets.frame, frames, radius);
                local float *row = row_sums + buffer * ROWS * SUMS_PITCH + run_y * SUMS_PITCH + run_x;
                local const float *column = row_sums + buffer * ROWS * SUMS_PITCH + strip_y * SUMS_PITCH + strip_x;
                buffer = (buffer + 1) % BUFFERS;

                if (counts) {
                    float terms[RUN + MARGIN], sums[RUN];
                    UNROLLED for (int i = 0; i < RUN + MARGIN; i++) terms[i] = difference(own_run[i], other_run[i + right]);
                    SUM_BOXES(terms, sums, RUN)
                    UNROLLED for (int i = 0; i < RUN; i++) row[i] = sums[i];
                }
                barrier(CLK_LOCAL_MEM_FENCE);
                if (counts) {
                    float terms[STRIP + MARGIN], distances[STRIP];
                    UNROLLED for (int i = 0; i < STRIP + MARGIN; i++) terms[i] = column[i * SUMS_PITCH];
                    SUM_BOXES(terms, distances, STRIP)
                    UNROLLED for (int i = 0; i < STRIP; i++) {
                        const pixel value = HAS_GUIDE ? from_frame(values + frame, x + offset.x, y + offset.y + i, size)
                                                      : from_tile(strip + i * TILE_PITCH + right);
                        add_neighbour(&means[i], value, distances[i], scale);
                    }
                }
                if (BUFFERS == 1) barrier(CLK_LOCAL_MEM_FENCE);
            }
        }
    }

    // All loads come before any store, so that they wait for memory together.
    pixel strip[STRIP];
    UNROLLED for (int i = 0; i < STRIP; i++) {
        strip[i] = conclude(means[i], from_frame(values + frame_start(frames, frames.own, size), x, y + i, size), own_share);
    }
    if (x >= size.x) return;
    EACH_CHANNEL {
        global SAMPLE *column = results + first_result + (size_t)channel * size.x * size.y + x;
        UNROLLED for (int i = 0; i < STRIP; i++) {
            if (y + i < size.y) column[(y + i) * size.x] = to_sample(strip[i].of[channel]);
        }
    }
}
