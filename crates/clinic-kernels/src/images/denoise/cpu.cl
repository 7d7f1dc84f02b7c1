// Non-local means for CPUs. One work-item filters a tile that fits a core's cache, eight pixels at
// a time. It needs no barrier, which on a CPU would stop the compiler from using vectors.

#define LANES 8
#include "means.cl"

#ifndef COLUMNS // Of a work-item's results; a multiple of LANES
#define COLUMNS 128
#endif
#ifndef ROWS
#define ROWS 18
#endif

#define SUMS_WIDTH ((COLUMNS + MARGIN + LANES - 1) / LANES * LANES)
#define TILE_WIDTH (SUMS_WIDTH + SPAN - 1)
#define TILE_HEIGHT (ROWS + MARGIN + SPAN - 1)

typedef float tile[CHANNELS][TILE_HEIGHT][TILE_WIDTH];

static void load_tile(tile *to, global const SAMPLE *frame, int2 corner, int2 size) {
    const bool is_inside = corner.x >= 0 && corner.x + TILE_WIDTH <= size.x;
    ROLLED for (int channel = 0; channel < CHANNELS; channel++) {
        ROLLED for (int y = 0; y < TILE_HEIGHT; y++) {
            global const SAMPLE *row = frame + channel * area(size) + place(0, corner.y + y, size);
            float *copy = (*to)[channel][y];
            if (is_inside) {
                for (int x = 0; x < TILE_WIDTH; x++) copy[x] = row[corner.x + x];
            } else {
                ROLLED for (int x = 0; x < TILE_WIDTH; x++) copy[x] = row[place(corner.x + x, 0, size)];
            }
        }
    }
}

// PoCL's vload8 reads its floats one by one. A copy of a struct becomes one unaligned load.
INLINE real load(const float *at) {
    typedef struct {
        float each[LANES];
    } floats;
    union {
        floats loose;
        real vector;
    } read;
    read.loose = *(const floats *)at;
    return read.vector;
}

INLINE pixel from_tile(tile *from, int x, int y) {
    pixel read;
    EACH_CHANNEL read.of[channel] = load(&(*from)[channel][y][x]);
    return read;
}

// Fills the rows from `top` on, in the planes of `results` that begin at `first_result`.
kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void denoise(global const SAMPLE *values, global const SAMPLE *guides, window frames,
             global SAMPLE *restrict results, uint first_result, int2 size, int top,
             int radius, float scale, float own_share) {
    const int2 origin = (int2)(get_group_id(0) * COLUMNS, top + get_group_id(1) * ROWS);
    tile own, other, other_values;
    real column_sums[ROWS][SUMS_WIDTH / LANES];
    mean means[ROWS][COLUMNS / LANES];
    ROLLED for (int y = 0; y < ROWS; y++) {
        for (int x = 0; x < COLUMNS / LANES; x++) means[y][x] = no_neighbours();
    }

    const size_t own_frame = frame_start(frames, frames.own, size);
    load_tile(&own, guides + own_frame, origin - PATCH_RADIUS, size);
    for (int step = 0; step < count_blocks(frames, radius); step++) {
        const block offsets = nth_block(step, frames, radius);
        const size_t frame = frame_start(frames, offsets.frame, size);
        const int2 corner = origin + offsets.least - PATCH_RADIUS;
        load_tile(&other, guides + frame, corner, size);
        if (HAS_GUIDE) load_tile(&other_values, values + frame, corner, size);

        ROLLED for (int index = 0; index < SPAN * SPAN; index++) {
            const int right = index % SPAN, down = index / SPAN;
            const int2 offset = offsets.least + (int2)(right, down);
            if (!is_neighbour(offset, offsets.frame, frames, radius)) continue;

            ROLLED for (int x = 0; x < SUMS_WIDTH; x += LANES) {
                real terms[ROWS + MARGIN], sums[ROWS];
                UNROLLED for (int y = 0; y < ROWS + MARGIN; y++) {
                    const pixel shifted = from_tile(&other, x + right, y + down);
                    terms[y] = difference(from_tile(&own, x, y), shifted);
                }
                SUM_BOXES(terms, sums, ROWS)
                UNROLLED for (int y = 0; y < ROWS; y++) column_sums[y][x / LANES] = sums[y];
            }
            ROLLED for (int y = 0; y < ROWS; y++) {
                ROLLED for (int x = 0; x < COLUMNS; x += LANES) {
                    const float *sums = (const float *)column_sums[y] + x;
                    real distance = -0.0f;
                    UNROLLED for (int i = 0; i <= MARGIN; i++) distance += load(sums + i);
                    const pixel value = from_tile(HAS_GUIDE ? &other_values : &other,
                                                  x + right + PATCH_RADIUS, y + down + PATCH_RADIUS);
                    add_neighbour(&means[y][x / LANES], value, distance, scale);
                }
            }
        }
    }

    load_tile(&own, values + own_frame, origin, size);
    ROLLED for (int y = 0; y < ROWS && origin.y + y < size.y; y++) {
        global SAMPLE *row = results + first_result + place(origin.x, origin.y + y, size);
        ROLLED for (int x = 0; x < COLUMNS; x += LANES) {
            const pixel result = conclude(means[y][x / LANES], from_tile(&own, x, y), own_share);
            EACH_CHANNEL for (int lane = 0; lane < LANES && origin.x + x + lane < size.x; lane++) {
                const float value = ((const float *)&result.of[channel])[lane];
                row[channel * area(size) + x + lane] = to_sample(value);
            }
        }
    }
}
