// The Sobel magnitude. Memory sets its speed, so a work-item loads and stores whole vectors, and
// makes a few rows from one set of loads.

#include "../samples.cl"

#ifndef COLUMNS // For each work-item: a power of two that divides the width
#define COLUMNS 4
#endif
#ifndef ROWS // For each work-item
#define ROWS 4
#endif

#define JOIN(a, b) a##b
#define VECTOR(type, width) JOIN(type, width)

#if COLUMNS == 1
typedef SAMPLE vector;
#else
typedef VECTOR(SAMPLE, COLUMNS) vector;
#endif

typedef union {
    vector all;
    SAMPLE each[COLUMNS];
} samples;

// A work-item's part of a row, and one sample on each side.
typedef struct {
    float at[COLUMNS + 2];
} span;

INLINE span read_plane(global const SAMPLE *row, int x, int width) {
    const samples middle = {*(global const vector *)(row + x)};
    span read;
    read.at[0] = row[max(x - 1, 0)];
    UNROLLED for (int i = 0; i < COLUMNS; i++) read.at[i + 1] = middle.each[i];
    read.at[COLUMNS + 1] = row[min(x + COLUMNS, width - 1)];
    return read;
}

INLINE span read_luma(global const SAMPLE *picture, int x, int y, int2 size) {
    global const SAMPLE *row = picture + place(0, y, size);
    span luma = read_plane(row, x, size.x);
#if IS_RGB
    const span green = read_plane(row + area(size), x, size.x);
    const span blue = read_plane(row + 2 * area(size), x, size.x);
    UNROLLED for (int i = 0; i < COLUMNS + 2; i++) {
        luma.at[i] = 0.299f * luma.at[i] + 0.587f * green.at[i] + 0.114f * blue.at[i];
    }
#endif
    return luma;
}

INLINE SAMPLE magnitude(float gx, float gy) {
#if PEAK
    return to_sample(sqrt(gx * gx + gy * gy));
#else
    // The squares of floats can overflow or vanish, and hypot is 25 times slower on PoCL.
    const float size = fabs(gx) + fabs(gy);
    const float scale = size > 0x1p60f ? 0x1p-70f : size < 0x1p-60f ? 0x1p70f : 1;
    const float unit = size > 0x1p60f ? 0x1p70f : size < 0x1p-60f ? 0x1p-70f : 1;
    return sqrt((gx * scale) * (gx * scale) + (gy * scale) * (gy * scale)) * unit;
#endif
}

kernel void edges(global const SAMPLE *restrict picture, global SAMPLE *restrict result, int2 size) {
    const int x = get_global_id(0) * COLUMNS, top = get_global_id(1) * ROWS;
    if (x >= size.x) return;

    span rows[ROWS + 2];
    UNROLLED for (int i = 0; i < ROWS + 2; i++) rows[i] = read_luma(picture, x, top + i - 1, size);
    UNROLLED for (int y = 0; y < ROWS; y++) {
        samples found;
        UNROLLED for (int i = 0; i < COLUMNS; i++) {
            const float *up = rows[y].at + i, *mid = rows[y + 1].at + i, *low = rows[y + 2].at + i;
            // Differences come first, as those of close samples are exact.
            const float gx = (up[2] - up[0]) + 2 * (mid[2] - mid[0]) + (low[2] - low[0]);
            const float gy = (low[0] - up[0]) + 2 * (low[1] - up[1]) + (low[2] - up[2]);
            found.each[i] = magnitude(gx, gy);
        }
        if (top + y < size.y) *(global vector *)(result + (top + y) * size.x + x) = found.all;
    }
}
