// Moved over from C, with three mistakes.
kernel void edges(global const float *picture, global float *strengths, int width) {
    const int x = get_global_id(0), y = get_global_id(1);
    const float *corner = picture + y * width + x;
    float across = 0, down = 0;
    for (int i = 0; i < 3; i++) {
        const float weight = SMOOTHING[i];
        across += weight * (corner[i * width + 2] - corner[i * width]);
        down += weight * (corner[2 * width + i] - corner[i]);
    }
    strengths[y * (width - 2) + x] = hypotf(across, down);
}
