// Sobel's operator. Dimension 0 of the launch runs over the rows, as the outer loop did in C.
constant float SOBEL[3][3] = {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}};

kernel void edges(global const float *picture, global float *strengths, int side) {
    const int row = get_global_id(0), column = get_global_id(1);
    if (row >= side - 2 || column >= side - 2) return;
    float across = 0, down = 0;
    for (int y = 0; y < 3; y++) {
        for (int x = 0; x < 3; x++) {
            const float value = picture[(row + y) * side + column + x];
            across += value * SOBEL[y][x];
            down += value * SOBEL[x][y];
        }
    }
    strengths[row * side + column] = sqrt(across * across + down * down);
}
