// The filters as they are usually written, for the benchmarks to compare with: one work-item for
// each pixel, and for non-local means two passes over memory for each offset.

#define PATCH_RADIUS 4
#define WIDTH ((int)get_global_size(0))
#define HEIGHT ((int)get_global_size(1))

static int beside(int right, int down) {
    const int x = (int)get_global_id(0) + right, y = (int)get_global_id(1) + down;
    return clamp(y, 0, HEIGHT - 1) * WIDTH + clamp(x, 0, WIDTH - 1);
}

kernel void edges(global const float *picture, global float *result) {
    float gx = 0, gy = 0;
    for (int along = -1; along <= 1; along++) {
        const float weight = along ? 1 : 2;
        gx += weight * (picture[beside(1, along)] - picture[beside(-1, along)]);
        gy += weight * (picture[beside(along, 1)] - picture[beside(along, -1)]);
    }
    result[beside(0, 0)] = sqrt(gx * gx + gy * gy);
}

kernel void sum_rows(global const uchar *own, global const uchar *other, int2 offset,
                     global float *sums) {
    float sum = 0;
    for (int i = -PATCH_RADIUS; i <= PATCH_RADIUS; i++) {
        const float difference = own[beside(i, 0)] - other[beside(i + offset.x, offset.y)];
        sum += difference * difference;
    }
    sums[beside(0, 0)] = sum;
}

// A mean is the weighted sum, the sum of the weights, and the largest weight.
kernel void accumulate(global const float *sums, global const uchar *other, int2 offset, float scale,
                       global float4 *means) {
    float sum = 0;
    for (int i = -PATCH_RADIUS; i <= PATCH_RADIUS; i++) sum += sums[beside(0, i)];
    const float weight = native_exp(-sum * scale), value = other[beside(offset.x, offset.y)];
    const float4 mean = means[beside(0, 0)];
    means[beside(0, 0)] =
        (float4)(mean.x + weight * value, mean.y + weight, fmax(mean.z, weight), 0.0f);
}

kernel void conclude(global const float4 *means, global const uchar *own, global uchar *result) {
    const float4 mean = means[beside(0, 0)];
    const float weight = fmax(mean.z, FLT_EPSILON);
    const float value = (mean.x + weight * own[beside(0, 0)]) / (mean.y + weight);
    result[beside(0, 0)] = convert_uchar_sat_rte(value);
}
